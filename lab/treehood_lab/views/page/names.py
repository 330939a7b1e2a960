"""The names of classes, as the page has room to write them."""

import re
from collections import Counter
from itertools import takewhile

from treehood_lab.outputs.text import clipped

LONGEST = 26
_HEAD = 8


def shorten(names: list[str]) -> list[str]:
    """Names that fit, no two alike. Where cutting the end would make some alike, the middle goes.

    >>> shorten([f"a leaf spot that is caused by {one}" for one in ("fungi", "bacteria")] + ["rot"])
    ['a leaf s…fungi', 'a leaf s…bacteria', 'rot']
    """
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(clipped(name, LONGEST), []).append(name)
    short = {}
    for cut, alike in groups.items():
        agreed = takewhile(lambda letters: len(set(letters)) == 1, zip(*alike, strict=False))
        shared = "".join(letters[0] for letters in agreed)
        start = len(shared) - len(re.split(r"[\W_]", shared)[-1][-_HEAD:])  # from the word's start
        for name in alike:
            middle_out = clipped(f"{name[:_HEAD]}…{name[start:]}", LONGEST)
            short[name] = cut if len(alike) == 1 else middle_out
    uses = Counter(short[name] for name in names)
    return [
        short[name] if uses[short[name]] == 1 else f"{short[name][: LONGEST - 5]}… #{number}"
        for number, name in enumerate(names, 1)
    ]


def is_bare(names: list[str]) -> bool:
    """Whether the labels mean nothing without the target's name, as 0 and 1 or yes and no do."""
    return bool(names) and all(
        re.fullmatch(r"[-+.\d]+|.|true|false|yes|no", name, re.IGNORECASE) for name in names
    )
