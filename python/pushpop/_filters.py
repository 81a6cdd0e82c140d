"""Keyword arguments, as the options of the command that they stand for."""

import os
import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import TypeAlias, TypedDict

StrPath: TypeAlias = str | os.PathLike[str]
Setting: TypeAlias = tuple[str, str, list[str], bool]
"""The keyword, the option, its values, and whether it is a flag."""


class Filters(TypedDict, total=False):
    """The keyword arguments that choose events. None is the same as leaving one out."""

    name: str | Iterable[str] | None
    """Keep only these exact names, beside those that `include` matches."""
    include: str | Iterable[str] | None
    """Keep only names that match one of these globs."""
    exclude: str | Iterable[str] | None
    include_domain: str | Iterable[str] | None
    """Globs too. The default domain is ""."""
    exclude_domain: str | Iterable[str] | None
    start: int | str | timedelta | None
    """Since the recording's start: nanoseconds, or text such as "1.5s". Ranges are clipped."""
    end: int | str | timedelta | None
    pid: int | Iterable[int] | None
    host: str | Iterable[str] | None
    ranks: int | str | Iterable[int] | None
    """Numbers, or text such as "0,8-15"."""
    align: str | None
    """Align hosts by this mark or range end after a barrier, not by their wall clocks."""


_RENAMED = {"name": "--include", "start": "--from", "end": "--to"}


def _to_text(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)}us"
    return str(value)


def _to_setting(keyword: str, value: object) -> Setting:
    option = _RENAMED.get(keyword, "--" + keyword.replace("_", "-"))
    if isinstance(value, bool):
        return keyword, option, [""] if value else [], True
    if isinstance(value, bytes):
        raise TypeError(f"{keyword} takes str, not bytes")
    several = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    values = [_to_text(each) for each in several]
    if keyword == "name":
        values = [re.sub(r"[\\*?[]", r"\\\g<0>", each) for each in values]
    if not values and keyword in ("name", "include", "include_domain", "pid", "host", "ranks"):
        # To the reader an empty list means everything, the opposite of what a caller would expect.
        raise ValueError(f"{keyword} is empty, which would keep nothing; pass None to keep all")
    return keyword, option, values, False


def to_settings(keywords: Mapping[str, object]) -> list[Setting]:
    return [_to_setting(key, value) for key, value in keywords.items() if value is not None]


def filter_settings(filters: Mapping[str, object]) -> list[Setting]:
    if unknown := filters.keys() - Filters.__optional_keys__:
        known = ", ".join(Filters.__annotations__)
        raise TypeError(f"there is no filter '{min(unknown)}'; the filters are {known}")
    return to_settings(filters)
