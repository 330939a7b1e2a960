"""Checks on the rules' parameters."""

import treehood


def require_count(rule: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise treehood.SettingError(
            f"{rule} was given {value!r}; give a whole number from {least}."
        )


def require_share(rule: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 <= value <= 1):
        raise treehood.SettingError(f"{rule} was given {value!r}; give a share from 0 to 1.")


def require_amount(rule: str, value: object) -> None:
    if not (isinstance(value, int | float) and value >= 0):
        raise treehood.SettingError(f"{rule} was given {value!r}; give a number from 0.")
