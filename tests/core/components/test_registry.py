import inspect
import pickle
import re
import sys
from contextlib import suppress
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treehood
from treehood import PluginError, SettingError, TreeClassifier, TreehoodWarning, hookspecs, specs

pytestmark = pytest.mark.usefixtures("own_registry")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Make a module the plugin of an installed package called `outside`."""

    def install(source, entry="outside"):
        (tmp_path / "outside.py").write_text(f"import sys, treehood\n{source}")
        (info := tmp_path / "outside-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: outside\nVersion: 1")
        (info / "entry_points.txt").write_text(f"[treehood]\n{entry} = outside")
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    sys.modules.pop("outside", None)


@pytest.mark.parametrize(
    "text", ["minkowski(3)", " minkowski( p = 3 ) ", "treehood/minkowski(p=3,)"]
)
def test_ways_to_write_one_component(text):
    found = treehood.component("distance", text)
    assert found == treehood.component("distance", "minkowski").with_params(p=3)
    assert pickle.loads(pickle.dumps(found)).spec == "minkowski(p=3)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ginni", "Did you mean 'gini'"),
        ("euclidean", "name of a distance"),
        ("gini(1)", "takes none"),
        ("gini(q=1)", "no parameter 'q'"),
        ("gini(", "brackets"),
        ("gini()()", "one pair of brackets"),
        ("gini(open('made', 'w'))", "Cannot read"),
        ("gini(" + "[" * 50_000, "Cannot read"),
        ("gini(" + "1," * 200_000 + ")", "longer than"),
        ("absent/gini", "Install the package"),
        (lambda p: p, "@treehood.impurity.*@treehood.criterion"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_name_is_explained(text, message):
    with pytest.raises(SettingError, match=message):
        TreeClassifier(text).fit([[0], [1]], [0, 1])


PIECES = [
    *"()[]{},=:'\"-+*./\\# \n\0é",
    "p",
    "1",
    "1e999",
    "inf",
    "None",
    "lambda",
    "9" * 5000,
    "f'{",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), st.booleans())
def test_any_string_is_read_or_refused(text, in_brackets):
    with suppress(SettingError):
        spec = specs.parse_name(f"name({text})" if in_brackets else text)
        assert spec.name.replace("_", "a").isalnum()


@given(st.recursive(st.floats(allow_nan=False) | st.integers() | st.text() | st.none(), st.lists))
def test_a_parameter_comes_back_from_its_string(value):
    component = treehood.component("distance", "minkowski").with_params(weights=value)
    assert specs.parse_name(component.spec).kwargs == {"weights": value}


def test_what_the_user_registers_wins_and_the_built_in_stays_in_reach():
    def gini(power):
        return treehood.impurity(name="gini")(lambda p: 1 - (p**power).sum(axis=-1))

    for power in 3, 4:
        with pytest.warns(TreehoodWarning, match='"treehood/gini"'):
            treehood.register(gini(power))
        assert treehood.component("criterion", "gini")(np.full(2, 0.5)) == 1 - 2 / 2**power
    assert treehood.component("criterion", "treehood/gini")(np.full(2, 0.5)) == 0.5


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("@treehood.hookimpl\ndef treehood_criterias(): return []", "misspelt.*treehood_criteria"),
        ("def treehood_criteria(): return []", "Put @treehood.hookimpl"),
        ("@treehood.hookimpl\ndef treehood_votes(): return [len]", "no treehood decorator"),
        ("@treehood.impurity\ndef f(p): return 0", "with brackets"),
        ("@treehood.impurity()\ndef f(p, q): return 0", "argument q that nothing supplies"),
        ("\nraise SystemExit", "line 3: it calls sys.exit"),
    ],
)
def test_a_mistake_in_a_file_is_named(source, message, tmp_path):
    (tmp_path / "mine.py").write_text(f"import treehood\n{source}")
    with pytest.raises(PluginError, match=message):
        treehood.components_in(tmp_path / "mine.py")


@pytest.mark.parametrize("record", treehood.KINDS.values())
def test_each_kind_states_its_facts(record):
    assert record in get_args(getattr(hookspecs, record.hook).__annotations__["return"])
    assert all([record.noun, record.plural, isinstance(record.settings, tuple)])
    for name in re.findall(r"@treehood\.(\w+)", record.decorators):
        assert callable(getattr(treehood, name))


def test_a_component_for_one_task_is_refused_in_the_other():
    rule = treehood.stopping_rule(name="shy", task="regression")(lambda node: node.depth > 0)
    treehood.TreeRegressor(stopping=rule).fit([[0], [1]], [0.5, 1.5])
    with pytest.raises(SettingError, match="is for regression, but this is classification"):
        TreeClassifier(stopping=rule).fit([[0], [1]], [0, 1])


class Offering(treehood.Vote):
    offered = ("column",)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda neighbors, column: column, "the input"),
        (lambda neighbors, column=None: column, "the input"),
        (lambda neighbors, *, column=0: column, 0),
        (lambda neighbors, column=3: column, 3),
        (lambda column: column, "the neighbours"),
    ],
)
def test_a_new_input_never_takes_over_a_published_argument(function, expected):
    vote = Offering(function=function, name="mine")
    assert vote.apply(neighbors="the neighbours", column="the input") == expected
    assert ("column" in vote.inputs) == (expected == "the input")


@pytest.mark.parametrize(
    "hook",
    [
        "@treehood.hookimpl(optionalhook=True)\ndef treehood_of_the_future(): raise KeyError",
        "@treehood.hookimpl\ndef treehood_votes(): return None",
        "@treehood.hookimpl(wrapper=True)\ndef treehood_votes(): return (yield)",
    ],
)
@pytest.mark.parametrize("criteria", [[], ["mine"]])
def test_a_hook_may_be_optional_or_offer_nothing(hook, criteria, install):
    source = "mine = treehood.impurity(name='mine')(lambda p: 1 - p.max(axis=-1))\n"
    source += "@treehood.hookimpl(specname='treehood_criteria')\ndef treehood_mine(): yield mine\n"
    install(source * len(criteria) + hook)
    assert treehood.plugin_problems() == []
    assert [c.name for c in treehood.plugins() if c.provider == "outside"] == criteria


@pytest.mark.parametrize(
    "source", ["sys.exit(0)", "@treehood.hookimpl\ndef treehood_votes(): sys.exit(0)"]
)
def test_a_package_that_exits_is_broken_and_stops_no_other(source, install):
    install(source)
    [problem] = treehood.plugin_problems()
    assert problem.provider == "outside"
    assert "it calls sys.exit(0)" in problem.message
    assert treehood.component("criterion", "gini").name == "gini"


MINE = """
mine = treehood.vote(name="mine")(lambda neighbors: neighbors.distances * 0 + 1)
@treehood.hookimpl
def treehood_votes(): return [mine]
"""


@pytest.mark.parametrize(
    ("entry", "waits"),
    [("outside.treehood_votes", True), ("outside", False), ("treehood_pruners", False)],
)
def test_a_package_whose_entry_point_lists_its_hooks_waits_for_their_kinds(entry, waits, install):
    install(MINE, entry)
    treehood.component("criterion", "gini")
    assert ("outside" not in sys.modules) == waits
    assert treehood.component("vote", "mine").provider == "outside"


@pytest.mark.parametrize(
    "name",
    [
        *["criterion", "stopping_rule", "pruner", "distance", "vote", "tie_breaker", "index"],
        *["split_shape", "leaf", "constraint", "gap_rule", "exporter", "reader", "recipe"],
    ],
)
def test_a_decorators_help_describes_each_keyword(name):
    decorator = getattr(treehood, name)
    keywords = list(inspect.signature(decorator).parameters)[1:]
    assert [word for word in keywords if f"\n{word} : " not in decorator.__doc__] == []


def test_a_decorators_help_is_that_of_its_record():
    assert treehood.distance.__doc__.startswith(treehood.Distance.__doc__.splitlines()[0])
    assert "\nmetric" in treehood.distance.__doc__
    keywords = inspect.signature(treehood.distance).parameters
    assert list(keywords)[:5] == ["_", "name", "aliases", "task", "metric"]
    with pytest.raises(TypeError, match="metrik"):
        treehood.distance(metrik=True)(lambda u, v: 0)


def leave(*inputs):
    sys.exit(0)


def gini(p):
    return 1 - (p**2).sum(axis=-1)


@pytest.mark.parametrize(
    "build",
    [
        lambda: TreeClassifier(treehood.impurity()(leave)),
        lambda: TreeClassifier(treehood.impurity(name="leave", symmetric=leave)(gini)),
        lambda: TreeClassifier(treehood.impurity(name="leave", choose=leave)(gini)),
        lambda: TreeClassifier(treehood.impurity(name="leave", leaf_value=leave)(gini)),
        lambda: TreeClassifier(stopping=treehood.stopping_rule()(leave)),
        lambda: TreeClassifier(pruning=treehood.pruner()(leave)),
        lambda: TreeClassifier(split_ties=treehood.tie_breaker()(leave)),
        lambda: TreeClassifier(numeric_split=treehood.split_shape()(leave)),
        lambda: TreeClassifier(gaps=treehood.gap_rule()(leave)),
        lambda: TreeClassifier(leaf=treehood.leaf()(leave)),
        lambda: TreeClassifier(constraints=treehood.constraint()(leave)),
        lambda: treehood.KNNClassifier(2, index=treehood.index()(leave)),
        lambda: treehood.KNNClassifier(2, distance=leave),
        lambda: treehood.KNNClassifier(2, vote=treehood.vote()(leave)),
        lambda: treehood.learner(treehood.recipe()(leave)),
    ],
)
def test_a_plugin_that_exits_when_called_is_named(build):
    X = [[0, 0], [1, 1], [2, 2], [3, 3]]
    with pytest.raises(PluginError, match=r"'leave' failed at .*line \d+: it calls sys.exit\(0\)"):
        build().fit(X, [0, 0, 1, 1]).predict(X)


def test_a_model_that_exits_in_fit_is_named():
    class Leaving(treehood.Model):
        def fit(self, X, y):
            leave()

    with pytest.raises(PluginError, match=r"Leaving.fit failed: it calls sys.exit\(0\)"):
        Leaving().fit([[0], [1]], [0, 1])


def test_a_trees_tie_breaker_may_name_the_columns():
    @treehood.tie_breaker()
    def categories_first(tie, columns):
        return tie.tied * [column.kind == "category" for column in columns]

    X, y = {"a": [0, 1], "b": ["p", "q"]}, [0, 1]
    assert TreeClassifier(split_ties=categories_first).fit(X, y).tree_.node(0).column == "b"
    with pytest.raises(SettingError, match="does not apply to labels in kNN"):
        treehood.KNNClassifier(2, label_ties=categories_first).fit([[0], [1]], y).predict([[0]])


def test_arguments_can_be_read_as_text():
    spec = treehood.parse_name("knn(k=3, distance=my-pack/near(p=3), scale=range)", str)
    assert spec.kwargs == {"k": "3", "distance": "my-pack/near(p=3)", "scale": "range"}
