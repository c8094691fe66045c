"""Small netCDF files, written and read by netCDF4."""

import h5py
import numpy as np

from . import optional
from .oracle import Array


def write(path, variables, form="NETCDF4", unlimited=(), attrs=None, layout=None):
    """`variables` has for each name its dimensions, its stored elements and perhaps attributes.
    `layout` has netCDF4's arguments for some of them."""
    with optional.module("netCDF4").Dataset(path, "w", format=form) as file:
        file.setncatts(attrs or {})
        for name, (dimensions, data, *rest) in variables.items():
            data, own = np.asarray(data), dict(*rest)
            dimensions = dimensions.split()
            for dimension, size in zip(dimensions, data.shape):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, None if dimension in unlimited else size)
            options = {"fill_value": own.pop("_FillValue", None), **(layout or {}).get(name, {})}
            dtype = str if data.dtype.kind == "U" else data.dtype.newbyteorder("=")
            variable = file.createVariable(name, dtype, dimensions, **options)
            variable.set_auto_maskandscale(False)
            variable.setncatts(own)
            if data.size:
                variable[tuple(slice(0, size) for size in data.shape)] = data.astype(
                    object if dtype is str else dtype
                )
    return path


def repeat_chunks(path, name, steps):
    """For benchmarks: lengthens a variable with a chunk per step by repeating those chunks."""
    with h5py.File(path, "r+") as file:
        variable, rest = file[name].id, (0,) * (file[name].ndim - 1)
        chunks = [variable.read_direct_chunk((step, *rest))[1] for step in range(variable.shape[0])]
        variable.set_extent((steps, *variable.shape[1:]))
        for step in range(len(chunks), steps):
            variable.write_direct_chunk((step, *rest), chunks[step % len(chunks)])
        return file[name].nbytes


def days(values, since="2000-01-01", **attrs):
    """A time coordinate."""
    return ("time", np.asarray(values, "f8"), {"units": f"days since {since}", **attrs})


def result_of(file):
    """An output's result, whatever its name: it is the first variable that was made."""
    return next(iter((file["/"] if isinstance(file, h5py.File) else file.variables).values()))


def read(path, name=None):
    """Without netCDF4, which is then not needed."""
    with h5py.File(path) as file:
        name = name or result_of(file).name
        attrs = {k: v.decode() if isinstance(v, bytes) else v for k, v in file[name].attrs.items()}
        return Array(np.asarray(file[name][()]), attrs)


def cells(path, name=None):
    """Nested lists, with None for what is missing."""
    array = read(path, name)
    return np.where(array.missing(), None, array.data.astype(object)).tolist()
