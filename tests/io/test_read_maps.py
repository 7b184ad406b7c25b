"""Map files, and the maps that genotype files hold or make up."""

import numpy as np
import pytest
from genotype_files import CASES, make_cohort, write_bed, write_ped, write_rows, write_vcf
from numpy.testing import assert_allclose, assert_array_equal

from skancestry import Admixture, LinkageHMM, VariantMatcher, read_genotypes
from skancestry._genotypes import GeneticMap

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COHORT = make_cohort()
BASES = 1_000_000 * (1 + np.arange(150) % 50)
SPREAD = COHORT.with_snps(position=BASES)
# A map that bends, so that no constant rate gives it.
POINTS = [(0, 0.0), (20_000_000, 10.0), (60_000_000, 130.0)]
TRUE_CM = np.interp(BASES, *zip(*POINTS))
LAYOUTS = {
    "Beagle": ("", "chr{c} . {cm} {bp}"),
    "PLINK": ("", "{c} m{c}_{bp} {cm} {bp}"),
    "Morgans": ("", "{c} m{c}_{bp} {morgans} {bp}"),
    "Eagle": ("chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)", "{c} {bp} 0.5 {cm}"),
    "HapMap": ("Chromosome Position(bp) Rate(cM/Mb) Map(cM)", "chr{c} {bp} 3 {cm}"),
    "SHAPEIT4": ("pos chr cM", "{bp} {c} {cm}"),
    "RFMix": ("#chm pos pos_cm", "{c} {bp} {cm}"),
    "IMPUTE2": ("position COMBINED_rate(cM/Mb) Genetic_Map(cM)", "{bp} 0.5 {cm}"),
    "SHAPEIT2": ("pposition rrate gposition", "{bp} 5 {cm}"),
    **{
        name: (f"chr bp {name}", "{c} {bp} {cm}")
        for name in ("genetic_position", "Position(cM)", "map")
    },
}


def map_of(genotypes):
    return GeneticMap.from_variants(genotypes.variants, genotypes.shape[1])


def with_cm(cohort, cm, folder):
    path, snps = write_bed(cohort, folder), cohort.snps.assign(cm=cm)
    write_rows(folder / "x.bim", snps[["chromosome", "id", "cm", "position", "alt", "ref"]].values)
    return path


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_programs_map_by_chromosome_and_joined(layout, has_header, tmp_path):
    header, row = LAYOUTS[layout]
    path, texts = write_bed(SPREAD, tmp_path), []
    for c in "123":
        rows = [row.format(c=c, bp=bp, cm=cm, morgans=cm / 100) for bp, cm in POINTS]
        texts.append("\n".join([header] * has_header + rows) + "\n")
        (tmp_path / f"map_chr{c}_b37.txt").write_text(texts[-1])
    assert_allclose(read_genotypes(path, genetic_map=tmp_path / "map_*").variants["cm"], TRUE_CM)
    (joined := tmp_path / "joined").write_text("".join(texts))
    if "{c}" in row:
        assert_allclose(read_genotypes(path, genetic_map=joined).variants["cm"], TRUE_CM)
    else:
        with pytest.raises(ValueError, match="joined"):
            read_genotypes(path, genetic_map=joined)


@pytest.mark.parametrize("name", ["map_two_points.tsv", "map_no_header.tsv"])
def test_maps_without_a_header(name):
    panel = read_genotypes(CASES / "ref.bed", genetic_map=CASES / name)
    assert map_of(panel).length() == pytest.approx(298.5)


def test_a_map_from_a_german_spreadsheet(tmp_path):
    (tmp_path / "m.csv").write_text("Karte;;\nChr;Position;cM\n1;0;0\n1;50000000;62,5\n")
    with pytest.warns(UserWarning, match="has nothing for 400 SNPs, on chromosomes 2, 3."):
        panel = read_genotypes(CASES / "ref.bed", genetic_map=tmp_path / "m.csv")
    assert panel.variants["cm"][3] == 1.25


@pytest.mark.parametrize("name", ["{}.map", "SSC{}.txt", "part{}.txt"])
def test_a_rate_of_one_is_no_chromosome(name, tmp_path):
    for c in "123":
        write_rows(tmp_path / name.format(c), [[bp, 1, cm] for bp, cm in POINTS])
    path, maps = write_bed(SPREAD, tmp_path), tmp_path / name.format("[123]")
    if name.startswith("part"):
        with pytest.raises(ValueError, match="part2.txt: it is a map of chromosome 1, as"):
            read_genotypes(path, genetic_map=maps)
    else:
        assert_allclose(read_genotypes(path, genetic_map=maps).variants["cm"], TRUE_CM)


def test_the_maps_of_x_are_not_judged(tmp_path):
    rows = [[c, bp, cm] for c in "123X" for bp, cm in POINTS] + [["X", 70_000_000, 0.1]]
    cohort = SPREAD.with_snps(chromosome=np.repeat(["1", "2", "X"], 50))
    panel = read_genotypes(
        write_bed(cohort, tmp_path), genetic_map=write_rows(tmp_path / "m", rows)
    )
    assert_allclose(panel.variants["cm"], TRUE_CM[:100])
    assert not panel.variants.attrs.get("notes")


def test_a_map_is_interpolated(tmp_path):
    path = write_vcf(COHORT, tmp_path)
    plink = write_rows(tmp_path / "m.map", [[1, "a", 0.5, 2000], [1, "b", 1.5, 4000]])
    header = ["Chromosome", "Position(bp)", "Rate(cM/Mb)", "Map(cM)"]
    rows = [header, ["chr1", 4000, 9, 1.5], ["chr1", 2000, 9, 0.5]]
    titled = write_rows(tmp_path / "titled.txt", [["Linkage map, second edition"], [], *rows])
    for genetic_map in (plink, write_rows(tmp_path / "m.txt", rows), titled):
        genotypes = read_genotypes(path, genetic_map=genetic_map)
        cm = genotypes.variants["cm"]
        assert_allclose(cm[[0, 1, 2, 3, 4, 149]], [0.499, 0.5, 1, 1.5, 1.501, 0.15])
    with pytest.raises(ValueError, match="titled.txt are no genetic map: all 150 lie within"):
        Admixture().fit(genotypes, COHORT.families)


@pytest.mark.parametrize("name", ["b", "B"])
def test_illuminas_snp_map_places_snps_by_name(name, tmp_path):
    table = write_rows(tmp_path / "t.txt", [["id", "a", "b"], ["Rex", "AA", "AG"]])
    rows = [
        [
            "Index",
            "Name",
            "Chromosome",
            "Position",
            "GenTrain Score",
            "SNP",
            "ILMN Strand",
            "NormID",
        ],
        [1, name, 5, 2_000_000, 0.88, "[A/G]", "TOP", 0],
        [2, "c", 1, 7_000_000, 0.91, "[A/G]", "TOP", 0],
    ]
    variants = read_genotypes(table, genetic_map=write_rows(tmp_path / "m.txt", rows)).variants
    places = variants[["chromosome", "position", "cm"]].values.tolist()
    assert places == [["0", 0, 0], ["5", 2_000_000, 2]]


def test_a_map_with_ids_serves_other_positions_and_one_without_is_refused(tmp_path):
    rows = SPREAD.snps.assign(cm=TRUE_CM)[["chromosome", "id", "cm", "position"]].values
    named = write_rows(tmp_path / "m.map", rows)
    linkage = write_rows(
        tmp_path / "l.txt", [["chr", "marker", "cM"], *np.delete(rows, 5, 0)[:, :3]]
    )
    other_build = write_bed(SPREAD.with_snps(position=BASES + 700_000), tmp_path)
    for genetic_map in (named, linkage):
        assert_allclose(
            read_genotypes(other_build, genetic_map=genetic_map).variants["cm"], TRUE_CM
        )
    numbered = write_bed(COHORT.with_snps(chromosome="1", position=1 + np.arange(150)), tmp_path)
    variants = read_genotypes(numbered, genetic_map=named).variants
    assert variants[["chromosome", "id", "cm", "position"]].values.tolist() == rows.tolist()
    with pytest.raises(ValueError, match="gives the SNPs no plausible places"):
        read_genotypes(numbered, genetic_map=CASES / "map_two_points.tsv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("9 a 1 10", "shares no chromosome or SNP ID"),
        ("1 a 2 10\n1 b 1 20", "cM fall as base pairs rise on chromosome 1"),
        ("1 a 1 10\n1 b 1,5 20", "line 2: the cm '1,5' is not a number"),
        ("1 a 1 1.000\n1 b 2 2.000", "line 1: the position '1.000' is not"),
        ("1 a 1 10\n1 b inf 20", "line 2: the cm 'inf' is not a number"),
        (f"1 a 1 10\n1 b 2 {10**14}", "line 2: the position '1000+' is not"),
        ("1 a 1 TRUE", "line 1: the position 'TRUE' is not"),
        ("chr pos Haldane\n1 5 0.1\n1 9000000 9.5", "the column 'Haldane' is not understood"),
        ("chr pos rate\n1 5 2\n1 9000000 1", "none of the columns .* is headed cM"),
        ("1 rs1 0 5\n1 rs2 0 7", "the map has no cM, and places none"),
        (
            "chr bp cM\n" + "".join(f"{c} 1 0\n{c} 60000000 6000000\n" for c in "123"),
            "cM do not fit the base pairs",
        ),
        ("chr pos cM\n1 1 0\n1 60000 130", "covers 59,999 base pairs.* not kb"),
        ("0.1\n0.2", "a map needs a header"),
    ],
)
def test_bad_maps(text, message, tmp_path):
    (tmp_path / "m").write_text(text.replace(" ", "\t"))
    with pytest.raises(ValueError, match=message):
        read_genotypes(write_bed(SPREAD, tmp_path), genetic_map=tmp_path / "m")


@pytest.mark.parametrize("code", [0, -9, "NA"])
def test_unknown_cm_are_interpolated(code, tmp_path):
    unknown = np.isin(np.arange(150) % 50, [0, 1, 7, 30, 31])
    cm = np.where(unknown, code, TRUE_CM.astype(object))
    assert_allclose(read_genotypes(with_cm(SPREAD, cm, tmp_path)).variants["cm"], TRUE_CM)
    given = np.where(unknown, 0, TRUE_CM)
    assert_allclose(GeneticMap.build(COHORT.snps.chromosome, BASES, given).cm, TRUE_CM)


def test_a_map_may_start_at_zero(tmp_path):
    cm = TRUE_CM - TRUE_CM[0]
    assert_allclose(read_genotypes(with_cm(SPREAD, cm, tmp_path)).variants["cm"], cm)


@pytest.mark.parametrize("cm", [1, BASES, BASES / 1e3, BASES / 1e12])
def test_implausible_cm_give_way_to_base_pairs(cm, tmp_path):
    assert_allclose(read_genotypes(with_cm(SPREAD, cm, tmp_path)).variants["cm"], BASES / 1e6)


@pytest.mark.parametrize(
    "positions",
    [1 + np.arange(20_000), 1000 * np.arange(20_000), 5 + np.arange(20_000) % 60, np.ones(20_000)],
)
def test_made_up_positions_are_no_map(positions):
    made_up = GeneticMap.build(np.ones(len(positions), int), positions)
    with pytest.warns(UserWarning, match="positions are no genetic map"):
        assert len(made_up.checked().unmapped) == len(positions)


KEPT = np.sort(np.random.default_rng(0).choice(400, 150, replace=False))


@pytest.mark.parametrize(
    ("positions", "message"),
    [
        (100_000 * (1 + np.arange(150)), "even steps of 100,000 bp"),
        (50_000 * (1 + KEPT), "even steps of 50,000 bp"),
        (np.linspace(1, 1e9, 150).astype(int), "even steps of 6,711,409 bp"),
        ((1 + np.arange(150) % 15) ** 2 * 400_000 + KEPT**2, "start again 9 times"),
    ],
)
def test_a_files_positions_on_one_chromosome_are_no_map(positions, message, tmp_path):
    cohort = COHORT.with_snps(chromosome="1", position=positions)
    panel = read_genotypes(write_bed(cohort, tmp_path))
    with pytest.warns(UserWarning, match=message):
        assert not map_of(panel[:, [3, 50, 140]]).names
    # Phase, cM and a map each vouch for a simulated chromosome.
    points = write_rows(tmp_path / "m", [[1, 0, 0], [1, 10**9, 999]])
    for vouched in (
        read_genotypes(write_vcf(cohort, tmp_path, "|")),
        read_genotypes(tmp_path / "x.bed", genetic_map=points),
        read_genotypes(with_cm(cohort, positions / 5e5, tmp_path)),
    ):
        assert map_of(vouched).names == ["1"]


def test_one_real_chromosome_in_any_order_is_a_map(tmp_path):
    rng = np.random.default_rng(0)
    positions = np.sort(rng.integers(1, 10**8, 150))
    swapped = np.arange(150).reshape(15, 10)[:, [0, 1, 2, 3, 4, 5, 6, 7, 9, 8]].ravel()
    for order in (slice(None), rng.permutation(150), swapped):
        cohort = COHORT.with_snps(chromosome="1", position=positions[order])
        assert map_of(read_genotypes(write_bed(cohort, tmp_path))).names == ["1"]


def test_real_chromosomes_stay_beside_a_made_up_one():
    positions = np.r_[BASES, 1 + np.arange(30)]
    found = GeneticMap.build([*COHORT.snps.chromosome, *["99"] * 30], positions).checked()
    assert found.names == ["1", "2", "3"]
    assert_array_equal(found.unmapped, 150 + np.arange(30))


def test_numbered_snps_give_the_shares_of_no_map(study):
    reference, crosses = study

    def shares(**place):
        panel = reference[:, ::4]
        panel.variants = panel.variants.assign(cm=0.0, **place)
        model = LinkageHMM(random_state=0).fit(panel, panel.labels)
        return model.predict(np.asarray(crosses.genotypes[:3, ::4]))

    with pytest.warns(UserWarning, match="all 300 lie within 0.0003 cM"):
        numbered = shares(chromosome="1", position=1 + np.arange(300))
    assert_allclose(numbered, shares(chromosome="0", position=0), atol=1e-6)


def test_made_up_positions_in_the_constructor_are_refused(study):
    model = Admixture(chromosomes=np.ones(1200), positions=np.arange(1200))
    with pytest.raises(ValueError, match="from positions= are no genetic map"):
        model.fit(np.asarray(study[0]), study[0].labels)


def test_line_numbers_match_no_snps():
    numbered = COHORT.with_snps(chromosome="1", position=1 + np.arange(150), ref="A", alt="G")
    query = numbered.take(columns=np.delete(np.arange(150), 140))
    query = query.with_snps(position=1 + np.arange(149))
    _, report = VariantMatcher().fit(numbered.genotypes()).match(query.genotypes())
    assert (report.matched, report.by_position) == (149, 0)


@pytest.mark.parametrize("write", [write_bed, write_ped])
def test_a_negative_position_leaves_its_snp_out(write, tmp_path):
    kept = np.arange(150) % 7 > 0
    path = write(SPREAD.with_snps(position=np.where(kept, BASES, -BASES)), tmp_path)
    assert_array_equal(read_genotypes(path), SPREAD.oriented()[:, kept])


@pytest.mark.parametrize("n_moved", [3, 50])
def test_cm_that_often_step_backwards_are_not_used(n_moved, tmp_path):
    cm = 2 * BASES / 1e6
    cm[1 : 3 * n_moved : 3] += 9
    genotypes = read_genotypes(with_cm(SPREAD, cm, tmp_path))
    assert_allclose(map_of(genotypes).cm, cm if n_moved == 3 else BASES / 1e6)
    notes = genotypes.variants.attrs.get("notes", ())
    assert any("step backwards" in note for note in notes) == (n_moved == 50)
