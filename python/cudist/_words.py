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


def _is_sequence(value: object) -> bool:
    has_axes = getattr(value, "ndim", 0) != 0 and not isinstance(value, type)
    return has_axes or isinstance(value, list | tuple | range)


def text_of(value: Any) -> str:
    if getattr(value, "ndim", None) == 0:
        value = np.asarray(value)[()]
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return f"{np.timedelta64(value) / np.timedelta64(1, 's')}s"
    if isinstance(value, int | np.integer | np.bool_):
        return str(int(value))
    if isinstance(value, float | np.floating):
        return repr(float(value))
    if isinstance(value, np.dtype | type):
        return str(np.dtype(value).name)
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    if isinstance(value, np.datetime64):
        return str(value)
    if _is_sequence(value):
        return f"[{','.join(map(text_of, value))}]"
    if isinstance(value, slice):
        parts = [value.start, value.stop] + [value.step] * (value.step is not None)
        return ":".join("" if part is None else text_of(part) for part in parts)
    raise Error(f"cudist cannot take a {type(value).__name__} as an operand or in an option")


def words_of(option: Mapping[str, Any], value: Any) -> list[str]:
    name, form = option["name"], option["value"]
    if value is None or (value is False and (not form or form.startswith("["))):
        return ["--valid-range=off"] if name == "valid-range" and value is False else []
    if value is True and (not form or form.startswith("[")):
        return [f"--{name}"]
    if not form or isinstance(value, bool):
        raise Error(f"{name.replace('-', '_')} takes {form or 'True or False'}, and not {value!r}")
    if isinstance(value, Mapping):
        return [f"--{name}=" + ",".join(f"{key}={text_of(part)}" for key, part in value.items())]
    if not _is_sequence(value):
        return [f"--{name}={text_of(value)}"]
    items = ["" if item is None else text_of(item) for item in value]
    if name in _REPEATED:
        return [f"--{name}={item}" for item in items]
    return [f"--{name}=" + _SEPARATORS.get(form, ",").join(items)]
