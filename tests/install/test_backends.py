"""A separate package's backend and exporter, installed with pip."""

import re

import pytest

PACKAGE = """
import os
import numpy as np
import treehood
from treehood.trees.rows import Rows

levels = []

class NotedRows(Rows):
    def select(self, items, node, n_nodes):
        return NotedRows(self.sample, self.row[items], node, n_nodes)

    def partition(self, splits):
        levels.append(self.n_nodes)
        return super().partition(splits)

def store_rows(sample, rules, n_trees, bins, threads):
    fault = os.environ.get("FAULT")
    if fault:
        return sample.absent if fault == "raises" else sample
    if bins is not None:
        return None
    return NotedRows(sample, sample.rows, np.zeros(len(sample.rows), np.int64), 1)

@treehood.exporter(suffixes=[".count"])
def leaf_count(model, *, prefix=""):
    return f"{prefix}{model.n_leaves_}"

@treehood.hookimpl
def treehood_backends():
    return [treehood.Backend(name="noted", store_rows=store_rows)]

@treehood.hookimpl
def treehood_exporters():
    return [leaf_count]
"""

USE = """
import sys, treehood
X, y = [[1], [2], [3], [4]], list("abbc")
model = treehood.TreeClassifier().fit(X, y)
binned = treehood.TreeClassifier(bins=4).fit(X, y)  # which the package declines
print(sys.modules["extras"].levels, str(model) == str(binned), model.export("leaf_count('n=')"))
"""


@pytest.mark.slow
def test_a_package_adds_a_backend_and_an_exporter(environment):
    environment.install(environment.package("extras", PACKAGE))
    assert environment.python(USE) == "[1, 1] True n=3\n"
    environment.run("treehood fit iris --max-depth 1 -o tree.json")
    environment.run("treehood show tree.json -o tree.count")
    assert (environment.cwd / "tree.count").read_text().strip() == "2"

    def fail(fault):
        return " ".join(environment.run(f"FAULT={fault} treehood fit iris", status=1).split())

    assert re.search(r"'noted' \(from extras\) failed in store_rows: .*'absent'", fail("raises"))
    assert "'noted' (from extras) returned a Sample from store_rows" in fail("returns")


@pytest.mark.slow
def test_a_backend_that_cannot_load_is_listed_and_stops_no_fit(environment):
    source = "import treehood\n@treehood.hookimpl\ndef treehood_backends(): return ['fast']"
    environment.install(environment.package("faulty", source))
    assert "Training error" in environment.run("treehood fit iris")
    problems = " ".join(environment.run("treehood plugins").partition("Broken")[2].split())
    assert re.search(r"faulty \(from faulty\).* must return a list of treehood.Backend", problems)
