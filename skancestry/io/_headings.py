"""What people and programs call their columns."""

from __future__ import annotations

from collections.abc import Sequence

from skancestry.io._text import heading


def _by_heading(**roles: str) -> dict[str, str]:
    return {name: role for role, names in roles.items() for name in names.split()}


# The headings of quality measures, which samples and SNPs both have.
_QUALITY = "callrate callfreq missing missingness fmiss het heterozygosity"
# What a spreadsheet's user adds below a table, or beside it.
SUMMARIES = ("total", "totals", "sum", "mean", "average", "count")
# These annotations lie between 0 and 1, so a column that holds a 2 is none of them.
FRACTIONS = (
    *("callrate", "callfreq", "fmiss", "heterozygosity", "maf", "af", "freq", "frequency"),
    *("hwe", "pic", "gcscore", "gtscore", "r2", "dr2", "rsq"),
)
# The headings of the columns that any table may have, and that no reader uses.
_EXTRAS = f"{_QUALITY} comment comments note notes remark remarks {' '.join(SUMMARIES)}"

# The role of each heading in a table of SNPs, in the form that `heading` gives.
SNP_ROLES = _by_heading(
    snp="snpname probesetid alleleid snpid snp rsid rs marker markerid markername variant "
    "variantid locus locusname",
    id="id name",
    chromosome="chr chrom chromosome chrid chm",
    position="pos position bp start mapinfo positionbp physicalposition pposition posbp "
    "physicalpositionbp physpos bpposition basepair coordinate",
    cm="cm mapcm geneticmapcm positioncm poscm cmposition geneticposition geneticpositioncm "
    "gposition genpos geneticmap geneticdistance geneticdistancecm map centimorgan centimorgans "
    "morgans",
    counted="counted countedallele effectallele",
    other="other otherallele",
    alt="alt altallele",
    ref="ref refallele",
    a="allelea",
    b="alleleb",
    # One sample's calls, in one column or in two.
    call="genotype result genotypecall",
    first="allele1",
    second="allele2",
    unused="index strand alleles snpalleles allele a1 a2 major minor qual filter info format end "
    "stop maf af freq frequency allelefrequency minorallelefrequency hwe pic "
    "majorallele minorallele build reference consensus variants gene "
    "ncalls nocalls nmiss nmissing pass "
    "genomebuild assembly center protlsid assaylsid panellsid panel qccode gcscore gtscore "
    f"gentrainscore score quality r2 dr2 rsq ploidy {_EXTRAS}",
)

# The role of each heading in a table of samples.
SAMPLE_ROLES = _by_heading(
    sample="iid sampleid sample id animalid animal individualid individual ind indiv dogid "
    "samplename name taxa accession",
    population="population pop breed label populationname breedname breedcode subspecies species "
    "group line popid populationid cluster collection",
    # rubias calls each row a reference or a part of a mixture.
    kind="sampletype",
    family="fid family familyid",
    unused="pat mat sid sire dam father mother sex gender phenotype pheno age weight year "
    f"birthyear batch plate well herd farm country lat latitude lon longitude {_EXTRAS} "
    # rubias' reporting unit, and GT-seq's measures of quality, also as R respells them.
    "repunit rawreads ontargetreads ontarget xontarget gt xgt ifi",
)


def find_columns(names: Sequence[str], known: dict[str, str]) -> dict[str, int]:
    """The column for each role. Of two for one role, the name listed first above wins."""
    # A column "breed %" holds no breeds.
    named = [(column, name) for column, name in enumerate(names) if "%" not in name]
    columns = {heading(name): column for column, name in reversed(named)}
    found = [(role, columns[name]) for name, role in known.items() if name in columns]
    return {role: column for role, column in reversed(found) if role != "unused"}


def is_heading(name: str) -> bool:
    """Whether a column with a role goes by this name."""
    key = heading(name)
    return {SNP_ROLES.get(key), SAMPLE_ROLES.get(key)} - {None, "unused"} != set()
