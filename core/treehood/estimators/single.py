"""What every model that is one tree offers, however the tree was found."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Self, TypeVar, cast

from treehood.arrays import Array, Bools, Floats, Ints
from treehood.estimators.docstrings import document_parameters
from treehood.estimators.model import Model
from treehood.registry import ask_backends, plugins
from treehood.saved import Saved
from treehood.tables.inputs import TableLike
from treehood.text import plural
from treehood.trees import saved_tree
from treehood.trees.tree import Tree

Method = TypeVar("Method", bound=Callable[..., Any])


def maps_partitions(method: Method) -> Method:
    """Let a backend answer a table that comes in parts, such as a Dask frame."""

    @wraps(method)
    @document_parameters
    def answer(self: Model, X: TableLike) -> Any:
        answers = ask_backends("answer_parts", self, method.__name__, X)
        return method(self, X) if answers is None else answers

    return cast(Method, answer)


class SingleTree(Model):
    answers_by = "tree"

    tree_: Tree

    @property
    def n_leaves_(self) -> int:
        self._require_fitted()
        return int(self.tree_.is_leaf.sum())

    @property
    def depth_(self) -> int:
        self._require_fitted()
        return int(self.tree_.depth[-1])

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the tree's total gain."""
        self._require_fitted()
        return self.tree_.importances()

    @document_parameters
    def apply(self, X: TableLike) -> Ints:
        """The number of the node that answers each row. `tree_.node(number)` describes it."""
        matrix = self._encode(X)
        return self.tree_.apply(matrix)

    def __str__(self) -> str:
        return str(self.tree_) if "tree_" in self.__dict__ else repr(self)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        """What a notebook shows: the drawing, which scrolls where a cell is too narrow for it."""
        if "tree_" not in self.__dict__:
            return {"text/plain": repr(self)}
        if not any(exporter.name == "svg" for exporter in plugins("exporter")):
            return {"text/plain": str(self)}
        drawing = self.tree_.svg()
        page = (
            f'<div style="overflow-x: auto"><div style="width: max-content">{drawing}</div></div>'
        )
        return {"text/plain": repr(self), "image/svg+xml": drawing, "text/html": page}

    def _columns_used(self) -> Bools:
        return self.tree_._columns_used()

    def get_facts(self) -> dict[str, Any]:
        size = f"{plural(self.n_leaves_, 'leaf', 'leaves')}, depth {self.depth_:,}"
        return {"trees": [self.tree_], "size": size}

    def _for_file(self) -> Self:
        from treehood.trees.trimming import trim_categories

        [tree] = trim_categories([self.tree_])
        return self._replace_learned(tree_=tree, schema_=tree.schema)

    def get_state(self) -> dict[str, Any]:
        return {"tree": saved_tree.to_json(self.tree_)}

    def set_state(self, state: dict[str, Any]) -> None:
        saved = Saved(state, "state.")
        self.tree_ = saved_tree.from_json(
            saved.part("tree"), self.schema_, self.__dict__.get("classes_"), targets=self._targets
        )


class SingleTreeClassifier(SingleTree):
    @maps_partitions
    @document_parameters
    def predict(self, X: TableLike) -> Array:
        """A label for each row; `[row, target]` if there are several targets."""
        matrix = self._encode(X)
        return self._to_labels(self.tree_.classify(matrix))

    @maps_partitions
    @document_parameters
    def predict_proba(self, X: TableLike) -> Floats:
        """`[row, class]`, in the order of `classes_`. Several targets give a list."""
        matrix = self._encode(X)
        return cast(Floats, self._split_by_target(self.tree_.answer(matrix)))
