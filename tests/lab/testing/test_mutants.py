"""A seeded mutant of each formula. `python -m tests.benchmarks mutants` marks them all."""

import pytest

import treehood
from tests.benchmarks import mutants
from treehood_lab.testing.contract import prepare
from treehood_lab.testing.key import make_key
from treehood_lab.testing.kinds import subject_of

pytestmark = pytest.mark.slow

QUICK = [
    c
    for c in mutants.formulas()
    if subject_of(c.kind).is_direct or c.name in ("merge_leaves", "c45")
]
"""Of the kinds whose every question is a whole fit, most are left to the full run."""


@pytest.mark.parametrize("part", treehood.components_in(mutants.SOLUTION), ids=repr)
def test_every_mutant_of_the_example_solution_that_differs_is_caught(part):
    tally, missed = mutants.mark(part)
    assert missed == []
    assert tally["caught"] >= 2


@pytest.mark.parametrize("built_in", QUICK, ids=repr)
def test_mutants_of_a_built_in_that_differ_are_caught(built_in):
    assert mutants.mark(built_in, most=1)[1] == []


def test_a_mutant_that_slips_through_would_be_noticed(monkeypatch):
    monkeypatch.setattr(mutants, "is_caught", lambda make, key: False)
    assert mutants.mark(treehood.component("criterion", "gini"), most=2)[1]


@pytest.mark.parametrize(
    ("kind", "name", "slip"),
    [("pruner", "max_leaves", "budget + 1 -> budget - 1"), ("learner", "ctree", "7 -> 8")],
)
def test_a_slip_that_shows_only_in_a_larger_tree_is_caught(kind, name, slip):
    original, found = mutants.mutants(treehood.component(kind, name))
    key = make_key(prepare(original, None)[0])
    make = next(make for what, make in found if what.endswith(slip))
    assert mutants.is_caught(make, key)
