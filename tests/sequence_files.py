"""Write simulated reads in the formats that sequencing pipelines use."""

import numpy as np

READ_LENGTH = 40


def beagle_text(reads, *, digits=True, alternate=True):
    """ANGSD's layout, in which the three columns count the second allele.

    That is the counted one, but for every other SNP if they ``alternate``.
    """
    spell = dict(zip("ACGT", "0123" if digits else "ACGT"))
    likelihoods = reads.likelihoods().transpose(1, 0, 2)
    likelihoods /= likelihoods.sum(axis=2, keepdims=True)
    lines = ["\t".join(["marker", "allele1", "allele2", *np.repeat(reads.samples, 3)])]
    for j, (snp, values) in enumerate(zip(reads.variants.itertuples(), likelihoods)):
        step = -1 if alternate and j % 2 else 1
        alleles = [spell[snp.other], spell[snp.counted]][::step]
        numbers = [f"{value:.6f}" for value in values[:, ::step].ravel()]
        lines.append("\t".join([f"{snp.chromosome}_{snp.position}", *alleles, *numbers]))
    return "\n".join(lines) + "\n"


def write_genome(path, variants, rng):
    """Random chromosomes that have one of each SNP's alleles; returns them by name."""
    genome = {}
    for name, snps in variants.groupby("chromosome", sort=False):
        bases = rng.choice(list("ACGT"), snps["position"].max() + 2 * READ_LENGTH)
        is_counted = rng.random(len(snps)) < 0.5
        bases[snps["position"] - 1] = np.where(is_counted, snps["counted"], snps["other"])
        genome[f"chr{name}"] = "".join(bases)
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in genome.items()))
    return genome


def write_alignments(path, genome, genotypes, depth, rng, fasta=None):
    """A Poisson number of reads over each SNP of each sample, as wrong as their qualities say."""
    import pysam

    header = {
        "HD": {"VN": "1.6", "SO": "coordinate"},
        "SQ": [{"SN": name, "LN": len(bases)} for name, bases in genome.items()],
        "RG": [{"ID": f"lane_{name}", "SM": name} for name in genotypes.samples],
    }
    contigs, lines = list(genome), []
    for snp, calls in zip(genotypes.variants.itertuples(), genotypes.matrix.calls().T):
        contig = f"chr{snp.chromosome}"
        for row in np.repeat(range(len(calls)), rng.poisson(depth, len(calls)) * (calls >= 0)):
            offset, quality = rng.integers(5, READ_LENGTH - 5), rng.choice([20, 25, 37])
            base = snp.counted if rng.random() < calls[row] / 2 else snp.other
            if rng.random() < 10 ** (-quality / 10):
                base = rng.choice([other for other in "ACGT" if other != base])
            start = snp.position - 1 - offset
            bases = genome[contig][start : start + READ_LENGTH]
            fields = [
                *(f"read{len(lines)}", 16 * rng.integers(2), contig, start + 1, 60),
                *(f"{READ_LENGTH}M", "*", 0, 0, bases[:offset] + base + bases[offset + 1 :]),
                *(chr(33 + quality) * READ_LENGTH, f"RG:Z:lane_{genotypes.samples[row]}"),
            ]
            lines.append((contigs.index(contig), start, "\t".join(map(str, fields))))
    mode = "wc" if path.suffix == ".cram" else "wb"
    with pysam.AlignmentFile(path, mode, header=header, reference_filename=fasta) as file:
        for *_, line in sorted(lines):
            file.write(pysam.AlignedSegment.fromstring(line, file.header))
    return path


def reads_vcf_text(genotypes, depths):
    """A caller's VCF with GT and AD, from a Poisson number of reads of which 1% are wrong."""
    rng, calls = np.random.default_rng(0), genotypes.matrix.calls()
    totals = rng.poisson(np.array(depths)[:, None], calls.shape)
    alts = rng.binomial(totals, np.array([0.01, 0.5, 0.99])[calls])
    called = np.array(["0/0", "0/1", "1/1"])[1 * (alts > 0.2 * totals) + (alts > 0.8 * totals)]
    lines = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        '##FORMAT=<ID=AD,Number=R,Type=Integer,Description="">',
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *genotypes.samples]),
    ]
    for snp, *fields in zip(genotypes.variants.itertuples(), called.T, (totals - alts).T, alts.T):
        place = [snp.chromosome, str(snp.position), snp.id, snp.other, snp.counted]
        lines.append("\t".join([*place, *"...", "GT:AD", *map("{}:{},{}".format, *fields)]))
    return "\n".join(lines) + "\n"
