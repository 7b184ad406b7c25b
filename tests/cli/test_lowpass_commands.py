import gzip
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sequence_files import beagle_text, write_alignments, write_genome

from skancestry import Admixture, Genotypes, load_model, save_model
from skancestry.datasets import make_reads


def test_a_beagle_file_is_predicted_and_fitted(run, refused, table, folder, study):
    reference, crosses = study
    for name, genotypes in ("reference", reference), ("query", crosses.genotypes):
        text = beagle_text(reads := make_reads(genotypes, 2))
        (folder / f"{name}.beagle.gz").write_bytes(gzip.compress(text.encode(), 1))
    run("predict model query.beagle.gz -o result.tsv --intervals")
    model = load_model("model")
    assert_allclose(table("result.tsv")[model.classes_], model.predict(reads), atol=1e-3)
    refused("predict model query.beagle.gz --calls -o a.tsv", "holds likelihoods, and no calls")

    (folder / "labels.pop").write_text("\n".join(reference.labels))
    fit = "fit reference.beagle.gz --labels labels.pop -o reads.model"
    assert "Admixture can" in run(f"{fit} --method ridge", status=1).stderr
    assert "Chose Admixture" in run(fit).output
    run(f"{fit} --joint joint.tsv --query query.bed")
    assert (
        np.abs(table("joint.tsv")[model.classes_] - np.asarray(crosses.shares)).mean(axis=None)
        < 0.07
    )


def test_a_bam_gives_the_shares_of_bcftools_likelihoods(run, table, folder, study):
    pytest.importorskip("pysam")
    reference, crosses = study
    positions = 100 * (reference.variants.groupby("chromosome").cumcount() + 1)
    variants, rng = reference.variants.assign(position=positions), np.random.default_rng(0)
    model = Admixture().fit(Genotypes(reference.matrix, variants=variants), reference.labels)
    save_model(model, "model")
    query = Genotypes(crosses.genotypes.matrix, variants=variants)[5:7]
    genome = write_genome(folder / "genome.fa", variants, rng)
    write_alignments(folder / "dogs.bam", genome, query, 3, rng)
    run("predict model dogs.bam -o bam.tsv")
    assert_allclose(table("bam.tsv")[model.classes_], model.predict(query), atol=0.15)

    if not shutil.which("bcftools"):
        pytest.skip("the comparison needs bcftools")
    pileup = "bcftools mpileup -f genome.fa -Ob -o dogs.bcf -T sites dogs.bam"
    sites = [f"chr{snp.chromosome}\t{snp.position}\n" for snp in variants.itertuples()]
    (folder / "sites").write_text("".join(sites))
    subprocess.run(pileup.split(), check=True, capture_output=True)
    assert "Read as genotype likelihoods" in run("predict model dogs.bcf -o vcf.tsv").output
    assert_allclose(table("vcf.tsv")[model.classes_], table("bam.tsv")[model.classes_], atol=0.01)


def test_a_model_writes_its_frequencies_and_another_is_fitted_on_them(run, refused, table, folder):
    run("fit reference.bed --method admixture --no-check -o first.model --frequencies panel.tsv")
    assert "Fitted AutoAncestry" in run("fit panel.tsv -o default.model").output
    run("fit panel.tsv --method admixture -o second.model")
    for name in "first", "second":
        run(f"predict {name}.model query.bed -o {name}.tsv")
    assert_allclose(table("first.tsv").iloc[:, :4], table("second.tsv").iloc[:, :4], atol=1e-3)

    (folder / "sizes.txt").write_text("breed1 15\nbreed2 15\nbreed3 15\n")
    refused("fit panel.tsv --sizes sizes.txt -o a", "no number of individuals for breed4")
    refused("fit panel.tsv --method ridge -o a", "Ridge needs genotypes")
    refused("fit panel.tsv --joint a.tsv -o a", "take no second file")
    refused("fit reference.bed --sizes sizes.txt -o a", "no table of allele frequencies")
    run("fit panel.tsv --method FrequencyRegression -o third.model")
