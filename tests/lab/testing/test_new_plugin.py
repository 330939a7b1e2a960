"""What `new-plugin` writes and refuses. tests/install installs each kind."""

import tomllib

import pytest

import treehood
from tests.environment import ROOT
from treehood_lab import cli, new_plugin


def test_names_follow_from_the_one_given(tmp_path):
    home = new_plugin("Far-apart", "tie-breaker", folder=tmp_path)
    project = tomllib.loads((home / "pyproject.toml").read_text())["project"]
    assert project["name"] == "treehood-far-apart"
    assert project["entry-points"] == {"treehood": {"Far_apart": "treehood_far_apart"}}
    (component,) = treehood.components_in(home / "src/treehood_far_apart/__init__.py")
    assert (component.kind, component.name) == ("tie_breaker", "Far_apart")
    assert list(tmp_path.iterdir()) == [home]


def test_no_package_of_ours_can_be_shadowed(tmp_path):
    packages = [path.parent.name for path in ROOT.glob("plugins/*/treehood_*/__init__.py")]
    assert len(packages) > 10
    for package in *packages, "treehood_lab":
        for name in package, package.removeprefix("treehood_").title():
            with pytest.raises(treehood.SettingError, match="a module of treehood"):
                new_plugin(name, folder=tmp_path)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["../up"], "letters and digits"),
        (['a"b'], "letters and digits"),
        (["lambda"], "Try my_lambda"),
        (["np"], "Try my_np"),
        (["treehood-3d"], "Try my_3d"),
        (["entropy"], "a built-in has that name"),
        (["criteria"], "a module of treehood"),
        (["taken"], "is there already"),
        (["mine", "--kind", "metric"], "Known: criterion"),
        (["mine", "--folder", "absent"], "no folder absent"),
    ],
)
def test_a_refusal_writes_nothing(args, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").mkdir()
    assert cli.run(["new-plugin", *args]) == 1
    assert message in capsys.readouterr().err
    assert list(tmp_path.rglob("*")) == [tmp_path / "taken"]
