"""The examples on every page run, and print what the page says.

A `pycon` block is a doctest. In a `console` block each `$` line is run; its output is compared if
any is shown, with `...` for any text. It must succeed, unless the page shows `FAIL` or `error:`.
A block that starts with `# name.py` is saved as that file.
"""

import doctest
import re
import shutil
import tomllib

import pytest

import treehood
from tests.docs.catalogue import catalogue
from tests.environment import ROOT
from treehood_lab import datasets

FOLDERS = ["docs", "docs/plugins", "docs/reference"]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *(p for folder in FOLDERS for p in sorted(ROOT.glob(f"{folder}/*.md"))),
]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def name_page(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


every_page = pytest.mark.parametrize("page", PAGES, ids=name_page)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=name_page)
def test_the_examples(page, environment, monkeypatch, own_registry, request):
    monkeypatch.chdir(environment.cwd)
    if page.name == "decisions.md":  # its table is not bundled
        shutil.copy(request.getfixturevalue("shared") / "data/uci/credit-g.csv", environment.cwd)
    names, checker = {}, doctest.OutputChecker()
    for language, text in blocks(page):
        if file := re.match(r"# (\S+\.(?:py|toml))\n", text):
            (environment.cwd / file[1]).parent.mkdir(exist_ok=True)
            (environment.cwd / file[1]).write_text(text, "utf-8")
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
        elif language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                printed = environment.run(f"set -o pipefail; {line}", status=None)
                fails = re.search(r"^ *(FAIL |error:)", shown, re.M)
                cut_off = (141,) if "| head" in line else ()
                assert environment.status in ((1, 2) if fails else (0, *cut_off)), line
                assert checker.check_output(shown or "...", printed, FLAGS), line


@every_page
def test_the_links(page):
    for target in re.findall(r"\]\((?!https://)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()


def test_the_catalogue_is_that_of_the_registry():
    written = (ROOT / "docs" / "catalogue.md").read_text("utf-8")
    assert written == catalogue(), "Run: python -m tests.docs.catalogue"


def test_every_page_is_in_the_sites_navigation():
    navigation = str(tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"])
    names = [page.relative_to(ROOT).as_posix() for page in PAGES]
    assert [name for name in names if repr(name) not in navigation] == [], "See zensical.toml."


def test_ci_runs_the_readmes_test_command():
    (line,) = re.findall(r"^python3 .*pytest.*", PAGES[0].read_text("utf-8"), re.M)
    assert line in (ROOT / ".ci" / "run").read_text()


def test_the_readmes_picture_is_what_its_commands_draw():
    X, y = datasets.load("penguins").split_target()
    drawn = treehood.learner("tuned_tree", max_leaves=5).fit(X, y).export("svg")
    assert (ROOT / "docs" / "images" / "penguins.svg").read_text("utf-8").strip() == drawn.strip()
