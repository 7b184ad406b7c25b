"""The names that load lazily are those that type checkers see. mypy checks typed_script.py."""

import ast
from pathlib import Path

import skancestry


def test_type_checkers_see_each_public_name_in_its_home():
    source = ast.parse(Path(skancestry.__file__).read_text())
    (for_checkers,) = (node for node in source.body if isinstance(node, ast.If))
    seen = {alias.asname: node.module for node in for_checkers.body for alias in node.names}
    homes = {name: f"skancestry.{home}" for name, home in skancestry._HOMES.items()}
    assert seen == homes | dict.fromkeys(skancestry._SUBMODULES, "skancestry")
