"""A column of text as categories, and which of their spellings are one."""

import re
from collections.abc import Mapping

from treehood.tables.column import Column
from treehood.tables.draft import Draft
from treehood.tables.parsing import Form
from treehood.tables.values import flag, likeness, lookalikes, to_number
from treehood.text import listing, quote

_WHOLE = re.compile(r"(-?[1-9][0-9]{0,299}|0)(\.00?)?")


def take_categories(draft: Draft) -> None:
    texts = draft.words
    if draft.plan.known:
        _compare_with_model(draft, draft.plan.known)
        return
    draft.has_integer_categories = bool(texts) and all(map(_WHOLE.fullmatch, texts))
    is_truth = all(text.lower() in ("true", "false") for text in texts)
    if draft.survey.is_thinned or (draft.plan.kind == "category" and not is_truth):
        return
    draft.spellings = _unify_case({text: draft.survey.counts[text] for text in texts})
    spelt = {text: draft.spellings.get(text.casefold(), text) for text in texts}
    changes = [f"{quote(old)} for {quote(new)}" for old, new in spelt.items() if old != new]
    if changes:
        draft.notes.append(
            f"In column {draft.name}, took {listing(changes, 3, quoted=False)}; "
            f"{flag('categorical')} keeps them apart."
        )
    groups = lookalikes(dict.fromkeys(spelt.values()))
    if groups:
        draft.notes.append(
            f"Column {draft.name} has categories that differ only by case, spaces or "
            f"punctuation: {groups}."
        )


def _compare_with_model(draft: Draft, known: Column) -> None:
    """Tell of a category that is nearly one of the model's."""
    texts = Form(draft.plan, known).read_categories(draft.words)
    unseen = []
    for text, code in zip(texts, known.codes_of(texts), strict=True):
        if code < 0:
            unseen.append(text)
        elif not draft.notes and _differ_by_case(text, known.categories[code]):
            own = quote(known.categories[code])
            draft.notes.append(f"In column {draft.name}, took {quote(text)} for {own}.")
    seen = {_gist(category): category for category in known.categories} if unseen else {}
    near = [text for text in unseen if _gist(text) in seen]
    if near:
        draft.warnings.append(
            f"column {draft.name} holds {quote(near[0])}, which counts as a new category, "
            f"though the model knows {quote(seen[_gist(near[0])])}. If they are one, spell it "
            "the model's way."
        )


def _unify_case(counts: Mapping[str, int]) -> dict[str, str]:
    """The commonest of each set of spellings that differ only by case; none if case matters.

    >>> _unify_case({"ripe": 9, "Ripe": 3, "raw": 12}), _unify_case({"AA": 9, "Aa": 3})
    ({'ripe': 'ripe'}, {})
    """
    groups: dict[str, list[str]] = {}
    for text in counts:
        groups.setdefault(text.casefold(), []).append(text)
    are_codes = all(len(text) <= 2 for text in counts)
    spellings = {}
    for key, group in groups.items():
        if len(group) == 1:
            continue
        group.sort(key=lambda text: -counts[text])
        if are_codes:  # only a rare m for M is a slip
            is_rare = 3 * counts[group[1]] <= counts[group[0]]
            matters = set(group) != {key, key.upper()} or not is_rare
        else:  # as in AaBb and aaBB, or mW and MW
            usual = {key, key.upper(), key.title(), key.capitalize()}
            matters = len(set(group) - usual) > (1 if len(key) > 3 else 0)
        if matters:
            return {}
        spellings[key] = group[0]
    return spellings


def _differ_by_case(text: object, category: object) -> bool:
    return isinstance(text, str) and isinstance(category, str) and text != category.strip()


def _gist(value: object) -> object:
    text = likeness(str(value))
    number = to_number(text)
    return text if number is None else number
