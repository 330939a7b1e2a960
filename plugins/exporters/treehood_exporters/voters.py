"""The trees whose mean answer is a model's, and how the model breaks a tie of labels."""

import attrs

import treehood
from treehood import Model, SettingError, Tree
from treehood.estimators.answerers import list_trees

TIE = 1e-12
"""As in the models, figures this close, relative to the larger, are tied."""


@attrs.frozen(eq=False)
class Voters:
    """One tree, or a forest."""

    trees: list[Tree]
    is_forest: bool = False
    ties_by_votes: bool = False
    """Whether a tie goes first to the label that most trees give."""
    tie_order: list[int] = attrs.field(factory=list)
    """The class numbers. The first that is still tied wins."""


def find_voters(model: Model, number: int | None, wanted: str) -> Voters:
    """The model's tree or forest, or else the tree of that `number`. Any other is refused."""
    for tree in list_trees(model)[:1]:
        if tree.row_leaf is not None:
            raise SettingError(
                f"{tree.row_leaf.leaf.title} answers from the row, by code of its own, so the "
                f"model has no {wanted}. Predict with treehood, or fit with another leaf."
            )
        if tree.targets is not None and tree.has_several_labels:
            raise tree.targets.refuse(f"For labels, the {wanted}")
    if number is not None or treehood.answers_by(model) != "forest":
        return Voters([treehood.pick_tree(model, number, wanted)])
    facts = model.get_facts() if isinstance(model, Model) else {"trees": model.trees_}
    if facts.get("pools_rows"):
        raise SettingError(
            f"This {type(model).__name__} takes its quantiles from the pooled training rows of "
            f"its leaves, and its {wanted} would hold no rows. To average the trees' own "
            'quantiles, fit it with leaf="quantiles([...], pooled=False)".'
        )
    trees = list(facts["trees"])
    n_classes = 0 if trees[0].classes is None else len(trees[0].classes)
    tie_order = list(facts.get("tie_order", range(n_classes)))
    return Voters(trees, True, bool(facts.get("ties_by_votes")), tie_order)
