import math
import re

import numpy as np
import pytest

import treehood
import treehood_lab as lab
from treehood_lab.lessons.recording import recording

LINE = {"x": [1, 2, 3, 4], "y": list("abba")}
GAPPY = {"size": [1, 2, 3, 4, None, 6], "twin": [1, 2, 3, 4, 5, 6], "y": list("aaabbb")}


def told(*data, **settings):
    return " ".join(str(lab.trace(*data, **settings)).split())


def check_sums(markdown):
    """Work out every written sum, as a student would. Returns how many there were."""
    sums = re.findall(
        r"^- .*?[=:] ((?:[-(|\d]|sqrt)[^=:]*) = (\S+)$", markdown.replace("\\", ""), re.M
    )
    sums = [(written, value) for written, value in sums if "..." not in written]
    for written, value in sums:
        code = re.sub(r"\|(.*?)\|", r"abs(\1)", written).replace(" x ", " * ").replace("^", "**")
        found = eval(code, {"log2": math.log2, "sqrt": math.sqrt})
        assert found == pytest.approx(float(value), rel=2e-3, abs=1e-3), written
    return len(sums)


def mixed_table(seed, task):
    rng = np.random.default_rng(seed)
    a, b, c = rng.integers(0, 7, 30), rng.integers(0, 40, 30) / 10, rng.choice(list("pqrs"), 30)
    y = a + 3 * (c == "p") + rng.integers(0, 5, 30)
    columns = {
        name: [None if rng.random() < 0.15 else value for value in values.tolist()]
        for name, values in {"a": a, "b": b, "c": c}.items()
    }
    return columns | {"y": y + 0.5 if task == "regression" else np.array(list("uvw"))[y // 5 % 3]}


@treehood.split_shape(columns="number")
def thirds(values):
    n = values.x.shape[-1]
    return np.broadcast_to(np.arange(n) * 3 // n, values.x.shape)[..., None, :]


@treehood.split_shape(columns="number")
def whole_numbers(values):
    return treehood.Thresholds(np.broadcast_to(np.arange(7.0), (*values.x.shape[:-1], 7)))


@treehood.criterion()
def cheap_gain(counts, column, node):
    return treehood.component("criterion", "entropy").score(counts) / (1 + column + node.depth)


@treehood.impurity()
def in_a_loop(p):
    return 1 - sum(float(share) ** 3 for share in p)


@treehood.constraint()
def once_each(node):
    return ~node.used


@treehood.gap_rule()
def stay():
    return 0


CLASSIFIERS = [
    {},
    {"criterion": "gini", "min_samples_leaf": 3},
    {"criterion": "error", "categorical_split": "one_vs_rest"},
    {"criterion": "gain_ratio", "categorical_split": "subset"},
    {"criterion": "gain_ratio", "gaps": "fractional"},
    {"criterion": "c45_gain_ratio"},
    {"criterion": "c45_gain_ratio", "gaps": "fractional", "min_samples_leaf": 2},
    {"criterion": "chi_square", "gaps": "fractional"},
    {"criterion": "marshall", "gaps": "fractional"},
    {"criterion": cheap_gain},
    {"criterion": in_a_loop},
    {"gaps": "surrogates", "class_weight": "balanced"},
    {"gaps": stay, "pruning": "reduced_error"},
    {"numeric_split": "range"},
    {"numeric_split": "oblique"},
    {"numeric_split": thirds, "stopping": "min_samples_leaf(2, every=True)"},
    {"numeric_split": whole_numbers, "gaps": "fractional"},
    {"constraints": once_each, "leaf": "laplace"},
]
REGRESSORS = [
    {},
    {"gaps": "fractional", "leaf": "linear"},
    {"gaps": "fractional", "leaf": "quantiles([0.1, 0.9])"},
    {"criterion": "absolute_error", "gaps": "surrogates"},
    {"criterion": "poisson", "categorical_split": "subset"},
    {"constraints": "monotone({'a': -1, 'b': 1})"},
    {"constraints": "monotone({'b': 1})", "numeric_split": "range", "gaps": "fractional"},
]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*cannot take a batch")
@pytest.mark.parametrize(
    ("task", "settings"),
    [("classification", one) for one in CLASSIFIERS] + [("regression", one) for one in REGRESSORS],
)
def test_every_sum_is_true_and_the_cuts_agree_with_the_engine(task, settings):
    for seed in range(2):
        table = mixed_table(seed, task)
        queries = [[None, None, None], [2, None, "p"]]
        steps = lab.trace(table, task=task, max_depth=3, all_cuts=True, queries=queries, **settings)
        markdown = steps.to_markdown()
        assert "not shown" not in markdown
        has_formula = settings.get("criterion") not in ("poisson", "absolute_error", cheap_gain)
        assert check_sums(markdown) >= 3 * has_formula
        answers = re.findall(r"Answer: (.*)\.$", markdown, re.M)
        for said, given in zip(answers, steps.model.predict(queries), strict=True):
            if task == "classification":
                assert said == given
            else:
                numbers = [float(part.split(": ")[-1]) for part in said.split(", ")]
                assert numbers == pytest.approx(np.ravel(given), rel=1e-5)


@pytest.mark.parametrize("learner", ["j48", "rpart", "ctree", "chaid", "m5"])
def test_the_trees_of_other_programs_are_traced(learner):
    task = "regression" if learner == "m5" else "classification"
    table = {name: list(values) * 4 for name, values in mixed_table(0, task).items()}
    markdown = lab.trace(table, learner, task=task, all_cuts=True, max_depth=2).to_markdown()
    assert "Split on" in markdown
    assert "not shown" not in markdown
    check_sums(markdown)


def test_sums_are_written_out():
    out = told("playtennis")
    assert "entropy = -5/14 x log2(5/14) - 9/14 x log2(9/14) = 0.9403" in out
    assert "outlook: after = 4/14 x 0.0000 + 5/14 x 0.9710 + 5/14 x 0.9710 = 0.6935" in out
    assert "outlook: gain = 0.9403 - 0.6935 = 0.2467" in out


@pytest.mark.parametrize("how", [{"criterion": "gain_ratio"}, {"learner": "c45"}])
def test_gain_ratio_shows_its_two_parts(how):
    out = told("playtennis", **how)
    assert "gain split info ratio * outlook = overcast no: 0, yes: 4" in out
    assert "0.6935 0.2467 1.5774 0.1564" in out
    assert "outlook: ratio = 0.2467 / 1.5774 = 0.1564" in out


def test_c45_shows_the_average_gain_and_what_a_number_pays():
    assert "(0.2467 + 0.0292 + 0.1518 + 0.0481) / 4 = 0.1190" in told("playtennis", "c45")
    out = told({"x": [1, 2, 3, 4], "y": list("aabb")}, criterion="c45_gain_ratio")
    assert "x: gain after paying = 1.0000 - log2(3)/4 = 0.6038" in out


def test_all_cuts_lists_every_threshold():
    out = told(LINE, all_cuts=True, max_depth=1)
    assert "x <= 1.5 a: 1, b: 0 | a: 1, b: 2 0.0000 | 0.9183 0.6887 0.3113 best" in out
    assert "x <= 2.5 a: 1, b: 1 | a: 1, b: 1 1.0000 | 1.0000 1.0000 0.0000" in out
    assert "x <= 3.5 a: 1, b: 2 | a: 1, b: 0 0.9183 | 0.0000 0.6887 0.3113 tied" in out
    assert "2.5" not in told(LINE, max_depth=1)
    assert told(LINE, all_cuts=True, min_samples_leaf=2).count(" too small") == 2


def test_cuts_are_logged_only_for_a_listener_and_change_no_tree(monkeypatch):
    table = mixed_table(0, "classification")
    y = table.pop(list(table)[-1])
    model = treehood.TreeClassifier(categorical_split="subset")
    with recording(with_cuts=True) as record:
        heard = str(model.fit(table, y))
    assert record.cuts
    monkeypatch.setattr("treehood.trees.column_search.CutLog", None)
    with treehood.listen(treehood.NodeDecision, id):
        assert str(model.fit(table, y)) == heard


def test_a_tie_between_cuts_is_mentioned_unasked():
    assert "Tie among the cuts x <= 1.5; x <= 3.5: the lowest stands for x." in told(LINE)
    colours = {"c": list("rrggbb"), "y": list("aabbab")}
    assert "Tie among the cuts c = g; c = r" in told(colours, categorical_split="one_vs_rest")
    assert "Tie" not in told({"x": [1, 2, 3, 4], "y": list("aabb")})


def test_cuts_that_cannot_be_listed_are_refused_by_name():
    out = told(LINE, criterion="random", all_cuts=True)
    assert "are not shown: the criterion random draws at random" in out
    assert "Every cut" not in out
    assert "are not shown: bins=16" in told(LINE, bins=16)


def test_a_score_is_of_the_rows_that_have_the_value():
    out = told(
        {"size": GAPPY["size"], "y": GAPPY["y"]}, gaps="fractional", max_depth=1, queries=[[None]]
    )
    assert "size: gain = 5/6 x (0.9710 - 0.0000) = 0.8091" in out
    assert "A row with no size is divided: 0.6 to node 1, 0.4 to node 2." in out
    assert "a: 0.6 x 0.833333 + 0.4 x 0 = 0.5." in out


def test_stand_ins_are_listed_and_followed():
    out = told(GAPPY, gaps="surrogates", queries=[[6, None]])
    assert "Stand-in 1, where twin is missing: size <= 3.5 to node 1, size > 3.5 to node 2." in out
    assert "Path: twin > 3.5 (twin is unknown: by the stand-in size > 3.5). Answer: b." in out


def test_a_constraint_is_named_where_it_rules_something_out():
    out = told(LINE, constraints=once_each)
    assert "The constraint once_each rules out x. Leaf b: every split is too small or ruled" in out
    rising = {"x": [1, 2, 3], "y": [0.5, 9.5, 1.5]}
    out = told(rising, constraints="monotone({'x': 1})", all_cuts=True)
    assert re.search(r"x <= 2.5 2 \| 1 5 \| 1.5 ruled out", out)


def test_a_gap_that_training_never_had_is_said_to_be_unknown():
    out = told({"x": [1, 2, 3, 4, 5], "y": list("aabbb")}, queries=[[None]])
    assert "Path: x > 2.5 (x is unknown: such rows go this way). Answer: b." in out
    assert "A row with no x" not in out


def test_a_linear_leaf_is_worked_out():
    table = {"x": [1, 2, 3, 4, 5], "y": [2.5, 4.5, 6.5, 8.5, 10.5]}
    out = told(table, leaf="linear", max_depth=0, queries=[[None]])
    assert "The missing x is taken as its mean in the leaf, 3." in out
    assert "0.5 + 2 * x = 0.5 + 2 x 3 = 6.5." in out


def test_all_rows_lists_those_that_lost_once_each():
    table = {"x": [0, 0, 4, 9, 9], "y": list("bbaaa")}
    out = told(table, "knn", k=2, queries=[[1]], all_rows=True)
    assert "vote 1 0 1.0000 b 2 2 3 4 3.0000 a - 4 9 8.0000 a - 5 9 8.0000 a - - row 1" in out
    assert "8.0000" not in told(table, "knn", k=2, queries=[[1]])


@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
@pytest.mark.parametrize(
    ("scale", "learned"),
    [("standard", "mean spread x 2 2 z 30 10 c 7 1"), ("range", "x 0 4 z 20 20"), ("length", "")],
)
def test_scaling_shows_what_it_learned(scale, learned, distance):
    table = {"x": [0, 0, 4, 4, 99], "z": [20, 40, 20, 40, 99], "c": [7] * 5, "y": list("abbaa")}
    settings = {"k": 1, "scale": scale, "distance": distance, "weights": "w", "target": "y"}
    table["w"] = [1, 1, 1, 1, 0]
    steps = lab.trace(table, "knn", queries=[[1, 25, 8]], all_rows=True, **settings)
    assert learned in " ".join(str(steps).split())
    assert check_sums(steps.to_markdown()) == 4


def test_a_regressor_says_how_its_voters_answer():
    table, how = {"x": [0, 3, 9], "y": [1.5, 2.5, 9.5]}, {"k": 2, "queries": [[1]]}
    out = told(table, "knn", vote="inverse_distance", **how)
    assert "the weighted mean (1 x 1.5 + 0.5 x 2.5) / 1.5" in out
    out = told(table, "knn", leaf="quantiles([0.1, 0.9])", **how)
    assert re.search(r"Answer: q0.1: \S+, q0.9: \S+, which the leaf quantiles", out)


def test_a_flag_for_the_other_learner_is_refused():
    with pytest.raises(treehood.SettingError, match="A kNN has --all-rows"):
        lab.trace("iris", "knn", all_cuts=True)
    with pytest.raises(treehood.SettingError, match="A tree has --all-cuts"):
        lab.trace("iris", all_rows=True)
