from functools import partial

import numpy as np
import pandas as pd
import pytest
from genotype_files import CASES, make_cohort, write_vcf
from numpy.testing import assert_allclose

from skancestry import read_genotypes
from skancestry.io import read_groups, read_labels
from skancestry.io._declared import read_ancestry

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SAMPLES = ["007", "Rex", "Zoë", "x1"]
LABELS = ["Bichon Frisé", "Beagle", "Beagle", None]
CLEAN = "007,Bichon Frisé\nRex,Beagle\nZoë,Beagle\n"


@pytest.fixture
def read(tmp_path):
    def read(text, samples=SAMPLES, encoding="utf-8", name="labels.csv", reader=read_labels):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return reader(tmp_path / name, samples)

    return read


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", separator) for separator in [",", "\t", ";", " ", " | ", " ,  "]),
        *(CLEAN.replace("\n", ending) for ending in ["\r\n", "\r", ",,\n\n,,,\n", "\xa0\n"]),
        "sample,population\n" + CLEAN,
        "# id,breed\n" + CLEAN + "# id,breed\n",
        '"007,""Bichon Frisé"""\n"Rex,""Beagle"""\n"""Zoë""","""Beagle"""\n',
        "Bichon Frisé;Beagle\n007;Rex\n;Zoë\n;gone\n",
        ",Bichon Frisé,Beagle\n0,007,Rex\n1,,Zoë\n",
        "Bichon Frisé,007\nBeagle,Rex,Zoë\n",
        "Bichon Frisé\nBeagle\nBeagle\nNA\n",
        "Rasse\nBichon Frisé\nBeagle\nBeagle\n-\n",
        "Hund,Rasse\n" + CLEAN,
        "sep=,\nOur dogs, spring\n\nID,Breed\n" + CLEAN + "x1,NA\n",
        "gone,Pug\n" + CLEAN + "x1,\nRex,Beagle",
        'Breed,Weight,ID\nBeagle,"9,5",Zoë\nBeagle,8,Rex\n"Bichon  Frisé",4,"007"\n',
        ",dog,kind\n0,007,Bichon Frisé\n1,Rex,Beagle\n2,Zoë,Beagle\n",
        '"id" "breed"\n"1" "007" "Bichon Frisé"\n"2" "Rex" "Beagle"\n"3" "Zoë" "Beagle"\n',
        "007,Bichon Frise\u0301\nRex,Beagle\nZoe\u0308,Beagle\n",
    ],
)
def test_tables_as_people_save_them(text, read):
    assert list(read(text)) == LABELS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_excel_encodings(encoding, read):
    assert list(read(CLEAN, encoding=encoding)) == LABELS


def test_plink_cluster_file(read):
    assert list(read("0 a Pug\n0 b Chow\n", "ba")) == ["Chow", "Pug"]
    assert list(read("a a Pug\nb b Chow\n", "ba")) == ["Chow", "Pug"]


def test_numbers_as_ids_and_as_populations(read):
    assert list(read("1,2\n2,2\n3,1\n", "321")) == ["1", "2", "2"]
    assert list(read("row,id,breed\n1,2,Pug\n2,1,Chow\n", "12")) == ["Chow", "Pug"]


def test_spellings_of_one_breed_are_joined_aloud(read):
    text = "a,shih-tzu. \nb,Shih Tzu\nc,Shih Tzu\nd,Lowchen\ne,LÖWCHEN\nf,L1_1\ng,L11\n"
    with pytest.warns(UserWarning, match="'shih-tzu.' as 'Shih Tzu', 'LÖWCHEN' as 'Lowchen'.$"):
        labels = read(text, "abcdefg")
    assert list(labels) == 3 * ["Shih Tzu"] + 2 * ["Lowchen"] + ["L1_1", "L11"]


def test_a_mistyped_id_is_pointed_out(read):
    with pytest.warns(UserWarning, match="no row for sample 'x1', and line 4 names 'xl'"):
        assert list(read(CLEAN + "xl,Pug\n")) == LABELS


@pytest.mark.parametrize("last", ["-\n", "\n", "-", "-\n\n\n"])
def test_pop_file(last, read):
    assert list(read("Bichon Frisé\nBeagle\r\nBeagle \n" + last, name="x.pop")) == LABELS


def test_pop_file_of_another_length(read):
    with pytest.raises(ValueError, match="it has 2 lines.* each of the 4 samples"):
        read("Pug\nChow\n", name="x.pop")


@pytest.mark.parametrize(
    "text",
    [
        "id,Pug,Chow,Akita\nRex,0.25,0.75,0\n007,1,0,0\nx1,,,\n",
        "Known mixes\n;Pug;Chow;Akita\ngone;0;0;1\nRex;0,25;0,75;\n007;1;;\n",
        "Dog\tPug\tChow\tAkita\nRex\t25%\t75%\t0%\n007\t99\t0\t0\n",
        "Pug Chow Akita\nRex .25 .75 0\n007 1 0 0\n",
    ],
)
def test_shares(text, read):
    shares = read(text)
    assert list(shares.columns) == ["Pug", "Chow", "Akita"]
    assert_allclose(shares, [[1, 0, 0], [0.25, 0.75, 0], [np.nan] * 3, [np.nan] * 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "holds no data"),
        ("PK\x03\x04\0\0", "not a text file"),
        ("a,Pug\nb,Chow\n", "no row names a sample, such as '007'"),
        ("Rex,Pug\n7,Chow\n", "line 2: the ID '7' is '007' in the genotypes"),
        ("rex,Pug\n", "line 1: the ID 'rex' is 'Rex'"),
        (CLEAN + "Rex,Pug\n", "line 4: 'Rex' is 'Pug', but 'Beagle' on line 2"),
        ("007,Pug,M\nRex,Pug,F\n", "line 1: two columns are expected, and this row fills 3"),
        ("007 Pug M\nRex Pug F\n", "two columns are expected"),
        ("id,breed\n007,Pug\nRex,Collie, Rough\n", "line 3: it has more fields than the header"),
        ("007\nRex\n", "two columns are expected"),
        ("007 007\nRex Rex\nx1 x1\n", "'Rex' is a sample, and stands where a population should"),
        ("id,sire\n007,Rex\nx1,Rex\n", "'Rex' is a sample"),
        ("007\tRex\nZoë\tx1\n", "'Rex' is a sample"),
        ("Pug Chow\n007 Rex\n x1\n", "line 3: its IDs do not line up"),
        ("Pug,M\nPug,M\nChow,F\nChow,F\n", "no row names a sample"),
        ("breed\nPug\nPug\nChow\n", "it has 3 lines and no sample IDs"),
        ("007,0.5,0.5\nRex,1,0\n", "needs a header that names the population"),
        ("id,Pug,Chow\n007,0.5,0.3\n", "line 2: the shares add up to 0.8"),
        ("id,Pug,Chow\n007,1.5,-0.5\n", "line 2: '-0.5' is not a share"),
        ("id,Pug,pug\n007,0.5,0.5\n", "names a population twice"),
        ("id,Pug,Chow\n007,1,0\n007,0,1\n", "line 3: sample '007' has other shares"),
    ],
)
def test_bad_tables(text, message, read):
    with pytest.raises(ValueError, match=f"labels.csv.*{message}"):
        read(text)


@pytest.mark.parametrize("header", ["", "Breed;Group\n", "Groups of 2024\nRasse;Gruppe\n"])
def test_groups(header, read):
    text = header + "beagle;Hound\nShih Tzu;Toy\nPug;Toy\n"
    groups = read(text, ["Beagle", "Shih_Tzu", "Pug", "Akita"], reader=read_groups)
    assert groups == {"Beagle": "Hound", "Shih_Tzu": "Toy", "Pug": "Toy"}


def test_read_genotypes_takes_labels(tmp_path):
    (tmp_path / "labels.txt").write_text("003 Pug\n001 Chow\n")
    genotypes = read_genotypes(write_vcf(make_cohort(3), tmp_path), labels=tmp_path / "labels.txt")
    assert list(genotypes.labels) == ["Chow", None, "Pug"]


@pytest.mark.parametrize("name", ["labels_in_columns.txt", "labels_one_column.txt"])
def test_labels_without_a_row_for_each_id(name):
    panel = read_genotypes(CASES / "ref.bed", labels=CASES / name)
    assert list(panel.labels) == 8 * ["North"] + 8 * ["South"]


def test_one_column_of_numbers_beside_numbered_samples(read):
    assert list(read("1\n1\n2\n2\n", "1234")) == ["1", "1", "2", "2"]


def test_workbooks(tmp_path):
    def save(table):
        with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
            pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="notes")
            pd.DataFrame(table).to_excel(
                book, sheet_name="dogs", startrow=2, startcol=1, index=False
            )
        return tmp_path / "t.xlsx"

    labels = read_labels(save({"ID": [17, "Rex"], "Breed": ["Shih\nTzu", "Pug"]}), ["Rex", "17"])
    assert list(labels) == ["Pug", "Shih Tzu"]
    shares = read_labels(save({"Dog": ["Rex"], "Pug": [0.25], "Chow": [0.75]}), ["Rex"])
    assert shares.to_dict("list") == {"Pug": [0.25], "Chow": [0.75]}
    assert read_groups(save({"Breed": ["Pug"], "Group": ["Toy"]}), ["pug"]) == {"pug": "Toy"}
    (tmp_path / "t.xlsx").write_text(CLEAN)
    with pytest.raises(ValueError, match="t.xlsx: this is no readable .xlsx workbook"):
        read_labels(tmp_path / "t.xlsx", SAMPLES)


def save_sheets(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for title, table in sheets.items():
            pd.DataFrame(table).to_excel(book, sheet_name=title, index=False)
    return path


def test_the_sheets_of_labels_among_others(tmp_path):
    sheets = {
        "plates": {"ID": ["a", "b", "c"], "Plate": ["P1", "P1", "P2"]},
        "spring": {"ID": ["a", "b"], "Breed": ["Pug", "Chow"]},
        "autumn": {"ID": ["c"], "Breed": ["Pug"]},
    }
    path = save_sheets(tmp_path / "t.xlsx", **sheets)
    assert list(read_labels(path, list("abc"))) == ["Pug", "Chow", "Pug"]
    save_sheets(path, **sheets | {"autumn": {"Tier": ["c"], "Rasse": ["Pug"]}})
    with pytest.warns(UserWarning, match="read the sheet 'spring', and not 'autumn', 'plates'"):
        assert list(read_labels(path, list("abc"))) == ["Pug", "Chow", None]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("x.txt", "{label} {id} {label}"),
        ("x.clst", "family{k} {id} {label}"),
        ("x.fam", "{label} {id} 0 0 2 -9"),
        ("x.ind", "{id} F {label}"),
    ],
)
def test_other_programs_tables_of_samples(name, row, read):
    ids, labels = [f"s{k}" for k in range(24)], ["Pug", "Chow"] * 12
    text = "".join(row.format(k=k, id=ids[k], label=labels[k]) + "\n" for k in range(24))
    assert list(read(text, ids, name=name)) == labels


@pytest.mark.parametrize(
    "text",
    [
        "ID,Breed,Percent\na,Pug,75\nb,Chow,\na,Chow,25\n",
        "FID,IID,Sex,Pug,Chow,Total,Remarks\n0,a,M,3/4,1/4,1,\n0,b,F,,1,1,checked\n",
    ],
)
def test_shares_in_rows_or_among_other_columns(text, read):
    assert read(text, ["a", "b"]).to_dict("list") == {"Pug": [0.75, 0], "Chow": [0.25, 1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ID,Breed,Percent\na,Pug,75\n", "line 2: the shares add up to 75"),
        ("ID,Breed,Share\na,Pug,0.5\na,Pug,0.25\n", "line 3: 'a' has two shares of 'Pug'"),
        ("ID,Pug\na,0.75\nb,1\n", "'0.75' is a share"),
        ("a,Pug\nb,\nc,\nd,Chow\ne,\nf,\n", "line 2: each population is named once"),
        ("Tier,Rasse,,Tier,Rasse\na,Pug,,c,Chow\nb,Pug,,d,Chow\n", "in several columns"),
        ("id,a,b,c\nbreed,Pug,Pug,Chow\n", "in several columns"),
    ],
)
def test_layouts_that_would_mislabel(text, message, read):
    with pytest.raises(ValueError, match=message):
        read(text, list("abcdef"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((CASES / "declared_two_breeds.csv").read_text(), "line 3: the column 'breed2' names a"),
        ("id,breed,Zweite Rasse\nref01,North,south\n", "the column 'Zweite Rasse' names a second"),
        ("id,breed,crossed with\nref01,North,Pug\n", "the column 'crossed with' names a second"),
        ("id,breed,breed %\nref01,North,50\n", "add up to 50 in the column 'breed %'"),
        ("id,breed %,breed\nref01,50,North\n", "add up to 50 in the column 'breed %'"),
        ("id,purity,breed\nref01,50,North\n", "add up to 50 in the column 'purity'"),
        ("id,breed,Anteil\nref01,North,87.5\n", "add up to 87.5 in the column 'Anteil'"),
    ],
)
def test_no_part_of_a_claim_is_dropped(text, message, read):
    reader = partial(read_ancestry, populations=["North", "South"])
    with pytest.raises(ValueError, match=message):
        read(text, ["ref00", "ref01", "ref08"], reader=reader)


def test_columns_that_leave_a_claim_whole(read):
    reader = partial(read_ancestry, populations=["North", "South"])
    text = "id,breed,breed2,call rate %,age\na,North,,99.5,50\nb,South,south,97,25\n"
    assert list(read(text, "ab", reader=reader)) == ["North", "South"]
    shares = read("id,breed,breed %\na,North,75\na,South,25\n", "a", reader=reader)
    assert shares.to_dict("list") == {"North": [0.75], "South": [0.25]}
