"""Find the columns of a table of labels that say that an animal is not wholly of its breed."""

from __future__ import annotations

import re
from collections.abc import Collection

from skancestry.io._faults import fault, quoted
from skancestry.io._headings import SAMPLE_ROLES
from skancestry.io._samples import name_key, population_names
from skancestry.io._sheet import Sheet
from skancestry.io._text import NUMBER, heading

# Words for a population in a heading.
_BREED = "(breed|population|pop|species|subspecies)"
# Words for a share in a heading.
_PART = "(share|fraction|proportion|percent|percentage|pct|purity|pure|blood|content)"
# The heading of a column of shares. These patterns match headings without spaces and punctuation.
_SHARE = re.compile(rf"{_BREED}?{_PART}{{1,2}}(of)?{_BREED}?1?")
# Words that mark a further population.
_SECOND = "(2|3|4|b|2nd|second|secondary|third|other|minor|sire|dam|father|mother|cross|mix)"
# The heading of a column that names a second population.
_SECOND_BREED = re.compile(rf"{_BREED}{_SECOND}|{_SECOND}{_BREED}|(crossed|mixed|cross)with")
# A pedigree of up to five generations gives shares in steps of 1/32.
_PEDIGREE_PARTS = 32


def share_column(sheet: Sheet, named: int, is_claim: bool) -> int | None:
    """The column that gives each row's share of the breed in the column ``named``.

    In a claim, it may also be known by its values: 50, 75 or 87.5 under any heading.
    """
    others = [at for at in range(len(sheet.header)) if at not in (named, sheet.key_column)]
    for at in others:
        key = heading(sheet.header[at])
        is_percent = "%" in sheet.header[at] and re.fullmatch(f"{_BREED}?", key)
        # Among references, a column such as "blood" may hold only yes and no.
        has_numbers = re.search(r"\d", "".join(sheet.cells(at)))
        if (_SHARE.fullmatch(key) or is_percent) and (is_claim or has_numbers):
            return at
    unknown = (at for at in others if is_claim and heading(sheet.header[at]) not in SAMPLE_ROLES)
    return next((at for at in unknown if _are_pedigree_shares(sheet.cells(at))), None)


def refuse_second_breeds(sheet: Sheet, named: int, populations: Collection[str]) -> None:
    """Stop at a row that names two breeds, since nothing says how much it has of each.

    A second one is known by its heading, or by being one of a model's ``populations``.
    """
    known = {name_key(name) for name in populations if not name.isdecimal()}
    for at, title in enumerate(sheet.header):
        is_breed = _SECOND_BREED.fullmatch(heading(title))
        if at in (named, sheet.key_column) or not (is_breed or known):
            continue
        for (line, _), own, cell in zip(sheet.rows, sheet.cells(named), sheet.cells(at)):
            is_other = name_key(cell) != name_key(own) and (is_breed or name_key(cell) in known)
            if is_other and population_names(sheet.path, [cell])[0] is not None:
                problem = (
                    f"the column {quoted(title)} names a second population, {quoted(cell)}. Give "
                    "each population a column of shares, under its name, or remove that column."
                )
                raise fault(sheet.path, line, problem)


def _are_pedigree_shares(cells: list[str]) -> bool:
    matches = [NUMBER.fullmatch(cell) for cell in cells if cell]
    values = [float(found[1].replace(",", ".")) for found in matches if found]
    if not values or len(values) < len(matches):
        return False
    parts = [_PEDIGREE_PARTS * value / (100 if max(values) > 1 else 1) for value in values]
    are_whole = all(part.is_integer() and 0 < part <= _PEDIGREE_PARTS for part in parts)
    return are_whole and min(parts) < _PEDIGREE_PARTS
