"""Python's objects as operands: paths, lists of them, numbers and arrays."""

import contextlib
import ctypes
import functools
import os
import re
import sys
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _gpu
from ._library import DTYPES, TEXT, Array, Error, Handle, array_at, call, texts
from ._words import text_of, words_of

_PATHS = (str, bytes, os.PathLike)
_EXPRESSIONS = ("expr", "where", "weights", "labels")
_TAKE_OPERANDS = ("where", "weights", "labels", "to")
_SEQUENCES = (list, tuple)


def is_labelled(value: object) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(value, xarray.DataArray | xarray.Dataset)


def is_array(value: object) -> bool:
    can_be = hasattr(value, "__dlpack__") or hasattr(value, "__array__")
    return can_be and not isinstance(value, np.generic)


def names_files(value: Any) -> bool:
    items = value if isinstance(value, _SEQUENCES) and value else [value]
    return all(isinstance(item, _PATHS) for item in items)


def _check_list(items: Any) -> None:
    for item in items:
        if is_labelled(item) or np.ma.isMaskedArray(item):
            raise Error(
                "a list would lose the coordinates or masks of its arrays; "
                "join them with xarray.concat or numpy.ma.stack"
            )
        if isinstance(item, _SEQUENCES):
            _check_list(item)


def as_array(value: Any) -> Any:
    """A DataArray or a Dataset if the value has labels, and otherwise NumPy's, masked or not."""
    if _gpu.is_on_gpu(value):
        return _gpu.borrow(value, False).numpy()
    if is_labelled(value):
        return value
    if type(value).__module__.partition(".")[0] in ("pandas", "xarray") and hasattr(
        value, "isnull"
    ):
        import xarray

        return xarray.DataArray(value)
    if isinstance(value, _SEQUENCES):
        _check_list(value)
    try:
        return np.asanyarray(_gpu.without_torchs_extras(value))
    except (TypeError, ValueError) as error:
        raise Error(f"this {type(value).__name__} is no array of numbers: {error}") from None


def on_host(array: NDArray[Any]) -> NDArray[Any]:
    """In row-major order and the host's byte order, which copies only if it is not."""
    dtype = np.dtype("u1") if array.dtype == bool else array.dtype.newbyteorder("=")
    if dtype not in DTYPES:
        raise Error(f"cudist does not compute on {array.dtype}")
    return np.require(array, dtype, "CAE")


def in_c(array: NDArray[Any]) -> Array:
    return array_at(array.ctypes.data, DTYPES.index(array.dtype), array.shape)


def _with_marker(masked: Any) -> tuple[NDArray[Any], dict[str, Any]]:
    """The marker is a value that the array does not have."""
    data, mask = on_host(masked.data), np.ma.getmaskarray(masked)
    values = data[~mask]
    if masked.dtype == bool:
        choices: list[Any] = [255]
    elif data.dtype.kind == "f":
        choices = [np.nan] * (not np.isnan(values).any()) + [np.finfo(data.dtype).min]
    else:
        data = data.astype(np.int64) if data.itemsize < 8 else data
        choices = [np.iinfo(data.dtype).max - 1, np.iinfo(data.dtype).min + 1]
    for marker in np.array(choices, data.dtype):
        if not (values == marker).any():
            return np.where(mask, marker, data), {"_FillValue": marker}
    raise Error("the masked array leaves no value that could mark its missing ones")


class Operands(contextlib.ExitStack):
    """Gives operands their paths, which are valid until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self._held: list[object] = []
        self._names: dict[str, str] = {}
        self.callback(self._held.clear)

    def _values(self, value: object) -> object:
        array = np.asarray(as_array(value))
        if array.dtype.kind in "OSU":
            if not all(isinstance(item, str | bytes) for item in array.flat):
                raise Error("cudist does not compute on Python's objects")
            strings = texts(array.flat)
            self._held.append(strings)
            return ctypes.byref(array_at(ctypes.addressof(strings), TEXT, array.shape))
        self._held.append(numbers := on_host(array))
        return ctypes.byref(in_c(numbers))

    def _describe(self, dataset: Handle, name: bytes | None, attributes: Mapping[str, Any]) -> None:
        """An attribute that no file could hold means nothing to a job."""
        for key, value in attributes.items():
            with contextlib.suppress(Error, ValueError):
                call("dataset_set", dataset, name, str(key).encode(), self._values(value))

    def _add(self, dataset: Handle, name: str, data: Any, dims: Any, attributes: Any) -> None:
        names = None if dims is None else texts(map(str, dims))
        call("dataset_add", dataset, name.encode(), self._values(data), names)
        self._describe(dataset, name.encode(), attributes)

    def _of_array(self, value: Any, groups_times: bool) -> str:
        value = as_array(value)
        dataset = Handle.made_by("dataset", "dataset_open")
        self._held.append(dataset)
        self.callback(dataset.close)
        self._names[dataset.path()] = "<array>"
        name: str | None = "values"
        if not is_labelled(value):
            data, attributes = _with_marker(value) if np.ma.isMaskedArray(value) else (value, {})
            if value.dtype == bool:
                attributes["dtype"] = "bool"
            self._add(dataset, "values", data, None, attributes)
        else:
            from ._labelled import encoded

            name, variables, attributes = encoded(value, groups_times)
            for key, variable in variables.items():
                self._add(dataset, str(key), variable.data, variable.dims, variable.attrs)
            self._describe(dataset, None, attributes)
        return dataset.path() + (f":/{name}" if name else "")

    def _of_list(self, paths: Any) -> str:
        lines = [os.fsencode(os.path.abspath(path)) for path in paths]
        if any(b"\n" in line for line in lines):
            raise Error("a path in a list cannot hold a line break")
        file = self.enter_context(tempfile.TemporaryFile())
        file.write(b"\n".join(lines))
        file.flush()
        self._names[f"@/proc/self/fd/{file.fileno()}"] = "<list>"
        return f"@/proc/self/fd/{file.fileno()}"

    def _text_of(self, value: object, groups_times: bool) -> str:
        if isinstance(value, _SEQUENCES) and names_files(value):
            return self._of_list(value)
        if isinstance(value, _SEQUENCES) or is_array(value):
            return self._of_array(value, groups_times)
        return text_of(value)

    def words(
        self, command: str, options: Mapping[str, Any], operands: Any, keywords: Mapping[str, Any]
    ) -> list[str]:
        """A keyword that is no option binds a name that an expression has."""
        expressions = [keywords.get(key) for key in _EXPRESSIONS]
        expressions += operands[: command == "calc"]
        text = " ".join(str(item) for item in expressions if isinstance(item, str | list | tuple))
        operand = functools.partial(self._text_of, groups_times="by" in keywords)
        words, bindings = [], []
        for key, value in keywords.items():
            if key in options:
                is_listed = isinstance(value, _SEQUENCES) and key != "to"
                takes_array = key in _TAKE_OPERANDS and (is_array(value) or is_listed)
                words += words_of(options[key], operand(value) if takes_array else value)
            elif key in re.findall(r"\w+", text):
                bindings.append(f"{key}={operand(value)}")
            else:
                raise Error(f"{command} has no option {key}; see help(cudist.{command})")
        return [*words, "--", *map(operand, operands), *bindings]

    def plain(self, message: str) -> str:
        """Without the paths that the user never gave."""
        pattern = r"(@?/proc/self/fd/\d+)(:/values\b)?"
        return re.sub(pattern, lambda match: self._names.get(match[1], match[0]), message)
