"""xarray's objects as the operands of jobs, and as their results."""

import contextlib
import os
import re
import warnings
from typing import Any

import numpy as np
import xarray
from xarray import conventions

from ._library import Error
from ._xarray import undecoded

_KEPT_ENCODING = ("units", "calendar", "bounds", "grid_mapping", "cell_measures")
# xarray does not apply these, and keeps them through arithmetic that has made them false.
_RANGES = ("valid_range", "valid_min", "valid_max")
# A DataArray has no place for the bounds of a coordinate, so they go into that one's encoding.
_BOUNDS = "cudist_bounds"


def _bounds_name(variable: Any) -> Any:
    return variable.encoding.get("bounds") or variable.attrs.get("bounds")


def _bounds_in(dataset: Any, name: Any) -> tuple[Any, Any] | None:
    """The values of a coordinate, and the two bounds of each."""
    coordinate = dataset.variables.get(name)
    bounds = None if coordinate is None else dataset.variables.get(_bounds_name(coordinate))
    if bounds is None or coordinate.ndim > 1 or bounds.shape != (*coordinate.shape, 2):
        return None
    return coordinate.values.ravel(), bounds.values.reshape(-1, 2)


def _lost_bounds(name: Any, coordinate: Any) -> Any:
    """From the job that made the coordinate, or the file that it was read from. None unless that
    has each of its values."""
    known, source = coordinate.encoding.get(_BOUNDS), coordinate.encoding.get("source", "")
    if not known and os.path.isfile(source):
        with contextlib.suppress(Error, KeyError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with undecoded(source) as stored:
                pair = stored[[name, _bounds_name(coordinate)]]
                use_cftime = coordinate.dtype == object or None
                known = _bounds_in(xarray.decode_cf(pair, use_cftime=use_cftime), name)
    if not known or coordinate.ndim > 1 or known[0].dtype != coordinate.dtype:
        return None
    places = {value: place for place, value in enumerate(known[0].tolist())}
    found = [places.get(value) for value in coordinate.values.ravel().tolist()]
    if None in found or len(places) < len(known[0]):
        return None
    bounds = known[1][found].reshape(*coordinate.shape, 2)
    return xarray.Variable((*coordinate.dims, "bnds"), bounds)


def _are_dates(variable: Any) -> bool:
    first = variable.values.flat[0] if variable.dtype == object and variable.size else None
    return variable.dtype.kind == "M" or hasattr(first, "calendar")


def _start_months(coordinate: Any) -> bool:
    if not _are_dates(coordinate) or coordinate.size < 2:
        return False
    dates = xarray.DataArray(coordinate.values.ravel()).dt
    return bool(((dates.day == 1) & (dates.hour == 0)).all())


def _restore_bounds(dataset: Any, groups_times: bool) -> None:
    for name in list(dataset.coords):
        coordinate = dataset.variables[name]
        lost = _bounds_name(coordinate)
        if not lost or lost in dataset.variables:
            continue
        if (bounds := _lost_bounds(name, coordinate)) is not None:
            dataset.coords[lost] = bounds
        elif groups_times and _start_months(coordinate):
            raise Error(
                f"{name} lacks its bounds {lost}, which say whether each date starts its month "
                "or ends the one before; give the whole Dataset and name the variable in expr, "
                f"or drop 'bounds' from the attrs and encoding of {name}"
            )


def _with_plain_coordinates(dataset: Any) -> Any:
    """Intervals, periods, the tuples of a MultiIndex and the like are paired as text."""
    for name in list(dataset.coords):
        coordinate = dataset.variables[name]
        is_numpys = isinstance(coordinate.dtype, np.dtype)
        if is_numpys and (coordinate.dtype != object or _are_dates(coordinate)):
            continue
        labels = np.array([str(item) for item in np.asarray(coordinate, object).flat], object)
        if getattr(dataset.indexes.get(name), "nlevels", 1) > 1 and name in dataset.dims:
            dataset = dataset.reset_index(name)
        dataset = dataset.assign_coords({name: (coordinate.dims, labels.reshape(coordinate.shape))})
    return dataset


def encoded(value: Any, groups_times: bool) -> tuple[str | None, dict[str, Any], dict[str, Any]]:
    """The name of a DataArray, and the variables and attributes as xarray would write them, but
    without any packing that they were read with."""
    name = None
    if isinstance(value, xarray.DataArray):
        if value.dtype.kind not in "biuf":
            raise Error(f"cudist does not compute on {value.dtype}")
        is_own = isinstance(value.name, str) and re.fullmatch(r"\w+", value.name)
        name = str(value.name) if is_own and value.name not in value.coords else "values"
        value = value.to_dataset(name=name)
    dataset = _with_plain_coordinates(value.compute().copy())
    _restore_bounds(dataset, groups_times)
    for variable in dataset.variables.values():
        variable.encoding = {k: v for k, v in variable.encoding.items() if k in _KEPT_ENCODING}
        variable.attrs = {k: v for k, v in variable.attrs.items() if k not in _RANGES}
    encoder: Any = conventions
    variables, attributes = encoder.cf_encoder(*encoder.encode_dataset_coordinates(dataset))
    for variable in variables.values():
        if variable.dtype.kind == "f" and "_FillValue" in variable.attrs:
            others = variable.attrs.get("missing_value", [])
            variable.attrs["missing_value"] = np.append(others, np.nan).astype(variable.dtype)
    return name, variables, attributes


def _keep_integers(name: Any, variable: Any) -> None:
    """xarray makes floats of integers that have a marker, even if none is missing."""
    if variable.dtype.kind not in "iu" or "_FillValue" not in variable.attrs:
        return
    there = variable.values[variable.values != variable.attrs["_FillValue"]]
    if there.size == variable.size:
        del variable.attrs["_FillValue"]
    elif there.size > 0 and max(int(there.max()), -int(there.min())) > 2**53:
        raise Error(
            f"{name} has missing values, and integers that float64 would round; "
            "give an output, or out_dtype='float64'"
        )


def load(path: str) -> Any:
    """A job's output, with coordinates for whatever describes a result. A result in days stays a
    number."""
    with undecoded(path) as stored:
        described = stored.load()
    for name, variable in described.variables.items():
        variable.encoding = {}
        _keep_integers(name, variable)
    described.set_close(None)
    unnamed = [name for name in described.dims if name.startswith("phony_dim_")]
    described = described.rename_dims({name: name.removeprefix("phony_") for name in unnamed})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Variable.* referenced in .* not in variables")
        result = xarray.decode_cf(described, decode_coords="all", decode_timedelta=False).load()
    for name, variable in result.variables.items():
        if known := _bounds_in(result, name):
            variable.encoding[_BOUNDS] = known
    return result
