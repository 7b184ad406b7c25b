"""Time read_genotypes on simulated files, beside other programs that read the same files.

    python doc/benchmarks/readers.py [formats] [loci] [genome]

formats
    Each reader at one size and at ten times that, beside the library underneath it. The library
    reads the same things: the calls as int8, any depths, the sample IDs and the variants' columns.
    Most text formats have no library to compare with, so only their growth shows.
loci
    The formats of conservation genetics at 10,000 samples by 1,000 loci, beside pandas.
genome
    A query VCF of 10 million records for models of two sizes, beside ``bcftools view``.

All times are processor seconds.
"""

import gc
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed, to_bed
from common import run_measured, timed
from cyvcf2 import VCF

from skancestry import Genotypes, Ridge, VariantMatcher, read_genotypes, save_model


def simulate(n, p):
    random = np.random.default_rng(0)
    copies = random.integers(256, size=(2, p, n), dtype="u1") < random.integers(9, 247, (p, 1))
    snps = pd.DataFrame(
        {"chromosome": 1 + np.arange(p) * 20 // p, "position": 5000 * (1 + np.arange(p))}
    )
    snps["id"] = [f"rs{j}" for j in range(p)]
    snps["ref"], snps["alt"] = random.permuted(np.tile(["A", "G"], (p, 1)), axis=1).T
    return copies.view(np.int8), snps, [f"s{i}" for i in range(n)]


def write_bed(path, copies, snps, samples):
    names = {"sid": "id", "chromosome": "chromosome", "bp_position": "position"}
    names |= {"allele_1": "alt", "allele_2": "ref"}
    properties = {key: snps[name].to_list() for key, name in names.items()}
    to_bed(path, (copies[0] + copies[1]).T, properties={"iid": samples, **properties})


def write_lines(path, header, starts, copies, symbols, between, after=""):
    """Lines that start with some text and go on with a pair of one-character alleles a column."""
    cells = np.empty((copies.shape[2], 4 + len(after)), "S1")
    cells[:, 4:] = list(after)
    cells[:, 0], cells[:, 2] = "\t", between
    with open(path, "wb") as stream:
        stream.write(header.encode())
        for row, start in enumerate(starts):
            cells[:, 1:4:2] = np.array(symbols, "S1")[copies[:, row].T]
            stream.write(start.encode() + cells.tobytes() + b"\n")


def write_vcf(path, copies, snps, samples, fields="GT", values=""):
    header = '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    for name, number in [("AD", "R"), ("DP", 1), ("GQ", 1), ("PL", "G")] if values else []:
        header += f'##FORMAT=<ID={name},Number={number},Type=Integer,Description="">\n'
    header += "".join(f"##contig=<ID={name}>\n" for name in snps["chromosome"].unique())
    header += "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t" + "\t".join(samples) + "\n"
    starts = ["\t".join(map(str, [*snp, *"...", fields])) for snp in snps.itertuples(index=False)]
    write_lines(path, header, starts, copies, ["0", "1"], "|", values)


def write_sequenced_vcf(path, *data):
    write_vcf(path, *data, "GT:AD:DP:GQ:PL", ":15,14:29:99:255,0,255")


def write_ped(path, copies, snps, samples):
    snps[["chromosome", "id", "position"]].to_csv(
        path.with_suffix(".map"), sep="\t", header=False, index=False
    )
    starts = [f"0 {name} 0 0 0 0" for name in samples]
    write_lines(path, "", starts, copies.transpose(0, 2, 1), ["A", "G"], " ")


def write_table(path, copies, snps, samples):
    write_lines(path, "\t".join(["SNP", *samples]) + "\n", snps["id"], copies, ["A", "G"], "/")


def write_hapmap(path, copies, snps, samples):
    names = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode"
    starts = [
        f"{s.id}\tA/G\t{s.chromosome}\t{s.position}\t+" + "\tNA" * 6 for s in snps.itertuples()
    ]
    write_lines(path, "\t".join([*names.split(), *samples]) + "\n", starts, copies, ["A", "G"], "/")


def write_dart(path, copies, snps, samples):
    table = pd.DataFrame(np.array([0, 2, 1])[copies.sum(axis=0)], snps["id"], samples)
    table.insert(0, "SNP", "20:A>G")
    table.to_csv(path, index_label="AlleleID")


def write_structure(path, copies, snps, samples):
    header = " ".join(snps["id"]) + "\n"
    write_lines(path, header, samples, copies.transpose(0, 2, 1), ["1", "2"], " ")


def write_tgeno(path, copies, snps, samples):
    path.with_suffix(".ind").write_text("".join(f"{name} U breed\n" for name in samples))
    columns = snps.assign(cm=0)[["id", "chromosome", "cm", "position", "alt", "ref"]]
    columns.to_csv(path.with_suffix(".snp"), sep=" ", header=False, index=False)
    codes = (copies[0] + copies[1]).T.reshape(len(samples), -1, 4) @ np.array([64, 16, 4, 1], "u1")
    header = (b"TGENO %d %d 0 0" % (len(samples), len(snps))).ljust(48, b"\0")
    path.write_bytes(header + codes.astype("u1").tobytes())


def write_final_report(path, copies, snps, samples):
    with open(path, "w") as stream:
        stream.write("[Header]\n[Data]\nSNP Name\tSample ID\tAllele1 - Top\tAllele2 - Top\n")
        ids = snps["id"].to_list()
        for name, first, second in zip(samples, *np.array(["A", "G"])[copies.transpose(0, 2, 1)]):
            stream.writelines(f"{j}\t{name}\t{a}\t{b}\n" for j, a, b in zip(ids, first, second))


def bed_reader(path):
    with open_bed(path) as bed:
        return bed.read(dtype="int8"), bed.properties


def cyvcf2(path):
    vcf = VCF(path, gts012=True, strict_gt=True)
    rows = [(v.gt_types.astype(np.int8), (v.CHROM, v.POS, v.ID, v.REF, v.ALT)) for v in vcf]
    return np.array([calls for calls, _ in rows]), vcf.samples


def cyvcf2_with_depths(path):
    vcf = VCF(path, gts012=True, strict_gt=True)
    rows = [
        (v.gt_types.astype(np.int8), v.format("DP"), (v.CHROM, v.POS, v.ID, v.REF, v.ALT, v.FILTER))
        for v in vcf
    ]
    return np.array([row[0] for row in rows]), np.array([row[1] for row in rows]), vcf.samples


CASES = [
    ("x.bed", write_bed, bed_reader, 2000, 10_000),
    ("few.bed", write_bed, bed_reader, 10, 50_000),
    ("x.vcf", write_vcf, cyvcf2, 1000, 2000),
    ("few.vcf", write_vcf, cyvcf2, 2, 20_000),
    ("depths.vcf", write_sequenced_vcf, cyvcf2_with_depths, 200, 2000),
    ("few_depths.vcf", write_sequenced_vcf, cyvcf2_with_depths, 2, 10_000),
    ("x.tgeno", write_tgeno, None, 2000, 5000),
    ("x.hmp.txt", write_hapmap, None, 200, 2500),
    ("dart.csv", write_dart, None, 200, 2500),
    ("x.str", write_structure, None, 200, 2500),
    ("x.ped", write_ped, None, 200, 5000),
    ("table.txt", write_table, None, 200, 2500),
    ("report.txt", write_final_report, None, 40, 5000),
]


def cpu_seconds(read, path):
    if read is None:
        return np.nan
    gc.collect()  # Or one side would pay for a collection that the other made due.
    start = time.process_time()
    read(path)
    return time.process_time() - start


def measure(folder, name, write, library, n, p):
    path = folder / name
    write(path, *simulate(n, p))
    # By turns, so that a busy moment slows both sides.
    runs = [[cpu_seconds(read, path) for read in (read_genotypes, library)] for _ in range(3)]
    ours, theirs = np.min(runs, axis=0)
    return {"file": name, "samples": n, "SNPs": p, "seconds": ours, "/ library": ours / theirs}


def formats():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [measure(folder, *case, p * k) for *case, p in CASES for k in (1, 10)]
        genotypes = read_genotypes(folder / "few.bed")
    table = pd.DataFrame(rows)
    table["growth"] = table["seconds"] / table.groupby("file")["seconds"].shift()
    print(table.to_string(index=False, float_format="{:.2f}".format, na_rep=""))
    matcher = VariantMatcher().fit(genotypes)
    shuffled = genotypes[:, np.random.default_rng(0).permutation(genotypes.shape[1])]
    for what, query in [("the same", genotypes), ("shuffled", shuffled)]:
        _, seconds = timed(lambda query=query: matcher.match(query), repeats=3)
        print(f"Matching {query.shape[1]:,} SNPs, {what}: {seconds:.2f} s")


def loci_files(n, p):
    """Each file's name, the lines above its rows, its rows, and the options that pandas needs."""
    copies, snps, samples = simulate(n, p)
    ids, first, second = list(snps["id"]), copies[0].T, copies[1].T
    both, counts = np.stack([first, second], axis=2).reshape(n, -1), first + second

    def rows(start, words, codes, separator=","):
        cells = (np.array(words, object)[row].tolist() for row in codes)
        names = np.repeat(samples, len(codes) // n)
        return (start.format(name) + separator.join(row) for name, row in zip(names, cells))

    def header(start, *endings):
        return ",".join([start, *(end.format(name) for name in ids for end in endings)])

    calls, spaced = ["0101", "0103", "0303"], {"sep": " ", "header": None}
    yield "x.gen", ["Title", *ids, "Pop"], rows("{}, ", calls, counts, " "), spaced
    above = [header("sample_type,repunit,collection,indiv", "{}", "{}.1")]
    yield "rubias.csv", above, rows("reference,Coast,Elk,{},", ["1", "3"], both), {}
    above = [f"{p},{n},1,{n}", "Title,,,Elk", header("Ind,Pop", "{}", "")]
    yield "genalex.csv", above, rows("{},Elk,", ["1", "3"], both), {}
    yield (
        "rows.csv",
        [header("id", "{}")],
        rows("{},", ["0", "1"], np.c_[first, second].reshape(-1, p)),
        {},
    )
    above = [header("Sample,Raw Reads,On-Target Reads,%On-Target,%GT,IFI", "{}")]
    yield "gtseq.csv", above, rows("{},9000,4000,44.4,98.2,0.31,", ["AA", "AG", "GG"], counts), {}
    yield "x.str", [" ".join(ids)], rows("1 ", ["1", "2"], both, " "), spaced
    yield "x.012.indv", samples, [], None
    yield "x.012.pos", [f"1\t{position}" for position in snps["position"]], [], None
    yield "x.012", [], rows("0\t", ["0", "1", "2"], counts, "\t"), {"sep": "\t", "header": None}


def loci():
    print("file         seconds  / pandas")
    with tempfile.TemporaryDirectory() as folder:
        for name, above, rows, options in loci_files(10_000, 1000):
            (path := Path(folder, name)).write_text("\n".join([*above, *rows, ""]))
            if options is not None:
                n_skipped = len(above) - ("header" not in options)
                readers = read_genotypes, partial(pd.read_csv, skiprows=n_skipped, **options)
                assert read_genotypes(path).shape == (10_000, 1000)
                runs = [[cpu_seconds(read, path) for read in readers] for _ in range(3)]
                ours, theirs = np.min(runs, axis=0)
                print(f"{name:12} {ours:7.2f} {ours / theirs:9.2f}")


def write_genome(path, n_records):
    """One sample's calls on 20 chromosomes, with nothing else that bcftools would have to parse.

    Returns every 500th of the SNPs.
    """
    random, parts = np.random.default_rng(0), []
    with open(path, "w") as stream:
        stream.write('##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n')
        stream.writelines(f"##contig=<ID={number}>\n" for number in range(1, 21))
        stream.write("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tRex\n")
        for number in range(1, 21):
            positions = np.cumsum(random.integers(1, 500, n_records // 20)).tolist()
            calls = random.choice(["0/0", "0/1", "1/1"], len(positions)).tolist()
            stream.writelines(
                f"{number}\t{at}\trs{number}_{at}\tA\tG\t.\tPASS\t.\tGT\t{call}\n"
                for at, call in zip(positions, calls)
            )
            parts += [(str(number), f"rs{number}_{at}", at) for at in positions[::500]]
    snps = pd.DataFrame(parts, columns=["chromosome", "id", "position"])
    return snps.assign(cm=snps["position"] / 1e6, counted="G", other="A")


def genome():
    """The command's cost includes Python's start, the imports, the model and the prediction."""
    print("file          index  model SNPs  read / bcftools  predict / bcftools   MB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        snps = write_genome(folder / "x.vcf", 10_000_000)
        for kind, suffix in ("z", "vcf.gz"), ("b", "bcf"):
            run_measured(["bcftools", "view", f"-O{kind}", "-o", f"x.{suffix}", "x.vcf"], folder)
        for suffix, step in ("vcf", 1), ("vcf.gz", 1), ("bcf", 1), ("vcf.gz", 64), ("bcf", 64):
            path, sites = folder / f"x.{suffix}", snps[::step]
            if step > 1:
                run_measured(["bcftools", "index", path])
            calls = np.random.default_rng(0).integers(3, size=(20, len(sites)))
            model = Ridge().fit(Genotypes(calls, variants=sites), ["north", "south"] * 10)
            save_model(model, folder / "model")
            read = partial(read_genotypes, sites=model)
            predict = sys.executable, "-m", "skancestry", "predict", folder / "model", path
            runs = []
            for _ in range(2):
                theirs = run_measured(["bcftools", "view", path]).cpu_seconds
                command = run_measured([*predict, "-o", folder / "result.tsv"])
                runs.append([theirs, cpu_seconds(read, path), command.cpu_seconds, command.peak_mb])
            theirs, ours, whole, megabytes = np.min(runs, axis=0)
            print(
                f"{path.name:13} {step > 1!s:6} {len(sites):10,} {ours / theirs:16.2f} "
                f"{whole / theirs:19.2f} {megabytes:4.0f}"
            )


if __name__ == "__main__":
    parts = {"formats": formats, "loci": loci, "genome": genome}
    for part in sys.argv[1:] or parts:
        parts[part]()
