"""`show`: a model as text, or as an exporter writes it."""

from pathlib import Path
from typing import Any

import treehood
from treehood import Exporter, SettingError
from treehood.registry import resolve
from treehood_lab.outputs.files import PathLike, check_output, writing
from treehood_lab.views import models

_PICTURES = (".png", ".pdf", ".jpg", ".jpeg", ".html")


def show(
    model: Any,
    format: str | Exporter | None = None,
    *,
    output: PathLike | None = None,
    tree: int | None = None,
    empty: bool = False,
    gap_routes: bool = False,
    max_leaves: int | None = None,
    root: int | None = None,
    table: str | None = None,
    probabilities: bool = False,
    leaf: bool = False,
) -> str | bytes:
    """A model as text, rules, a drawing or code.

    Parameters
    ----------
    model : fitted model, or the name of a model file
    format : str or Exporter, optional
        "text", or an exporter: "rules", "dot", "svg", "python", "sql", "onnx", or a plugin's.
        By default it goes by the ending of `output`, or else is "text".
    output : path, optional
        A file to write as well.
    tree : int, optional
        One of a forest's trees, counted from 1.
    empty : bool
        In text, list the branches that no row took.
    gap_routes : bool
        In text, rules and drawings, say where gaps go even where training had none.
    max_leaves : int, optional
        The size to which a drawing is folded. The default is 16, and 0 is no limit.
    root : int, optional
        The node at which a drawing starts.
    table : str, optional
        The table that SQL reads. The default is "data".
    probabilities, leaf : bool
        Whether Python and SQL also give each class's probability, and the number of the leaf.

    Examples
    --------
    >>> model = treehood.TreeClassifier().fit({"size": [1, 2, 9]}, ["ant", "cat", "dog"])
    >>> print(*show(model, "rules").splitlines()[:3], sep="\\n")
    IF size <= 1.5 THEN ant  [ant: 1]
    IF 1.5 < size <= 5.5 THEN cat  [cat: 1]
    IF size > 5.5 THEN dog  [dog: 1]
    """
    check_output(output, model)
    exporter = find_exporter(format, output)
    flags = {
        "tree": tree,
        "empty": empty or None,
        "gap_routes": gap_routes or None,
        "max_leaves": max_leaves,
        "root": root,
        "table": table,
        "probabilities": probabilities or None,
        "leaf": leaf or None,
    }
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    if max_leaves == 0:
        given["max_leaves"] = None
    for name in given:
        if name not in exporter.defaults:
            raise _refuse_flag(name, exporter)

    shown = exporter.with_params(**given).export(models.fitted(model))
    if output is not None:
        with writing(output, binary=isinstance(shown, bytes)) as stream:
            stream.write(shown if isinstance(shown, bytes) else shown + "\n")
    return shown


@treehood.exporter()
def text(
    model: Any, *, tree: int | None = None, empty: bool = False, gap_routes: bool = False
) -> str:
    """What `print` gives. Every model has it, so it is no plugin."""
    if tree is None and not (empty or gap_routes):
        return str(model)
    picked = treehood.pick_tree(model, tree, "branches")
    return (picked.with_gap_routes() if gap_routes else picked).text(empty=empty)


def find_exporter(format: str | Exporter | None, output: PathLike | None) -> Exporter:
    """The exporter that was named or, failing that, the one that claims the output's ending."""
    if format is None:
        exporter = _find_by_suffix(output)
    elif format == "text":
        exporter = text
    else:
        exporter = resolve(Exporter, format, "format")
    suffix = Path(output or "").suffix.lower()
    if suffix in _PICTURES and (exporter is text or exporter.provider == "treehood"):
        raise SettingError(
            f"show does not write {suffix[1:].upper()}. A tree is drawn in a file that ends in "
            ".svg; for other pictures use --plot, and for a page, treehood report."
        )
    return exporter


def _find_by_suffix(output: PathLike | None) -> Exporter:
    if output is None:
        return text
    file_name = Path(output).name.lower()
    exporters = [one for one in treehood.plugins("exporter") if isinstance(one, Exporter)]
    claiming = [one for one in exporters if file_name.endswith(one.suffixes)]
    # As with names, the user's own comes first, and then a built-in.
    for provider in ("local", "treehood"):
        claiming = [one for one in claiming if one.provider == provider] or claiming
    if len(claiming) > 1:
        names = " and ".join(f"{one.provider}/{one.name}" for one in claiming)
        raise SettingError(f"The exporters {names} each claim {output}. Name one with --format.")
    return claiming[0] if claiming else text


def _refuse_flag(name: str, exporter: Exporter) -> SettingError:
    takers = [one.name for one in (text, *treehood.plugins("exporter")) if name in one.defaults]
    return SettingError(
        f"{name} (--{name.replace('_', '-')}) is for the format {' or '.join(takers)}, "
        f"but this is {exporter.name}."
    )
