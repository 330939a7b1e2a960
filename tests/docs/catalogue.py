"""python -m tests.docs.catalogue writes docs/catalogue.md from the registry."""

import inspect

import treehood
from tests.environment import ROOT
from treehood_lab.catalogue import Catalogue, heading

HEAD = """# The built-in plugins

`treehood plugins [KIND]` lists what is installed, and
`help(treehood.component("criterion", "gini").function)` adds an example to check by hand. This page
is written from the registry by `python -m tests.docs.catalogue`. A missing value is called a gap.
"""


def catalogue():
    lines = [HEAD]
    for kind in treehood.KINDS:
        title = heading(kind).replace("(", "(`").replace(")", "`)")
        lines += [f"## {title}\n", "| Name | What it does |\n|---|---|"]
        built_in = [one for one in treehood.plugins(kind) if one.provider == "treehood"]
        for one, row in zip(built_in, Catalogue(built_in, ()).rows(), strict=True):
            name = f"{one.name}({row['parameters']})".removesuffix("()")
            paragraphs = (
                inspect.cleandoc(one.__doc__ or one.summary).partition(">>>")[0].split("\n\n")
            )
            text = " ".join(" ".join(p for p in paragraphs if not p.endswith(":")).split())
            text += "".join(f" Also `{alias}`." for alias in one.aliases)
            lines.append(f"| `{name}` | " + text.replace("|", r"\|").replace("*", "×") + " |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    (ROOT / "docs" / "catalogue.md").write_text(catalogue(), "utf-8")
