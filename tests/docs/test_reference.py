"""Every public name is in the site's reference."""

import inspect
import pkgutil
import re

import treehood
import treehood_lab
from tests.environment import ROOT
from treehood_lab import datasets, studies, testing, views


def list_public_names():
    """Each public object once, under its shortest name."""
    found = {}
    for module in treehood, treehood_lab, datasets, studies, testing, views:
        for name in module.__all__:
            value = getattr(module, name)
            if not inspect.ismodule(value):
                found.setdefault(id(value), f"{module.__name__}.{name}")
    return sorted(found.values())


def test_every_public_name_is_in_the_reference():
    pages = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/reference/*.md"))
    listed = re.findall(r"(?m)^::: (\S+)", pages)
    assert sorted(set(list_public_names()) - set(listed)) == [], "Add them to docs/reference."
    for name in listed:
        pkgutil.resolve_name(name)
