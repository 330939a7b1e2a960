"""Every result gives text, Markdown, rows and files in the same way."""

import csv
import json

import pytest

import treehood
import treehood_lab as lab

RESULTS = {
    "fit": lambda: lab.fit("playtennis"),
    "inspect": lambda: lab.inspect("playtennis"),
    "explain": lambda: lab.explain(lab.fit("playtennis").model, "playtennis", rows=[1, 2]),
    "plugins": lambda: lab.plugins("vote"),
    "check": lambda: lab.check("vote:rank"),
    "evaluate": lambda: lab.evaluate("playtennis", folds=2),
    "curve": lambda: lab.curve("playtennis", vary="max_depth=0,1", folds=2),
    "compare": lambda: lab.compare("playtennis", ["id3", "majority", "nothing"], folds=2),
    "tune": lambda: lab.tune("playtennis", vary="max_depth=0,1", folds=2),
}


@pytest.mark.parametrize("command", RESULTS)
def test_a_result_is_written_in_each_format(command, tmp_path):
    result, written = RESULTS[command](), {}
    for format in "txt", "md", "csv", "json":
        result.write(path := tmp_path / f"result.{format}")
        written[format] = path.read_text("utf-8")
    assert written["txt"] == f"{result}\n"
    assert written["md"] == result._repr_markdown_() + "\n" != written["txt"]
    rows = list(csv.DictReader(written["csv"].splitlines(keepends=True)))
    assert [list(row) for row in rows] == [list(row) for row in result.rows()] != []
    assert len(json.loads(written["json"])) == len(result.to_dict())


def test_what_cannot_be_written_is_refused_and_leaves_no_file(tmp_path):
    steps = lab.trace("playtennis")
    for name, words in ("steps.csv", "has no table"), ("steps.doc", "Cannot tell the format"):
        with pytest.raises(treehood.SettingError, match=words):
            steps.write(tmp_path / name)
    assert not list(tmp_path.iterdir())
