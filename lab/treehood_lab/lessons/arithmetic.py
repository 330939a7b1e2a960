"""The sums behind a split's figures, written out so that a student can check each term."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

import treehood
from treehood import Array, Candidate, NodeDecision, TreeNode
from treehood.text import amount
from treehood_lab.lessons.node_rows import RowsAtNode
from treehood_lab.outputs.document import figure

_MOST_TERMS = 12
_FORMULAS = (
    *("mutual_information", "gini", "error"),
    *("gain_ratio", "c45_gain_ratio", "marshall", "chi_square", "variance"),
)


def built_in(name: str) -> Any:
    """The built-in criterion, whatever has been loaded under its name."""
    return treehood.component("criterion", f"treehood/{name}")


def entropy_of(weights: Sequence[float]) -> float:
    return float(built_in("mutual_information")(np.divide(weights, sum(weights))))


def impurity_of(node: TreeNode, criterion: Any) -> float:
    """The plugin's value for a node's counts, where the engine had no need to ask for it."""
    shares = np.array(list(node.counts.values())) / node.weight
    rng = np.random.default_rng(0)
    with suppress(Exception), np.errstate(all="ignore"):
        return float(criterion.apply(counts=shares, rng=rng))
    with criterion.guard(), np.errstate(all="ignore"):  # it counts on a batch, as with axis=1
        return float(np.ravel(criterion.apply(counts=shares[None], rng=rng))[0])


def chain(terms: Sequence[str], sign: str = " + ") -> str:
    """A sum. The middle of a long one is left out.

    >>> chain(["1", "2"]), chain(list(map(str, range(20))))
    ('1 + 2', '0 + 1 + 2 + ... + 19')
    """
    return sign.join(terms if len(terms) <= _MOST_TERMS else [*terms[:3], "...", terms[-1]])


def operand(number: float, write: Any = amount) -> str:
    """A number that may follow a sign."""
    return f"({write(number)})" if number < 0 else str(write(number))


def write_shares(weights: Sequence[float]) -> list[str]:
    """Each weight as a fraction of their total. Those of 0 are left out."""
    return [f"{amount(weight)}/{amount(sum(weights))}" for weight in weights if weight > 0]


def write_mean(weights: Sequence[float], values: Sequence[float]) -> str:
    """
    >>> write_mean([5, 9], [0.971, 0])
    '5/14 x 0.9710 + 9/14 x 0.0000'
    """
    pairs = zip(write_shares(weights), values, strict=True)
    return chain([f"{share} x {operand(value, figure)}" for share, value in pairs])


def write_entropy(weights: Sequence[float]) -> str:
    return "-" + chain([f"{share} x log2({share})" for share in write_shares(weights)], " - ")


class Arithmetic:
    """What one criterion's figures are called, and how they come about.

    A formula is written only for the built-in that it is of. Any impurity has its weighted mean.
    """

    def __init__(self, criterion: Any) -> None:
        self._criterion = criterion
        known = (name for name in _FORMULAS if criterion.function is built_in(name).function)
        self.formula = next(known, None)
        self.is_ratio = self.formula in ("gain_ratio", "c45_gain_ratio")
        self.is_entropy = self.is_ratio or self.formula == "mutual_information"
        # A criterion that chooses among the gains is named for its choice, not for its impurity.
        own_name = "impurity" if criterion.choose else criterion.name
        self.impurity = "entropy" if self.is_entropy else own_name

    def explain(self) -> str:
        """What the tables of candidates show."""
        spec = self._criterion.spec
        if not (self._criterion.is_impurity or self.is_ratio):
            by = " by the preference that it gives" if self._criterion.choose else ""
            return f"Splits are scored by {spec}, and * marks the best{by}."
        known_as = " (the conditional entropy)" if self.is_entropy else ""
        gain = (
            f"A split's gain is the node's {self.impurity} less the weighted mean of its "
            f"branches', shown as after{known_as}."
        )
        ratio = "Its split info is the entropy of the branches' sizes, and its ratio is the gain"
        if self.formula == "gain_ratio":
            return f"{gain} {ratio} divided by that. * marks the best ratio."
        if self.formula == "c45_gain_ratio":
            return (
                f"{gain} Each column is cut where it gains most. {ratio} divided by that, once a "
                "numeric column has paid log2(cuts) / rows. * marks the best ratio among the "
                "columns whose gain is above 0, and within 0.001 of the average or above it."
            )
        by = f" by the preference that {spec} gives it" if self._criterion.choose else ""
        return f"{gain} * marks the best{by}."

    def list_impurities(self, split: Candidate) -> Sequence[float] | None:
        """Each branch's, if the score rests on them."""
        is_hidden = self.formula == "gain_ratio"  # it reports only the ratio
        return [entropy_of(counts) for counts in split.sums] if is_hidden else split.impurities

    def list_figures(self, split: Candidate) -> dict[str, str]:
        """What holds for a whole split, by its heading in a table."""
        figures = {}
        impurities = self.list_impurities(split)
        if impurities is None:
            figures["score"] = figure(split.score)
        else:
            figures["after"] = figure(float(np.average(impurities, weights=split.weights)))
            figures["gain"] = figure(self._find_gain(split))
        if self.formula == "gain_ratio" or (self.is_ratio and split.preference is not None):
            figures["split info"] = figure(entropy_of(self._list_sizes(split)))
        if self.formula == "gain_ratio":
            figures["ratio"] = figure(split.score)
        if split.preference is not None:
            preference = "ruled out" if split.preference == -np.inf else figure(split.preference)
            figures["ratio" if self.is_ratio else "preference"] = preference
        return figures

    def write_impurity(self, counts: Sequence[float]) -> str | None:
        """The formula at those counts, with its value."""
        if self.is_entropy:
            return f"{write_entropy(counts)} = {figure(entropy_of(counts))}"
        if self.formula not in ("gini", "error"):
            return None
        terms = [f"({share})^2" for share in write_shares(counts)]
        if self.formula == "error":
            terms = [f"{amount(max(counts))}/{amount(sum(counts))}"]
        value = self._criterion(np.divide(counts, sum(counts)))
        return f"1 - {chain(terms, ' - ')} = {figure(float(value))}"

    def write_sums(self, decision: NodeDecision, rows: RowsAtNode) -> Iterator[str]:
        """The node's impurity, and then each candidate's sums."""
        own = self.write_impurity(list(decision.node.counts.values()) or [1])
        if own:
            yield f"{self.impurity} = {own}"
        for split in decision.candidates:
            yield from (
                f"{split.column}: {one}" for one in self._write_steps(split, decision, rows)
            )
        if self.formula == "c45_gain_ratio" and len(decision.candidates) > 1:
            yield from _write_average_gain(decision, self._criterion.params.get("slack", 0))

    def _list_sizes(self, split: Candidate) -> list[float]:
        """The weights that split info is of. For C4.5, the gaps left out are one more branch."""
        has_more = split.known < 1 and self.formula == "c45_gain_ratio"
        return [*split.weights, *([sum(split.weights) * (1 / split.known - 1)] if has_more else [])]

    def _find_gain(self, split: Candidate) -> float:
        if self.formula != "gain_ratio":
            return split.score
        gain = float(built_in("mutual_information").score(split.sums))
        return gain if split.score else 0

    def _write_steps(
        self, split: Candidate, decision: NodeDecision, rows: RowsAtNode
    ) -> Iterator[str]:
        scored = sum(split.weights)
        share = ""
        if split.known < 1:
            yield f"the rows with a value weigh {amount(scored)} of {amount(decision.node.weight)}"
            if not self._criterion.declared("is_total"):
                share = f"{amount(scored)}/{amount(decision.node.weight)} x "
        impurities = self.list_impurities(split)
        if impurities is not None:
            yield from self._write_gain(split, impurities, share)
        elif score := self._write_score(split, decision, rows):
            yield f"score = {f'{share}({score})' if share else score} = {figure(split.score)}"
        elif share:
            yield f"score = {share}{figure(split.score / split.known)} = {figure(split.score)}"
        if self.is_ratio:
            yield from self._write_ratio(split, decision, share)

    def _write_score(self, split: Candidate, decision: NodeDecision, rows: RowsAtNode) -> str:
        """The formula of a built-in that is no impurity; nothing for another criterion."""
        shares = write_shares(split.weights)
        terms = []
        if self.formula == "variance":
            means, mean = find_means(split, rows, decision)
            pairs = zip(shares, means, strict=True)
            terms = [f"{share} x ({amount(one)} - {operand(mean)})^2" for share, one in pairs]
        elif self.formula == "chi_square":
            expected = np.outer(split.weights, np.sum(split.sums, axis=0)) / sum(split.weights)
            cells = zip(np.ravel(split.sums), expected.ravel(), strict=True)
            terms = [f"({amount(o)} - {amount(e)})^2 / {amount(e)}" for o, e in cells if e]
        elif self.formula == "marshall":
            gain = figure(float(built_in("mutual_information").score(split.sums)))
            return chain([gain, *(f"({len(shares)} x {share})" for share in shares)], " x ")
        return chain(terms)

    def _write_gain(
        self, split: Candidate, impurities: Sequence[float], share: str
    ) -> Iterator[str]:
        after = float(np.average(impurities, weights=split.weights))
        gain = self._find_gain(split)
        if self.formula == "gain_ratio":  # its share is taken of the ratio
            share = ""
        before = after + gain / (split.known if share else 1)
        if split.known < 1:
            own = self.write_impurity(np.sum(split.sums, axis=0).tolist())
            yield f"their {self.impurity} = {own or figure(before)}"
        yield f"after = {write_mean(split.weights, impurities)} = {figure(after)}"
        fall = f"{figure(before)} - {operand(after, figure)}"
        yield f"gain = {f'{share}({fall})' if share else fall} = {figure(gain)}"

    def _write_ratio(self, split: Candidate, decision: NodeDecision, share: str) -> Iterator[str]:
        gain = self._find_gain(split)
        sizes = self._list_sizes(split)
        divisor = entropy_of(sizes)
        of_gaps = ", with the gaps" if len(sizes) > len(split.weights) else ""
        yield f"split info{of_gaps} = {write_entropy(sizes)} = {figure(divisor)}"
        if self.formula == "gain_ratio":
            yield f"ratio = {share}{figure(gain)} / {figure(divisor)} = {figure(split.score)}"
            return
        charge = _find_charge(split, decision)
        if charge:
            paid = f"log2({amount(split.n_candidates)})/{amount(decision.node.weight)}"
            yield f"gain after paying = {figure(gain)} - {paid} = {figure(gain - charge)}"
        if split.preference is not None and split.preference > -np.inf:
            quotient = f"{figure(gain - charge)} / {figure(divisor)}"
            yield f"ratio = {quotient} = {figure(split.preference)}"


def find_means(split: Candidate, rows: RowsAtNode, decision: NodeDecision) -> tuple[Array, float]:
    """Under `variance`: the mean target of each branch, and of all the rows that were scored."""
    if split.known < 1:
        place = decision.node.tree.schema.names.index(split.column)
        rows = rows.take(~np.isnan(rows.X[:, place]))
    weights, centred = np.transpose(split.sums)
    means = rows.mean + centred / weights
    return np.where(np.abs(means) < 1e-12 * abs(rows.mean), 0, means), rows.mean


def _find_charge(split: Candidate, decision: NodeDecision) -> float:
    """What C4.5 takes off a numeric column's gain, for the cuts that it tried."""
    column = split.conditions[0].column
    is_numeric = column is None or not column.is_category
    return math.log2(max(split.n_candidates, 1)) / decision.node.weight * is_numeric


def _write_average_gain(decision: NodeDecision, slack: float) -> Iterator[str]:
    """The gain that C4.5 asks of a column. A number that gains nothing stays out, as do IDs."""
    n_rows = len(decision.training[0])
    columns = decision.node.tree.schema.columns
    ids = {one.name for one in columns if one.is_category and len(one.categories) / n_rows >= 0.3}
    gains = []
    for split in decision.candidates:
        column = split.conditions[0].column
        gain = split.score - _find_charge(split, decision)
        if column and (column.name not in ids or len(ids) == len(columns)):
            gains += [gain] * (gain >= 0 if column.is_category else gain > slack)
    if gains:
        total = chain(list(map(figure, gains)))
        yield f"average gain = ({total}) / {len(gains)} = {figure(sum(gains) / len(gains))}"
