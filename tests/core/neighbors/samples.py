"""Random tables full of ties, gaps, duplicates, categories and weights."""

import attrs
import numpy as np

import treehood


@treehood.index(exact=True)
def by_sorting(points, p):
    """As an outsider would write one: it leaves ties to the engine."""

    def search(queries, k):
        apart = np.abs(queries[:, None] - points)
        with np.errstate(all="ignore"):
            largest = apart.max(axis=-1, keepdims=True).clip(1e-300)
            lengths = largest[..., 0] * np.linalg.norm(apart / largest, ord=p, axis=-1)
        return lengths.argsort(axis=1)[:, :k]

    return search


def wherever_it_applies(index):
    return attrs.evolve(index, pays=lambda: True)


BUILT_IN = {
    "every_pair": "every_pair",
    **{
        name: wherever_it_applies(treehood.component("index", name))
        for name in ("kd_tree", "scan", "product")
    },
}
INDEXES = BUILT_IN | {"outside": wherever_it_applies(by_sorting)}

DISTANCES = [
    ("euclidean", {}),
    ("manhattan", {}),
    ("chebyshev", {}),
    ("hamming", {}),
    ("minkowski", {"p": 3}),
    ("minkowski", {"p": 1.5}),
    ("minkowski", {"p": 0.5}),
    ("gower", {}),
    ("cosine", {}),
    ("value_difference", {"p": 1}),
    ("value_difference", {}),
    ("euclidean", {"gaps": "skip"}),
    ("chebyshev", {"gaps": "skip"}),
    ("hamming", {"gaps": "skip"}),
    ("gower", {"gaps": "skip"}),
]


def spec(name, params):
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in params.items())})"


def cells(X):
    return [[None if np.isnan(x) else x for x in row] for row in X.tolist()]


@attrs.frozen
class Sample:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    queries: np.ndarray
    is_category: np.ndarray

    @property
    def categorical(self):
        return self.is_category.nonzero()[0].tolist()

    def fit(self, kind, *args, **settings):
        model = kind(*args, categorical=self.categorical, **settings)
        return model.fit(self.X, self.y, self.weights)

    def take(self, rows):
        return attrs.evolve(self, X=self.X[rows], y=self.y[rows], weights=self.weights[rows])


def sample(seed, n_rows, n_queries=6, mixed=True):
    """Quarters, so that sums are exact. The queries hold values that the rows do not."""
    rng = np.random.default_rng(seed)
    width = rng.integers(1, 7)
    is_category = (rng.random(width) < 0.35) & mixed
    n_values = rng.choice([1, 2, 3, 5, 9], width, p=[0.1, 0.1, 0.2, 0.3, 0.3])
    X = rng.integers(n_values, size=(n_rows, width))
    queries = rng.integers(n_values + 1, size=(n_queries, width))
    both = np.vstack([X, queries])
    both = np.where(is_category, both, both / 4 - 0.5)
    gaps = rng.random(both.shape) < rng.choice([0, 0.1, 0.5], width) * rng.integers(2) * mixed
    gaps[0] = False
    both[gaps] = np.nan
    both[rng.integers(1, len(both), n_rows // 4)] = both[rng.integers(n_rows, size=n_rows // 4)]
    weights = rng.choice([0, 0.5, 1, 1, 3], n_rows) if rng.random() < 0.5 else np.ones(n_rows)
    weights[0] = 1
    return Sample(both[:n_rows], rng.integers(3, size=n_rows), weights, both[n_rows:], is_category)
