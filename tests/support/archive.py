"""The small files that the manual's examples name."""

import h5py
import numpy as np

from . import netcdf


def weather(path, rng, years, shift=0):
    """Monthly fields on a coarse grid."""
    count = 12 * len(years)
    starts = 360 * (years[0] - 2001) + 30.0 * np.arange(count)
    shape, axes = (count, 7, 12), "time lat lon"
    lat = np.linspace(-90, 90, 7)
    t2m = 245 + 55 * np.cos(np.radians(lat))[:, None] + rng.integers(-8, 9, shape) + shift
    variables = {
        "time": netcdf.days(starts + 15, "2001-01-01", calendar="360_day", bounds="time_bnds"),
        "time_bnds": ("time bnds", np.stack([starts, starts + 30], 1)),
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", 30.0 * np.arange(12), {"units": "degrees_east"}),
        "t2m": (axes, t2m.astype("f4"), {"units": "K"}),
    }
    for name in "uv":
        variables[name] = (axes, rng.integers(1, 20, shape).astype("f4"), {"units": "m s-1"})
    netcdf.write(path, variables, unlimited=["time"])


def flip(source, path):
    """The same temperatures on other axes, in another order."""
    t2m, lat, lon, time = (netcdf.read(source, name) for name in ("t2m", "lat", "lon", "time"))
    data = np.roll(t2m.data[:, ::-1], 6, 2).transpose(0, 2, 1)
    variables = {
        "time": netcdf.days(time.data, "2001-01-01", calendar="360_day"),
        "latitude": ("latitude", lat.data[::-1], {"units": "degrees_north"}),
        "longitude": ("longitude", lon.data - 180, {"units": "degrees_east"}),
        "t2m": ("time longitude latitude", data, {"units": "K"}),
    }
    netcdf.write(path, variables)


def particles(group, rng):
    group["Masses"] = rng.integers(1, 4, 50).astype("f4")
    group["Velocities"] = rng.integers(-9, 10, (50, 3)).astype("f4")


def solver(path, blown_up):
    with h5py.File(path, "w") as file:
        file["density"] = np.ones((4, 8, 8))
        pressure = file.create_dataset("pressure", data=np.full((4, 8, 8), 2.0))
        if blown_up:
            pressure[2, 5, 1], pressure[3, 5, 1] = 2.5, np.nan


def write():
    rng = np.random.default_rng(1)
    weather("era.nc", rng, [2001, 2002, 2003])
    flip("era.nc", "flipped.nc")
    for number in range(3):
        weather(f"era_{2001 + number}.nc", rng, [2001 + number])
        weather(f"member{number}.nc", rng, [2001], number)
        with h5py.File(f"snap_099.{number}.hdf5", "w") as file:
            particles(file.create_group("PartType0"), rng)
    netcdf.write("fx.nc", {"lsm": ("lat lon", rng.integers(2, size=(7, 12)).astype("f4"))})
    regions = np.repeat([[1], [1], [1], [-9], [7], [7], [7]], 12, 1).astype("i4")
    netcdf.write("regions.nc", {"id": ("lat lon", regions, {"_FillValue": np.int32(-9)})})
    observed = {
        "lat": ("lat", [-45.0, 45], {"units": "degrees_north"}),
        "lon": ("lon", [-120.0, 0, 120], {"units": "degrees_east"}),
        "t2m": ("lat lon", np.full((2, 3), 285, "f4"), {"units": "K"}),
    }
    netcdf.write("obs.nc", observed)
    with h5py.File("snap.h5", "w") as file:
        particles(file, rng)
        file["Coordinates"] = np.random.default_rng(2).normal(size=(50, 3))
        file["table"] = np.array([(1, 0.5), (2, 1.5)], [("id", "i4"), ("energy", "f8")])
    with h5py.File("run.h5", "w") as file:
        file["frames"] = rng.integers(20, 90, (10, 16, 16)).astype("u2")
        file["frames"][:, 3, 4] = 65535
    with h5py.File("dark.h5", "w") as file:
        file["dark"] = rng.integers(20, size=(16, 16)).astype("f4")
    for path, lowest in [("darks.h5", 0), ("flats.h5", 100)]:
        with h5py.File(path, "w") as file:
            file["frames"] = rng.integers(lowest, lowest + 20, (4, 16, 16)).astype("u2")
    for path, days in [("rain.nc", np.arange(730) + 0.5), ("hourly.nc", np.arange(1, 49) / 24)]:
        rain = ("time cell", rng.gamma(0.5, 4, (len(days), 3)).astype("f4"), {"units": "mm"})
        netcdf.write(path, {"time": netcdf.days(days, "2001-01-01"), "pr": rain})
    solver("before.h5", False)
    solver("after.h5", True)
