"""Run the commands on small simulated studies, so that numba compiles what real ones will need.

numba compiles a function for the types that it is called with. Running the commands themselves
gives it the same types as a user's run does, without a list of signatures to keep up to date.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from contextlib import closing, redirect_stderr, redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from skancestry._genotypes import Genotypes
from skancestry.datasets import make_reads, make_study
from skancestry.io._bed import write_bed
from skancestry.io._decimals import parse_decimals

# The queries: a purebred, a first cross, and a cross of three populations.
_PEDIGREES = ["AA", "AB", "AAAABBCC"]
# The part of the calls that is missing.
_MISSING_RATE = 0.02
# The mean number of reads at a SNP in shallow sequence.
_DEPTH = 1.0
# The options of predict that ask for more than the shares.
_VERDICTS = "--intervals --purebred 0.875 --report report.html"


def rehearsals(methods: Sequence[str]) -> list[tuple[str, Callable[[], None]]]:
    """Write the studies to the working folder. Return each rehearsal's subject and function."""
    _write_studies()
    # cyvcf2, which reads VCF, is not installed on Windows.
    of_vcf = [("phased genotypes", _phased), ("sequence data", _sequence)]
    return [
        ("SNP arrays", _arrays),
        ("small panels", _small_panels),
        *(of_vcf if find_spec("cyvcf2") else []),
        ("tables", _tables),
        ("joint runs", _joint),
        ("select, compare and cluster", _other_commands),
        *((method, partial(_other_method, method)) for method in methods),
    ]


def _arrays() -> None:
    _run("demo")
    _run("fit dense.bed -o dense.model --frequencies frequencies.tsv")
    _run(f"predict dense.model dense_query.bed -o out.tsv --tracts tracts.tsv {_VERDICTS}")
    _run(f"predict dense.model thinned_query.bed -o out.tsv {_VERDICTS}")


def _small_panels() -> None:
    for name in ("sparse", "unmapped"):
        _run(f"fit {name}.bed -o {name}.model")
        _run(f"predict {name}.model {name}_query.bed -o out.tsv {_VERDICTS}")


def _phased() -> None:
    _run("fit phased.vcf --labels labels.tsv -o phased.model")
    _run("predict phased.model phased_query.vcf -o out.tsv --tracts tracts.tsv --local local.vcf")


def _sequence() -> None:
    _run("fit reads.vcf --labels labels.tsv -o reads.model")
    for model in ("dense", "reads"):
        _run(f"predict {model}.model reads_query.vcf -o out.tsv {_VERDICTS}")
    # Most of this file's records are not the model's, as in a whole genome.
    _run("fit thinned.bed -o thinned.model")
    _copy_as_bcf("phased_query.vcf", "query.bcf")
    for query in ("phased_query.vcf", "query.bcf"):
        _run(f"predict thinned.model {query} -o out.tsv")
    _run("cluster reads.vcf -K 2 --restarts 1 -o clusters")


def _tables() -> None:
    _run("fit frequencies.tsv -o table.model")
    _run(f"predict table.model dense_query.bed -o out.tsv {_VERDICTS}")
    _run("fit dosages.csv --labels labels.tsv -o dosages.model")
    # Beagle files are read by this one loop.
    parse_decimals(np.frombuffer(b"0.5", np.uint8), np.empty(1, np.float32))


def _joint() -> None:
    # The references stand in for a cohort that is large enough to add haplotypes to the model.
    for model, query in [("dense", "dense"), ("unmapped", "unmapped_query")]:
        _run(f"predict {model}.model {query}.bed -o out.tsv --joint --mixture mixture.tsv")


def _other_commands() -> None:
    _run("select dense.bed -n 60 -o snps.txt")
    _run("compare thinned.bed --folds 2")
    _run("cluster thinned.bed -K 3 -o clusters")


def _other_method(method: str) -> None:
    _run("fit dense.bed -o other.model --method", method)
    _run("predict other.model dense_query.bed -o out.tsv --report report.html")


def _run(line: str, *more: str) -> None:
    """Run a command of this program, and discard what it prints."""
    name, *arguments = line.split()
    group: Any = click.get_current_context().find_root().command
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        group.commands[name].main([*arguments, *more], standalone_mode=False)


def _write_studies() -> None:
    study = partial(make_study, pedigrees=_PEDIGREES, missing_rate=_MISSING_RATE)
    dense = study(3, 12, 2400, n_chromosomes=4, family_size=[1, 1, 3], full_sibs=True, phased=True)
    # This one has so many populations that each sample gets a shortlist of them.
    sparse = study(60, 5, 200, n_chromosomes=10)
    for suffix, many, few in [
        ("", dense[0], sparse[0]),
        ("_query", dense[1].genotypes, sparse[1].genotypes),
    ]:
        write_bed(many, Path(f"dense{suffix}.bed"))
        write_bed(many[:, ::10], Path(f"thinned{suffix}.bed"))
        write_bed(few, Path(f"sparse{suffix}.bed"))
        write_bed(_without_map(few), Path(f"unmapped{suffix}.bed"))
        _write_vcf(many, Path(f"phased{suffix}.vcf"))
        _write_vcf(make_reads(many, _DEPTH), Path(f"reads{suffix}.vcf"))
    panel, samples = dense[0][:, ::10], pd.Index(dense[0].samples, name="sample")
    assert panel.variants is not None
    pd.DataFrame({"population": panel.labels}, samples).to_csv("labels.tsv", sep="\t")
    dosages = pd.DataFrame(np.asarray(panel), samples, panel.variants["id"])
    dosages.to_csv("dosages.csv", float_format="%g", na_rep="NA")


def _without_map(genotypes: Genotypes) -> Genotypes:
    assert genotypes.variants is not None
    variants = genotypes.variants.assign(chromosome="0", position=0, cm=0.0)
    return Genotypes(
        genotypes.matrix, samples=genotypes.samples, variants=variants, labels=genotypes.labels
    )


def _write_vcf(genotypes: Genotypes, path: Path) -> None:
    """Write the genotype likelihoods where there are any, and else the phased calls."""
    if (likelihoods := genotypes.matrix.likelihoods()) is None:
        # A missing allele is -1, which indexes the dot.
        alleles = np.array(["0", "1", "."], object)[genotypes.haplotypes()]
        fields, cells = "GT", alleles[:, 0] + "|" + alleles[:, 1]
    else:
        phred = -10 * np.log10(np.maximum(likelihoods / likelihoods.max(2, keepdims=True), 1e-9))
        texts = phred.round().astype(int).astype(str).astype(object)
        fields, cells = "GT:PL", "./.:" + texts[..., 0] + "," + texts[..., 1] + "," + texts[..., 2]
    assert genotypes.variants is not None
    sites = genotypes.variants[["chromosome", "position", "id", "other", "counted"]]
    header = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={name}>" for name in sites["chromosome"].unique()),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        '##FORMAT=<ID=PL,Number=G,Type=Integer,Description="Genotype likelihoods">',
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *genotypes.samples]),
    ]
    records = (
        "\t".join([*map(str, site), ".", ".", ".", fields, *row])
        for site, row in zip(sites.to_numpy(), cells.T)
    )
    path.write_text("\n".join([*header, *records, ""]))


def _copy_as_bcf(vcf: str, bcf: str) -> None:
    from cyvcf2 import VCF, Writer

    with closing(VCF(vcf)) as records, closing(Writer(bcf, records, mode="wb")) as writer:
        for record in records:
            writer.write_record(record)
