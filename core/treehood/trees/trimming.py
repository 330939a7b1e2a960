"""Leaving out of a model file the categories that its trees never ask about.

They can be names or addresses, and a file is meant to be handed to others.
"""

from collections.abc import Sequence
from copy import deepcopy

import attrs
import numpy as np

from treehood import forms
from treehood.arrays import Bools, Ints
from treehood.forms import SplitForms
from treehood.tables import Column, Schema
from treehood.tables.column import UNSEEN
from treehood.trees.tree import Tree

FEW_CATEGORIES = 20
"""A tested column with no more values than this keeps them all, to show and to check new rows."""


def trim_categories(trees: Sequence[Tree]) -> list[Tree]:
    """Trees that give the same answers, with a schema that lists only the categories they test.

    A category that no split names goes wherever an unseen one goes, so it need not be known.
    """
    schema = trees[0].schema
    if not schema.is_category.any() or trees[0].row_leaf:  # such a leaf may read any category
        return list(trees)
    splits = [deepcopy(tree.splits) for tree in trees]
    tests = [*splits, *(one.gaps.stand_ins for one in splits if one.gaps is not None)]

    # The categories of all columns are numbered end to end, so that one pass serves them all.
    sizes = [len(column.categories) for column in schema.columns]
    first = np.cumsum([0, *sizes])
    is_kept = np.zeros(first[-1], bool)
    for one in tests:
        is_key, is_single = _find_codes(one)
        is_kept[first[one.column[one.key_owner[is_key]]] + one.keys[is_key]] = True
        is_kept[first[one.column[is_single]] + one.high[is_single].astype(np.int64)] = True

    columns = list(schema.columns)
    new_code = np.zeros(first[-1], np.int64)
    for place in schema.is_category.nonzero()[0]:
        own = slice(first[place], first[place + 1])
        kept = _complete(columns[place], is_kept[own])
        columns[place] = _keep_categories(columns[place], kept)
        new_code[own] = kept.cumsum() - 1

    for one in tests:
        _renumber(one, first, new_code)
    trimmed = Schema(tuple(columns), schema.named)
    pairs = zip(trees, splits, strict=True)
    return [attrs.evolve(tree, schema=trimmed, splits=one) for tree, one in pairs]


def _find_codes(splits: SplitForms) -> tuple[Bools, Bools]:
    """Which keys are categories' codes, and which splits have one as their `high`."""
    lists_categories = np.isin(splits.shape, (forms.MULTIWAY, forms.SUBSET, forms.REST))
    return lists_categories[splits.key_owner], splits.shape == forms.ONE_VS_REST


def _renumber(splits: SplitForms, first: Ints, new_code: Ints) -> None:
    is_key, is_single = _find_codes(splits)
    old_keys = first[splits.column[splits.key_owner[is_key]]] + splits.keys[is_key]
    old_singles = first[splits.column[is_single]] + splits.high[is_single].astype(np.int64)
    splits.keys[is_key] = new_code[old_keys]
    splits.high[is_single] = new_code[old_singles]


def _complete(column: Column, is_tested: Bools) -> Bools:
    """Those categories, and any other that would be taken for a spelling of one of them."""
    if is_tested.any() and len(is_tested) <= FEW_CATEGORIES:
        return np.ones_like(is_tested)
    codes = _keep_categories(column, is_tested).codes_of(column.categories)
    is_kept: Bools = np.array(codes, np.int64) != UNSEEN
    return is_kept


def _keep_categories(column: Column, is_kept: Bools) -> Column:
    kept = tuple(column.categories[code] for code in is_kept.nonzero()[0])
    return attrs.evolve(column, categories=kept, trimmed=column.trimmed or not is_kept.all())
