"""Each rule that turns a posterior into a verdict, on posteriors that are written by hand."""

from dataclasses import replace

import numpy as np
import pytest

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._declarations import Declarations
from skancestry._estimators._verdicts import Questions
from skancestry._solvers.linkage.summaries._draws import UNKNOWN, AncestryDraws

POPULATIONS = ["a", "b", "c"]
GROUPS = {"a": "North", "b": "North", "c": "South"}
# The shares of a parent. The last is that of the populations that the panel lacks.
A, B, C, STRANGER = np.eye(4)


def assessed(*pedigrees, reason="", assignment=None):
    """One sample. A pedigree is its number of draws, and the shares of its two parents."""
    counts = [count for count, *_ in pedigrees]
    parents = np.repeat([pair for _, *pair in pedigrees], counts, axis=0)
    draws = AncestryDraws(
        populations=np.array([0, 1, 2, UNKNOWN]),
        copies=parents,
        parents=parents,
        unlike=1 - np.vecdot(parents[:, 0], parents[:, 1]),
        generations=np.full(len(parents), np.nan),
    )
    shares = draws.shares.mean(axis=0, keepdims=True)
    return Assessment(
        shares[:, :-1],
        low=np.zeros((1, 3)),
        high=np.ones((1, 3)),
        unexplained=np.array([bool(reason)]),
        unexplained_share=shares[:, -1],
        flag_reason=np.array([reason], object),
        draws=[draws],
        assignment=None if assignment is None else np.array([assignment]),
    )


def answer(found, declared=None, **options):
    """`declared` has the shares that are claimed of the three populations."""
    if declared is not None:
        declared = Declarations(np.array(["claim"], object), np.array([declared]), np.zeros((1, 3)))
    questions = Questions(populations=POPULATIONS, scatter=0.02, **options)
    return questions.answer(found, declared).iloc[0]


@pytest.mark.parametrize(
    ("risk", "n_pure", "purity", "claim"),
    [
        (0.05, 96, "pass", "consistent"),
        (0.05, 94, "uncertain", "uncertain"),
        (0.05, 49, "uncertain", "uncertain"),
        (0.05, 6, "uncertain", "uncertain"),
        (0.05, 4, "fail", "inconsistent"),
        (0.2, 81, "pass", "consistent"),
        (0.2, 79, "uncertain", "uncertain"),
        (0.2, 21, "uncertain", "uncertain"),
        (0.2, 19, "fail", "inconsistent"),
    ],
)
def test_a_verdict_is_given_only_within_the_risk(risk, n_pure, purity, claim):
    found = assessed((n_pure, A, A), (100 - n_pure, A, B))
    row = answer(found, [1.0, 0, 0], purebred=0.875, risk=risk)
    assert (row["purebred_verdict"], row["declared_verdict"]) == (purity, claim)
    assert row["purebred_probability"] == row["declared_probability"] == n_pure / 100
    assert row["class:purebred"] == pytest.approx(1 - row["class:F1"]) == n_pure / 100


@pytest.mark.parametrize(
    ("threshold", "verdict"), [(0.87, "pass"), (0.875, "pass"), (0.88, "fail")]
)
def test_a_share_at_the_threshold_is_purebred(threshold, verdict):
    found = assessed((100, B, 0.75 * B + 0.25 * C))
    row = answer(found, purebred=threshold)
    assert (row["purebred_population"], row["purebred_verdict"]) == ("b", verdict)


def test_a_purebred_whose_breed_is_in_doubt_does_not_fail():
    row = answer(assessed((40, A, A), (30, B, B), (30, C, C)), purebred=0.875, risk=0.45)
    assert (row["purebred_verdict"], row["purebred_probability"]) == ("uncertain", 0.4)


@pytest.mark.parametrize(("mate", "kind"), [(A, "F1"), (STRANGER, "purebred")])
def test_unknown_ancestry_fails_and_keeps_its_class(mate, kind):
    row = answer(assessed((100, STRANGER, mate), reason="unknown_population"), purebred=0.875)
    assert (row["purebred_verdict"], row["hybrid_class"]) == ("fail", kind)


def test_a_flag_voids_the_verdicts_of_draws_that_allow_for_no_unknown_ancestor():
    found = assessed((100, A, A), reason="unknown_population", assignment=[1, 0, 0, 0])
    row = answer(replace(found, unexplained_share=None), [1.0, 0, 0], purebred=0.875)
    assert row["purebred_verdict"] == row["declared_verdict"] == "uncertain"
    assert row["assigned"] == "none"


def test_poor_calls_void_every_verdict():
    found = assessed((100, A, C), reason="poor_calls", assignment=[1, 0, 0, 0])
    row = answer(found, [0.5, 0, 0.5], purebred=0.875, groups=GROUPS)
    assert set(row.filter(like="verdict")) == {"uncertain"}
    assert row.filter(regex="probability|class|assigned").isna().all()


@pytest.mark.parametrize(
    ("declared", "mate", "verdict"),
    [
        ([0.5, 0.5, 0], B, "consistent"),
        ([0.5, 0.5, 0], 0.8 * B + 0.2 * A, "consistent"),
        ([0.5, 0.5, 0], 0.6 * B + 0.4 * A, "inconsistent"),
        ([0.5, 0.5, 0], 0.92 * B + 0.08 * C, "consistent"),
        ([0.5, 0.5, 0], 0.88 * B + 0.12 * C, "inconsistent"),
        ([0.5, 0.5, 0], 0.88 * B + 0.12 * STRANGER, "inconsistent"),
        ([0.5, 0, 0.5], B, "inconsistent"),
    ],
)
def test_a_declared_share_may_scatter_but_others_must_be_tolerable(declared, mate, verdict):
    assert answer(assessed((100, A, mate)), declared)["declared_verdict"] == verdict


@pytest.mark.parametrize(
    ("assignment", "population", "group"),
    [
        ([0.3, 0.3, 0.4, 0.0], ("c", 0.4), ("North", 0.6)),
        ([0.1, 0.3, 0.15, 0.45], ("b", 0.3), ("North", 0.4)),
        ([0.45, 0.0, 0.0, 0.55], ("none", 0.55), ("none", 0.55)),
    ],
)
def test_the_assignment_is_none_only_if_that_is_likelier_than_not(assignment, population, group):
    row = answer(assessed((100, A, A), assignment=assignment), groups=GROUPS)
    assert (row["assigned"], row["assigned_probability"]) == population
    assert (row["assigned_group"], row["assigned_group_probability"]) == group


def test_a_cross_within_a_group_is_purebred_of_that_group():
    row = answer(assessed((100, A, B)), purebred=0.875, groups=GROUPS)
    assert (row["purebred_verdict"], row["hybrid_class"]) == ("fail", "F1")
    assert (row["group_purebred_verdict"], row["group_hybrid_class"]) == ("pass", "purebred")
    assert row["purebred_group"] == "North"


def test_a_backcross_has_its_direction_among_the_groups():
    found = assessed((70, A, (B + C) / 2), (20, C, (B + C) / 2), (10, A, C))
    row = answer(found, groups=GROUPS)
    assert (row["hybrid_class"], row["hybrid_class_probability"]) == ("complex", 0.7)
    assert (row["backcross_to"], row["backcross_to_probability"]) == ("c", 0.2)
    assert (row["group_class:backcross"], row["group_class:F1"]) == (0.9, 0.1)
    assert (row["group_backcross_to"], row["group_backcross_to_probability"]) == ("North", 0.7)
