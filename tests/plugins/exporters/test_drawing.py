import subprocess
import sys
from xml.etree import ElementTree

import treehood

SVG = "{http://www.w3.org/2000/svg}"


def words_in(drawing):
    return [text.text for text in ElementTree.fromstring(drawing).iter(f"{SVG}text")]


def test_it_is_imported_only_to_draw():
    program = """
import sys, treehood
tree = treehood.TreeClassifier().fit([[0], [1]], [0, 1]).tree_
assert "treehood_exporters.drawing.svg" not in sys.modules
assert tree.svg().startswith("<svg") and "treehood_exporters.drawing.svg" in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_notebook_gets_the_drawing_with_the_users_text_as_text():
    model = treehood.TreeClassifier().fit({"<b>": [1, 2, 9]}, ["a&b", "a&b", "c"])
    words = words_in(model._repr_mimebundle_()["image/svg+xml"])
    assert {"<b>", "≤ 5.5", "a&b", "2 rows", "1 row"} <= set(words)


def test_a_large_tree_is_folded():
    tree = treehood.TreeRegressor().fit([[x] for x in range(32)], range(32)).tree_
    words = words_in(tree.svg(max_leaves=4))
    assert words.count("8 leaves") == 4
    assert "Folded: the whole has 32 leaves." in words
