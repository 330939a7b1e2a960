"""A name stands for one class in the whole source, so that a search for it finds one thing."""

import ast
from collections import defaultdict

from tests.environment import ROOT


def test_no_class_name_is_used_twice():
    homes = defaultdict(list)
    for folder in "core", "plugins", "lab":
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ClassDef):
                    homes[node.name].append(str(path.relative_to(ROOT)))
    assert "Tree" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
