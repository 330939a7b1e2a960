"""`monotone` holds at every point, however the tree was grown and pruned."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treehood
from tests.tables import ends_and_middles, thirds
from treehood_compiled import accelerator

SIGNS = {"up": 1, "down": -1}
RULE = f"monotone({SIGNS})"


@treehood.split_shape(columns="number")
def thirds_backwards(values):
    return 2 - thirds(values)


@treehood.split_shape(columns="number", gaps=True)
def gaps_as_highest(values):
    return treehood.Along(values.x[..., None, :])


@treehood.split_shape(columns="number")
def thirds_or_middle(values):
    """One array holds a candidate that is in order, and one that is not."""
    return np.concatenate([thirds(values), thirds(values) % 2], axis=-2)


def list_shapes(columns, task):
    shapes = treehood.plugins("split_shape")
    return [shape for shape in shapes if shape.columns == columns and shape.task in (task, "any")]


OUTSIDE = [thirds, thirds_backwards, ends_and_middles, gaps_as_highest, thirds_or_middle]
CHOICES = {
    "gaps": ["best_side", "largest", "fractional"],
    "min_samples_leaf": [1, 1, 4],
    "pruning": [
        (),
        (),
        "reduced_error",
        "cost_complexity(0.002)",
        "best_first(9)",
        "max_leaves(9)",
    ],
}
BY_TASK = {
    "regression": {
        "leaf": [None, "median", "quantiles([0.2, 0.9])"],
        "criterion": ["variance", "absolute_error", "standard_deviation"],
    },
    "classification": {
        "leaf": [None, "laplace"],
        "criterion": ["gini", "gain_ratio", "c45_gain_ratio"],
        "class_weight": [None, "balanced"],
        "pruning": [*CHOICES["pruning"], "pessimistic(raising=False)"],
    },
}


def make_rows(rng, n, gaps):
    X = {name: rng.integers(10, size=n) * 1.0 for name in ("up", "down", "free")}
    X["kind"] = rng.choice(list("abcd"), n).astype(object)
    wave = X["up"] / 3 - X["down"] / 3 + np.sin(X["up"] * X["free"]) + np.cos(2 * X["down"])
    y = wave + (X["kind"] == "a") + rng.normal(size=n)
    for name, values in X.items():
        values[rng.random(n) < gaps] = None if name == "kind" else np.nan
    return X, y


def find_steps(model, rng, column):
    """How the answer changes along each step of the column, from many starting rows."""
    starts, grid = make_rows(rng, 60, gaps=0.2)[0], np.arange(-1, 10.5, 0.25)
    starts["kind"][::9] = "new"
    X = {name: values.repeat(len(grid)) for name, values in starts.items()}
    X[column] = np.tile(grid, 60)
    answers = model.predict(X) if model.task == "regression" else model.predict_proba(X)[:, 1]
    return np.diff(answers.reshape(60, len(grid), -1), axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["tree", "forest"])
@pytest.mark.parametrize(
    ("task", "shape"),
    [(task, shape) for task in BY_TASK for shape in list_shapes("number", task) + OUTSIDE],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_answer_never_goes_the_wrong_way(task, learner, shape):
    choices = CHOICES | BY_TASK[task] | {"categorical_split": list_shapes("category", task)}
    n_moves = 0
    for seed in range(4):
        rng = np.random.default_rng([seed, len(learner), *shape.name.encode()])
        X, y = make_rows(rng, 90, gaps=0.15 * (seed > 0))
        settings = {k: v[rng.integers(len(v))] for k, v in choices.items()}
        settings |= {"n_trees": 2, "max_features": 3} if learner == "forest" else {}
        model = treehood.learner(
            learner, task, constraints=RULE, numeric_split=shape, max_depth=6, **settings
        )
        model.fit(X, y if task == "regression" else y > 0, rng.random(90) * 3 if seed % 2 else None)
        for column, sign in SIGNS.items():
            steps = sign * find_steps(model, rng, column)
            assert steps.min() >= -1e-12, settings
            n_moves += np.count_nonzero(steps > 1e-9)
    # A flat model would prove nothing. These two shapes, though, offer no branches in order.
    assert n_moves or shape in (ends_and_middles, thirds_backwards)


@pytest.mark.slow
@pytest.mark.parametrize("bins", [None, 4])
def test_it_holds_in_compiled_code(bins):
    rng = np.random.default_rng(0)
    with accelerator.forced(True):
        model = treehood.TreeRegressor(constraints=RULE, bins=bins).fit(*make_rows(rng, 300, 0.1))
        steps = find_steps(model, rng, "up")
    assert steps.min() == 0 < steps.max()


def test_without_it_the_same_rows_give_wrong_steps():
    rng = np.random.default_rng(0)
    model = treehood.TreeRegressor(max_depth=6).fit(*make_rows(rng, 90, gaps=0))
    assert find_steps(model, rng, "up").min() < -1


@pytest.mark.parametrize("shape", [thirds, thirds_or_middle])
def test_any_candidate_whose_branches_are_in_order_may_be_used(shape):
    X, y = [[x] for x in range(6)], [0, 0, 5, 5, 9, 9]
    model = treehood.TreeRegressor(constraints="monotone({0: 1})", numeric_split=shape)
    assert model.fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("seed", range(3))
def test_it_grows_scikit_learns_tree(seed):
    rng = np.random.default_rng(seed)
    X, new = rng.normal(size=(2, 400, 3)).astype("f4").astype(float)
    y, weights = X[:, 0] - X[:, 1] + np.sin(3 * X).sum(axis=1), rng.random(400) + 0.5
    settings = {"max_depth": 4, "min_samples_leaf": 10}
    ours = treehood.TreeRegressor(constraints="monotone({0: 1, 1: -1})", **settings)
    theirs = DecisionTreeRegressor(monotonic_cst=[1, -1, 0], **settings)
    assert ours.fit(X, y, weights).predict(new) == pytest.approx(
        theirs.fit(X, y, weights).predict(new)
    )
    ours = treehood.TreeClassifier("gini", constraints="monotone({0: 1, 1: -1})", **settings)
    theirs = DecisionTreeClassifier(monotonic_cst=[1, -1, 0], **settings)
    assert ours.fit(X, y > 0, weights).predict_proba(new) == pytest.approx(
        theirs.fit(X, y > 0, weights).predict_proba(new)
    )


@treehood.pruner()
def reverse(tree):
    return treehood.Edits(values=-tree.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"constraints": "monotone({'kind': 1})"}, "'kind', whose categories have no order"),
        ({"constraints": "monotone({'upp': 1})"}, "no column 'upp' for monotone. Did you mean"),
        ({"constraints": "monotone({7: 1})"}, "no column 7 for monotone"),
        ({"constraints": "monotone({'up': 2})"}, "give each column 1 if"),
        ({"constraints": "monotone(['up'])"}, "give each column 1 if"),
        ({"constraints": "monotone({'up': 1, 0: -1})"}, "'up' twice"),
        ({"numeric_split": "oblique"}, "'monotone' cannot go with the split shape 'oblique'"),
        ({"leaf": "linear"}, "'monotone' cannot go with linear leaves"),
        ({"gaps": "surrogates"}, "'monotone' cannot go with the stand-ins of 'surrogates'"),
        ({"pruning": reverse}, "could break the constraint 'monotone'"),
    ],
)
def test_what_it_cannot_promise_is_refused(settings, message):
    X, y = make_rows(np.random.default_rng(0), 30, gaps=0)
    with pytest.raises(treehood.TreehoodError, match=message):
        treehood.TreeRegressor(**{"constraints": RULE} | settings).fit(X, y)


def test_three_classes_have_no_direction():
    with pytest.raises(treehood.SettingError, match="a target of 3 classes"):
        treehood.TreeClassifier(constraints="monotone({0: 1})").fit([[1], [2], [3]], list("abc"))


def test_the_command_line_takes_it_alone_and_in_vary(command):
    rule = "monotone({'bill_depth_mm': 1})"
    fit = "penguins --target body_mass_g --max-depth 3"
    assert command(f'fit {fit} --constraints "{rule}" -o model.json')[0] == 0
    assert "bill_depth_mm" in str(treehood.load("model.json").constraints)
    both = "monotone({'bill_depth_mm': 1, 'flipper_length_mm': -1})"
    status, out, _ = command(f'curve {fit} --folds 2 --vary "constraints={rule},{both}"')
    assert status == 0
    assert "'flipper_length_mm': -1" in out


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("of_gaps", [0, 9])
@pytest.mark.parametrize("settings", [{}, {"numeric_split": "value_threshold"}, {"bins": 8}])
def test_gaps_against_values_has_no_direction(direction, of_gaps, settings):
    X = {"x": [1.5, 2.5, 3.5, 4.5, None, None]}
    y = [6, 6, 6, 6, of_gaps, of_gaps]
    model = treehood.TreeRegressor(constraints=f"monotone({{'x': {direction}}})", **settings)
    assert model.fit(X, y).predict(X).tolist() == y
