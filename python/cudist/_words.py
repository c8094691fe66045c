"""Keywords as the words of a command line."""

import datetime
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._library import Error

# What stands between the items of an option's value, by the name that the help gives that.
_SEPARATORS = {"SHAPE": "x", "GRID": "x", "LO:HI": ":", "[LO:HI|off]": ":", "PERIOD": ":"}
_REPEATED = {"expr", "exclude"}


def options_of(command: Mapping[str, Any]) -> dict[str, Any]:
    """Those of an entry in the table of commands, by their keywords."""
    return {option["name"].replace("-", "_"): option for option in command["options"]}


def text_of(value: object) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, int | np.integer | np.bool_):
        return str(int(value))
    if isinstance(value, float | np.floating):
        return repr(float(value))
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, np.dtype | type):
        return str(np.dtype(value).name)
    if isinstance(value, slice):
        parts = [value.start, value.stop] + [value.step] * (value.step is not None)
        return ":".join("" if part is None else text_of(part) for part in parts)
    raise Error(f"{value!r} cannot be the value of an option, or part of one")


def words_of(option: Mapping[str, Any], value: object) -> list[str]:
    name, form = option["name"], option["value"]
    if value is None or (value is False and (not form or form.startswith("["))):
        return ["--valid-range=off"] if name == "valid-range" and value is False else []
    if value is True and (not form or form.startswith("[")):
        return [f"--{name}"]
    if not form or isinstance(value, bool):
        raise Error(f"{name.replace('-', '_')} takes {form or 'True or False'}, and not {value!r}")
    if isinstance(value, Mapping):
        return [f"--{name}=" + ",".join(f"{key}={text_of(part)}" for key, part in value.items())]
    if not isinstance(value, list | tuple | range) and getattr(value, "ndim", 0) == 0:
        return [f"--{name}={text_of(value)}"]
    items = ["" if item is None else text_of(item) for item in value]  # type: ignore[attr-defined]
    if name in _REPEATED:
        return [f"--{name}={item}" for item in items]
    return [f"--{name}=" + _SEPARATORS.get(form, ",").join(items)]
