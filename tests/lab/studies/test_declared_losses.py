"""Vector answers, formulas and a declared loss, from `fit` to the studies."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score

import treehood
import treehood_lab
from tests.tables import mixed, queries
from treehood_lab import studies
from treehood_lab.studies.learner import Learner

X, _, Y = mixed(0, 90)
FOLDS = np.arange(90) % 3
BAND = "quantiles([0.1, 0.9])"
TREE = {"max_depth": 2, "folds": FOLDS}


@treehood.leaf(task="regression", outputs=["mean", "top"])
def mean_and_top(y, weights):
    return np.stack([(y * weights).sum(axis=-1) / weights.sum(axis=-1), y.max(axis=-1)], axis=-1)


@treehood.leaf(task="classification", loss=lambda answer, y: 1 - answer[np.arange(len(y)), y])
def shares(y, weights, n_classes):
    return treehood.component("leaf", "laplace")(y, weights, n_classes, alpha=0)


def predict_folds(model, y=Y, method="predict"):
    table, answers = treehood.as_table(X), [None] * 90
    for fold in range(3):
        train, test = (fold != FOLDS).nonzero()[0], (fold == FOLDS).nonzero()[0]
        found = getattr(model.fit(table.take(train), y[train]), method)(table.take(test))
        for row, answer in zip(test, found, strict=True):
            answers[row] = answer
    return np.array(answers)


def pinball(answers):
    above, levels = Y[:, None] - answers, np.array([0.1, 0.9])
    return np.where(above > 0, levels * above, (levels - 1) * above).mean()


def test_a_study_counts_the_declared_loss_beside_that_of_one_leaf():
    result = studies.evaluate((X, Y), leaf=BAND, **TREE)
    tree, stump = (predict_folds(treehood.TreeRegressor(leaf=BAND, max_depth=d)) for d in (2, 0))
    assert result.metric == "loss"
    assert (result.score, result.baseline) == pytest.approx((pinball(tree), pinball(stump)))
    assert result.interval[0] < result.score < result.interval[1]
    asked = studies.evaluate((X, Y), leaf=BAND, metric="mae,loss", **TREE).scores
    assert asked["MAE"].score == pytest.approx(np.abs(Y - tree[:, 0]).mean())
    assert asked["loss"].score == result.score


def test_evaluate_and_fit_say_how_many_targets_a_band_holds():
    leaf = "quantiles([0.9, 0.5, 0.1])"
    high, middle, low = predict_folds(treehood.TreeRegressor(max_depth=2, leaf=leaf)).T
    result = studies.evaluate((X, Y), leaf=leaf, metric="mae", **TREE)
    assert result.score == pytest.approx(np.abs(Y - middle).mean())
    coverage = result.scores["coverage of the 80% band"]
    assert coverage.score == pytest.approx(np.mean((low <= Y) & (high >= Y)))
    assert coverage.interval[0] < coverage.score < coverage.interval[1]
    assert "coverage of the 80% band" in str(result)

    fit = treehood_lab.fit({**X, "y": Y}, leaf=leaf, max_depth=2)
    high, _, low = fit.model.predict(X).T
    assert fit.training.coverage.value == pytest.approx(np.mean((low <= Y) & (high >= Y)))
    assert f"Estimated coverage {fit.held_out.coverage.figure}" in " ".join(str(fit).split())


def test_a_vector_with_no_loss_is_scored_by_its_first_output():
    plain, vector = (studies.evaluate((X, Y), leaf=leaf, **TREE) for leaf in (None, mean_and_top))
    assert (vector.metric, vector.score) == ("RMSE", pytest.approx(plain.score))


def test_a_loss_of_labels_gets_probabilities_and_class_numbers():
    labels = np.where(Y > 1.5, "yes", "no")
    found = predict_folds(treehood.TreeClassifier(max_depth=2), labels, "predict_proba")
    result = studies.evaluate((X, labels), leaf=shares, **TREE)
    assert result.score == pytest.approx(np.where(labels == "yes", *found.T).mean())


def test_learners_are_ranked_by_a_loss_only_if_they_share_it():
    def find_metric(vary, **options):
        return studies.curve((X, Y), vary=vary, **TREE, **options).metric

    assert find_metric("min_samples_leaf=1,9", leaf=BAND) == "loss"
    assert find_metric(f"leaf={BAND},quantiles([0.2, 0.8])") == "RMSE"
    assert find_metric("leaf=median,linear") == "RMSE"
    with pytest.raises(treehood.SettingError, match="the same for every learner"):
        find_metric("leaf=median,linear", metric="loss")


def test_tuning_and_a_sweep_of_k_choose_by_the_loss():
    tuned = studies.tune((X, Y), vary="min_samples_leaf=1,15", leaf=BAND, folds=2, inner_folds=2)
    assert (tuned.evaluation.metric, tuned.best) == ("loss", {"min_samples_leaf": 15})
    swept = studies.curve((X, Y), vary="k=5,20", leaf=BAND, scale="range", folds=FOLDS)
    models = (treehood.KNNRegressor(k=k, leaf=BAND, scale="range") for k in (5, 20))
    assert swept.held_out == pytest.approx([pinball(predict_folds(model)) for model in models])


def test_a_study_file_takes_leaves_and_constraints(command, tmp_path):
    rows = zip(X["dose"], Y.tolist(), strict=True)
    (tmp_path / "doses.csv").write_text("dose,y\n" + "".join(f"{x},{y}\n" for x, y in rows))
    (tmp_path / "study.toml").write_text(
        f"""folds = 3
        [data]
        doses = {{ file = "doses.csv" }}
        [learners]
        free = {{ learner = "tree", leaf = "{BAND}" }}
        bound = {{ learner = "tree", leaf = "{BAND}", constraints = "monotone({{'dose': -1}})" }}
        """
    )
    result = studies.compare("study.toml")
    stump = studies.evaluate("doses.csv", leaf=BAND, max_depth=0, folds=3).score
    assert result.metrics["doses"].name == "loss"
    assert result.scores[0, 1] == pytest.approx(stump, rel=0.05)  # y rises with the dose
    assert result.scores[0, 0] != result.scores[0, 1]


def test_fit_reports_the_loss_and_says_which_output_it_scores():
    table = {**X, "y": Y}
    result = treehood_lab.fit(table, "forest", leaf=BAND, n_trees=3, min_samples_leaf=9)
    assert result.training.value == pytest.approx(pinball(result.model.predict(X)))
    assert result.baseline.value == pytest.approx(
        pinball(np.quantile(Y, [0.1, 0.9], method="averaged_inverted_cdf"))
    )
    scores = {(row["score"], row["metric"]): row["value"] for row in result.rows()}
    assert scores["Out-of-bag", "loss"] == result.model.oob_error_
    assert scores["Estimated", "loss"] == result.held_out.value
    assert "out-of-bag loss" in str(pickle.loads(pickle.dumps(result.model)))
    assert "by the output mean" in str(treehood_lab.fit(table, leaf=mean_and_top, max_depth=2))


@pytest.mark.parametrize("leaf", [BAND, "linear"])
@pytest.mark.parametrize("learner", ["tree", "forest"])
def test_a_model_keeps_its_answers_in_a_file_a_pickle_and_scikit_learn(learner, leaf, tmp_path):
    model = treehood.learner(learner, "regression", leaf=leaf, min_samples_leaf=10)
    model.set_params(**{"n_trees": 3} if learner == "forest" else {}).fit(X, Y)
    model.save(tmp_path / "model.json")
    answers = model.predict(queries(0))
    for copy in treehood.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.predict(queries(0)).tolist() == answers.tolist()
    columns = treehood_lab.predict(tmp_path / "model.json", X)
    assert list(columns) == (["q0.1", "q0.9"] if leaf == BAND else ["prediction"])
    assert model.score(X, Y) == pytest.approx(r2_score(Y, model.predict(X).reshape(90, -1)[:, 0]))
    assert np.isfinite(cross_val_score(model, np.c_[X["dose"]], Y, cv=2)).all()


@pytest.mark.parametrize("learner", ["tree", "forest(n_trees=3)", "knn(k=9)"])
def test_score_is_of_the_quantile_nearest_the_median(learner):
    model = Learner.of(learner, {"leaf": "quantiles([0.05, 0.4, 0.95])"}).build("regression")
    assert model.fit(X, Y).score(X, Y) == pytest.approx(r2_score(Y, model.predict(X)[:, 1]))
