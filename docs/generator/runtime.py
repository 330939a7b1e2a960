"""Makes the API reference say what `help()` says.

Griffe reads the source, which has the types and the fields' docstrings. But some docstrings are
put together at import, and the decorators and most `__init__` methods are made there too.
"""

import inspect
import pkgutil
import re

import griffe

import treehood


class Runtime(griffe.Extension):
    def on_class(self, *, cls, **kwargs):
        found = find(cls)
        if found is None:
            return
        if found in treehood.KINDS.values():  # its docstring is shown once, for its decorator
            decorator = re.findall(r"@treehood\.(\w+)", found.decorators)[-1]
            set_docstring(cls, f"What [`@treehood.{decorator}`][treehood.{decorator}] makes.")
            return
        set_docstring(cls, found.__doc__)
        is_made_at_import = "__init__" in vars(found) and "__init__" not in cls.members
        if is_made_at_import:
            cls.set_member("__init__", make_function("__init__", found.__init__))

    def on_function(self, *, func, **kwargs):
        found = find(func)
        if inspect.isfunction(found):
            set_docstring(func, inspect.getdoc(found))

    def on_module(self, *, mod, **kwargs):
        for name, member in list(mod.members.items()):
            if member.is_alias or not member.is_attribute or name not in treehood.__all__:
                continue
            found = find(member)
            if inspect.isfunction(found):
                function = make_function(name, found)
                mod.set_member(name, function)
                set_docstring(function, found.__doc__)


def find(described):
    """The living object that Griffe's stands for, or None."""
    if described.name.startswith("_") or "__main__" in described.path:
        return None
    try:
        return pkgutil.resolve_name(described.path)
    except (AttributeError, ImportError):  # it is only for type checkers, or needs an extra
        return None


def set_docstring(described, text):
    if not text:
        return
    text = inspect.cleandoc(text)
    if "\nExamples\n---" not in text:  # only that section's doctests are shown as code
        text = re.sub(r"(?m)^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", text)
    described.docstring = griffe.Docstring(text, parent=described, parser="numpy")


def make_function(name, function):
    parameters = griffe.Parameters()
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name == "_":  # it only catches a decorator that was written without brackets
            continue
        default = None if parameter.default is parameter.empty else repr(parameter.default)
        kind = griffe.ParameterKind[parameter.kind.name.lower()]
        parameters.add(griffe.Parameter(parameter.name, kind=kind, default=default))
    return griffe.Function(name, parameters=parameters)
