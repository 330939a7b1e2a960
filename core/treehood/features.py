"""The built-in features that the core's names stand for: reading, saving, showing and speed.

The core imports none of them. pyproject.toml lists them as entry points, and each is loaded when it
is first used. The imports below are only for type checkers, and for whoever wants to find one.
"""
# ruff: noqa: F401

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import treehood_cautions as cautions
    from treehood_audits import probes
    from treehood_audits.audit import Audit
    from treehood_compiled import accelerator
    from treehood_compiled.binned import fitting as binning
    from treehood_compiled.indexes.choosing import Indexing
    from treehood_compiled.rows.own_scans import scan_nodes
    from treehood_describing import text as tree_text
    from treehood_describing.ballots import Ballot, write_ballots
    from treehood_describing.decisions import DecisionLog
    from treehood_describing.neighbors import describe_neighbors
    from treehood_describing.nodes import TreeNode
    from treehood_describing.pruning import report_steps
    from treehood_distances.scaling import learn_scaling
    from treehood_distributed.fitting import bin_partitions
    from treehood_distributed.predicting import map_answers
    from treehood_drawing import svg
    from treehood_lab.inputs.plugin_files import run_file
    from treehood_learners import scikit_learn
    from treehood_pruning import folds
    from treehood_readers import containers, targets, values, vectors
    from treehood_readers.texts import Respelling
    from treehood_saving import model_file as model_files
    from treehood_saving import neighbors as saved_rows
    from treehood_saving import old_pickles
    from treehood_saving import schemas as saved_columns
    from treehood_saving import trees as saved_trees
    from treehood_saving.saved import Saved
    from treehood_shapley import values as shapley
    from treehood_weighting import weights as weighting
    from treehood_weighting.costs import cost_matrix
else:

    @cache
    def _list_entries():
        from importlib.metadata import distribution

        found = distribution("treehood").entry_points.select(group="treehood.features")
        return {entry.name: entry for entry in found}

    def __getattr__(name):
        if name.startswith("_") or name not in _list_entries():
            raise AttributeError(f"treehood has no feature {name!r}. Install it again.")
        globals()[name] = _list_entries()[name].load()
        return globals()[name]
