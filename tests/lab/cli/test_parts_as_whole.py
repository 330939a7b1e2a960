"""One table, written whole or in parts and read whole or in chunks, gives one model."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treehood
from tests.plugins.compiled.test_binned import assert_same_trees
from treehood_compiled.binned import quantiles
from treehood_lab.modelling import large

pytestmark = pytest.mark.filterwarnings("ignore:Did not learn")

N_ROWS = 150


def make_cells(rng):
    """Text whose meaning only the later rows settle, with a target that every column moves."""
    is_late = np.arange(N_ROWS) >= rng.integers(60, 120)
    number = rng.integers(1, 10, (6, N_ROWS))

    def write(early, late, values):
        return np.where(
            is_late, [late.format(n) for n in values], [early.format(n) for n in values]
        )

    is_sold = number[5] > 4
    signal = number[:5].sum(axis=0) + 5 * is_sold
    cells = {
        "receipt": [f"R{row}" for row in range(N_ROWS)],
        "price": write("{}.200", "{},5", number[0]),
        "code": write("{}", "A{}", number[1] % 3),
        "day": write("0{}/03/2021", "2{}/01/2021", number[2]),
        "note": write("", "word {}", number[3] % 2),
        "size": np.where(rng.random(N_ROWS) < 0.2, "", number[4].astype(str)),
        "sold": np.where(is_late, np.char.lower(is_sold.astype(str)), is_sold.astype(str)),
    }
    amounts = write("0", "{},25", signal)
    labels = write("{}", "class {}", signal // 15)
    return pd.DataFrame(cells | {"y": amounts if rng.random() < 0.5 else labels})


def write_parts(rng, cells):
    """The first part has the table's order of columns, and each other part has its own."""
    Path("parts").mkdir()
    ends = [0, *np.sort(rng.integers(1, N_ROWS, 4)), N_ROWS]
    for number, (start, stop) in enumerate(pairwise(ends)):
        columns = rng.permutation(cells.columns) if number else cells.columns
        cells[start:stop][columns].to_csv(f"parts/{number}.csv", sep=";", index=False)


@pytest.mark.parametrize("seed", range(8))
def test_whole_in_chunks_and_in_parts_it_is_one_model(seed, command, monkeypatch):
    rng = np.random.default_rng(seed)
    cells = make_cells(rng)
    cells.to_csv("whole.csv", sep=";", index=False)
    write_parts(rng, cells)
    monkeypatch.setattr(quantiles, "SAMPLE", 40)
    monkeypatch.setattr(large, "ROWS_AT_ONCE", int(rng.integers(7, 50)))

    def fit(source):
        status, printed, remarks = command(f"fit {source} --bins 8 --no-estimate -o model.json")
        assert status == 0, remarks
        return treehood.load("model.json"), "read in chunks" in printed

    whole, is_chunked = fit("whole.csv")
    assert not is_chunked
    assert whole.identifiers_ == ("receipt",)
    kinds = [column.kind for column in whole.schema_.columns[1:]]
    assert kinds == ["number", "category", "date", "category", "number", "category"]
    assert len(whole.schema_.columns[-1].categories) == 2

    monkeypatch.setattr(large, "LARGE_FILE", 0)
    for source in "whole.csv", "parts":
        model, is_chunked = fit(source)
        assert is_chunked
        assert type(model) is type(whole)
        assert model.schema_.to_json() == whole.schema_.to_json()
        assert_same_trees(model, whole)

    X, y = treehood.read_table("parts").split_target()
    assert str(type(whole)(bins=8).fit(X, y)) == str(whole)
