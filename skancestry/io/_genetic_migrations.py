"""The chromosome models of each format version, as the next one holds them."""

from typing import Any

import numpy as np

from skancestry._solvers.linkage._model import with_unseen_alleles
from skancestry._solvers.linkage.prior._expectations import Expectations
from skancestry._solvers.linkage.prior._trees import equal_trees
from skancestry.io._haplotype_migrations import donors_by_row
from skancestry.io._model_state import Node

# Version 1 bred no old mixtures, so it knew nothing of their error.
_OLD_MIXTURE_SD = 0.02
_SMALL_CHANCE = 0.01


def chromosome_models_from_version_1(node: Node) -> None:
    fields = node.fields
    if node.tag == "Donors":
        node.tag = "DonorPanel"
        fields.update(donors_by_row(fields).fields)
    elif node.tag == "LinkageModel":
        _rename(fields, novelty="pseudocount", sharing="population_confusion", power="tempering")
        fields["unlinked_weights"] = fields["weights"].sum(axis=1)
        if donors := fields["donors"]:
            count = donors.fields["n_sites"]
            alleles = np.unpackbits(donors.fields["bits"], 1, count, bitorder="little")
            donors.fields.update(_packed(alleles[:, fields["copied_snps"]]))
    elif node.tag == "PedigreeModel":
        _rename(fields, novelty="pseudocount")
    elif node.tag in ("LinkageHMM", "DBAncestry", "ChromoPainter") and "model_" in fields:
        sd, errors = fields["model_"].fields.pop("spread", 0.0), fields.pop("held_out_errors_", [])
        validation = {
            "errors": np.asarray(errors, float),
            "expected_errors": {"recent crosses": float(np.mean(errors))} if len(errors) else {},
            "interval_sd": np.array([sd, max(sd, _OLD_MIXTURE_SD)]),
        }
        fields.update(validation_=Node("Validation", validation), shared_snps_=None)
    elif node.tag == "AutoAncestry" and "expected_error_" in fields:
        error = fields["expected_error_"]
        fields["expected_errors_"] = {} if np.isnan(error) else {"recent crosses": error}
        fields.update(phased_model_=None, local_estimator_=None)


def default_model_from_version_2(node: Node) -> None:
    fields = node.fields
    if node.tag == "LinkageHMM" and "model_" in fields:
        model, sizes = fields["model_"].fields, fields["populations_"].fields["sizes"]
        for name in ("short_tract_gains", "unexplained_gains"):
            model.pop(name, None)
        # Version 2 did not measure these. The references are taken to be close kin, which is the
        # cautious choice, and most of a population's inbreeding is sampling error.
        model.update(relatedness=1.0, inbreeding=1 / (2 * sizes + 1))
        model["frequencies"] = with_unseen_alleles(model["frequencies"], sizes.sum())
        model["expectations"] = _expectations_of_version_2(len(sizes))
        fields["validation_"].fields["interval_sd"] = np.zeros(2)
    elif node.tag == "AutoAncestry" and "estimators_" in fields:
        # Of two models that were averaged, DBAncestry is the more accurate by itself.
        *others, chosen = fields["estimators_"]
        fields["estimators_"] = [chosen]
        fields["local_estimator_"] = fields["local_estimator_"] or next(iter(others), None)
        # Version 2 did not keep the shares of the rows that it was fitted on.
        fields["transduction_"] = np.empty((0, len(fields["has_references_"])))
        for name in ("errors_", "expected_error_", "expected_errors_"):
            del fields[name]


def _expectations_of_version_2(n_populations: int) -> Node:
    """Those models were tuned with all trees equally likely, and no unknown or drifted ancestors.

    They keep that prior, but for a small chance of each, which clear evidence overcomes.
    """
    usual = Expectations.usual(n_populations, one_herd=1.0)
    drifted = _SMALL_CHANCE * usual.distances[1:]
    changes = {
        "trees": equal_trees(n_populations + 1),
        "unknown": _SMALL_CHANCE,
        "distances": np.append(1 - drifted.sum(), drifted),
    }
    return Node("Expectations", vars(usual) | changes)


def _packed(alleles: np.ndarray) -> dict[str, Any]:
    return {"bits": np.packbits(alleles, axis=1, bitorder="little"), "n_sites": alleles.shape[1]}


def _rename(fields: dict[str, Any], **names: str) -> None:
    fields.update({new: fields.pop(old) for old, new in names.items()})
