"""Exporters: how is a fitted model written out for people, or for other programs?"""

import attrs

from treehood.components.base import Component, make_decorator
from treehood.components.reader import to_suffixes
from treehood.errors import PluginError
from treehood.text import quote


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Exporter(Component):
    """An exporter is a function that takes a fitted model, and returns text or bytes.

    It raises `SettingError` to refuse a model that its format cannot hold. A tuned learner hands
    over the model that it chose. `treehood show` passes its flags, such as `--table`, to the
    parameters of the same names.

    `Tree.svg` and notebooks call the exporter named `svg`, and hand it the `Tree` itself, which
    `pick_tree` takes too.

    Parameters
    ----------
    suffixes : list of str
        The endings of the files for which `treehood show -o` picks it. Among exporters that claim
        one suffix, your own comes first and then a built-in; any other clash is an error.
    """

    kind = "exporter"
    noun = "exporter"
    plural = "exporters"
    hook = "treehood_exporters"
    settings = ("format",)
    decorators = "@treehood.exporter()"
    leading = ("model",)

    suffixes: tuple[str, ...] = attrs.field(default=(), converter=to_suffixes)

    def export(self, model: object) -> str | bytes:
        """Call the function, and check what it returns."""
        with self.guard():
            result = self.apply(model=model)
        if not isinstance(result, str | bytes):
            raise PluginError(f"{self.title} returned {quote(result)}; expected text or bytes.")
        return result


exporter = make_decorator(Exporter, "exporter")
