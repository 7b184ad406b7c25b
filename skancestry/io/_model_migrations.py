"""Bring the models of earlier format versions up to date, before any object is built."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skancestry.io._genetic_migrations import (
    chromosome_models_from_version_1,
    default_model_from_version_2,
)
from skancestry.io._haplotype_migrations import stored_haplotypes_from_version_2
from skancestry.io._model_state import Node, map_nodes


def migrate(model: Any, version: int) -> Any:
    """The nodes of a file of this version, as the current version would hold them."""
    for older in range(version, FORMAT_VERSION):
        model = map_nodes(_MIGRATIONS[older], model)
    return model


def _from_version_1(node: Node) -> Node:
    chromosome_models_from_version_1(node)
    if node.tag == "Novelty":
        node.tag, node.fields["runs"] = "UnexplainedTest", np.zeros(2)
    if node.tag == "Admixture":
        untested = {"errors": np.empty(0), "expected_errors": {}, "interval_sd": np.zeros(2)}
        node.fields["validation_"] = Node("Validation", untested)
        node.fields["chips_"] = None
    if "novelty_" in node.fields:
        node.fields["unexplained_test_"] = node.fields.pop("novelty_")
        chosen = node.fields.get("estimators_", [node])[0]
        ignored = chosen.fields.get("ignored_references_", np.empty(0, int))
        node.fields["ignored_references_"] = ignored
        node.fields["allele_coding_"] = None
    _regression_from_version_1(node)
    return node


def _regression_from_version_1(node: Node) -> None:
    node.tag = {"Coverage": "MissingSnpCorrection", "StandIn": "FrequencyFallback"}.get(
        node.tag, node.tag
    )
    if node.tag == "FrequencyFallback":
        node.fields["missing_snps"] = node.fields.pop("coverage")
    if node.tag in ("MRCE", "MMLRC") and node.parameters is not None:
        node.parameters["l1_ratio"] = node.fields["l1_ratio_"] = 1.0
    if "mean_shares_" in node.fields:
        node.fields["shared_snps_"] = None
        for old, new in [("coverage_", "missing_snps_"), ("stand_in_", "fallback_")]:
            if old in node.fields:
                node.fields[new] = node.fields.pop(old)


def _from_version_2(node: Node) -> Node:
    _add_ignored_snps(node)
    stored_haplotypes_from_version_2(node)
    default_model_from_version_2(node)
    return node


def _add_ignored_snps(node: Node) -> None:
    """Earlier versions did not look for mirrored SNPs, and so left none out."""
    if "min_calls_" in node.fields:
        node.fields["ignored_snps_"] = np.empty(0, int)


# Each sees every node of a file of its version, after that node's children.
_MIGRATIONS: dict[int, Callable[[Node], Node]] = {1: _from_version_1, 2: _from_version_2}
FORMAT_VERSION = len(_MIGRATIONS) + 1
