"""xarray's engine "cudist". It hands over the stored values, and xarray decodes them."""

import functools
import itertools
import os
import threading
import warnings
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from ._library import Handle
from ._reader import Reader

# netCDF keeps these for itself.
_HIDDEN = set(
    "CLASS NAME DIMENSION_LIST DIMENSION_LABELS REFERENCE_LIST _NCProperties _Netcdf4Dimid "
    "_Netcdf4Coordinates _nc3_strict".split()
)
_opening = threading.Lock()


class _Stored(BackendArray):
    def __init__(self, operand: str, shape: tuple[int, ...], dtype: str) -> None:
        self.operand, self.shape, self.dtype = operand, shape, np.dtype(dtype)
        self.reader: Reader | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "reader": None}

    def __deepcopy__(self, memo: object) -> "_Stored":
        return self

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        with _opening:
            if self.reader is None:
                self.reader = Reader((self.operand,), "cpu", {"raw": True})
            reader = self.reader
        return np.asarray(reader[key], self.dtype)

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)


def _attributes(record: dict[str, Any]) -> dict[str, Any]:
    attributes = {}
    for name, stored in record.items():
        values = stored["values"]
        if stored["dtype"] != "string":
            values = np.array(
                [float(x) if isinstance(x, str) else x for x in values], stored["dtype"]
            )
        elif not values:
            values = [""]
        if name not in _HIDDEN:
            attributes[name] = values[0] if len(values) == 1 else values
    return attributes


def _dimensions(entry: dict[str, Any], unnamed: dict[tuple[int, int], str]) -> list[str]:
    """As in netCDF, axes without names share a dimension if they have one length."""
    names: list[str] = []
    for name, length in zip(entry["dimensions"], entry["shape"]):
        choices = (
            unnamed.setdefault((length, n), f"phony_dim_{len(unnamed)}") for n in itertools.count()
        )
        names.append(name or next(choice for choice in choices if choice not in names))
    return names


def _data(entry: dict[str, Any], operand: str) -> Any:
    shape = tuple(entry["shape"])
    if entry["dtype"] != "string":
        return indexing.LazilyIndexedArray(_Stored(operand, shape, entry["dtype"]))
    values = entry["texts"]["values"]
    if entry["characters"]:
        return np.array([text.encode() for text in values], f"S{entry['characters']}").reshape(
            shape
        )
    return np.array(values, object).reshape(shape)


def _close(stored: list[_Stored]) -> None:
    for array in stored:
        array.reader = None


def undecoded(path: str, group: str | None = None, drop: Any = ()) -> Any:
    group = "/" + (group or "").strip("/")
    record = Handle.made_by("result", "describe", os.fsencode(path), group.encode()).record()
    variables, unnamed, stored = {}, dict[tuple[int, int], str](), []
    for entry in record["variables"]:
        name = entry["name"]
        if name in drop:
            continue
        if entry["dtype"] is None:
            warnings.warn(f"{path}: {name} is neither numbers nor text, and is left out")
            continue
        dims, data = _dimensions(entry, unnamed), _data(entry, f"{path}:{group.rstrip('/')}/{name}")
        encoding = {"source": path, "preferred_chunks": dict(zip(dims, entry["chunks"] or ()))}
        variables[name] = xarray.Variable(dims, data, _attributes(entry["attributes"]), encoding)
        stored += [data.array] if entry["dtype"] != "string" else []

    dataset = xarray.Dataset(variables, attrs=_attributes(record["attributes"]))
    dataset.set_close(functools.partial(_close, stored))
    return dataset


class Engine(BackendEntrypoint):
    description = "Reads HDF5 and netCDF files on all cores, with cudist"

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: Any = None,
        mask_and_scale: Any = True,
        decode_times: Any = True,
        concat_characters: Any = True,
        decode_coords: Any = True,
        use_cftime: Any = None,
        decode_timedelta: Any = None,
        group: str | None = None,
    ) -> Any:
        path = os.path.abspath(os.path.expanduser(filename_or_obj))
        drop = [drop_variables] if isinstance(drop_variables, str) else list(drop_variables or ())
        return xarray.decode_cf(
            undecoded(path, group, drop),
            mask_and_scale=mask_and_scale,
            decode_times=decode_times,
            concat_characters=concat_characters,
            decode_coords=decode_coords,
            use_cftime=use_cftime,
            decode_timedelta=decode_timedelta,
        )
