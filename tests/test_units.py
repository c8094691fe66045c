"""Units: which go together, what results have, and --to-units."""

import numpy as np
from support import batch, netcdf, tap

THREE = batch.Way(ranks=3)


def save(**units):
    netcdf.write(
        "a.nc", {n: ("n", [2.0, 6], {"units": text} if text else {}) for n, text in units.items()}
    )


@tap.each(
    [
        ("m/s", "m s-1"),
        ("kg/m2/s", "kg m**-2 s**-1"),
        ("degC", "Celsius"),
        ("hPa", "mbar"),
        ("psu", "psu"),
        ("K", None),
    ]
)
def alike(units):
    """{0[0]} and {0[1]} go together"""
    save(a=units[0], b=units[1])
    record = batch.run("sub", "a.nc:a", "a.nc:b", "-o", "r.nc", way=THREE)
    tap.equal((record["result"]["sum"], record["warnings"]), (0, []))
    assert batch.compare("a.nc:a", "a.nc:b")["result"]["equal"]


@tap.each([("K", "degC"), ("m", "km"), ("m", "s"), ("%", "1"), ("psu", "g/kg")])
def unlike(units):
    """{0[0]} and {0[1]} are refused together, unless --ignore-units is given"""
    save(a=units[0], b=units[1])
    for text in ("a + b", "a > b", "maximum(a, b)", "where(a > 3, a, b)", "hypot(a, b)"):
        batch.fails(1, [*units, "--ignore-units"], "calc", text, "a.nc", way=THREE)
        batch.run("calc", text, "a.nc", "--ignore-units")
    tap.equal(batch.run("calc", "a * b", "a.nc")["result"]["sum"], 40)
    assert units[0] in batch.compare("a.nc:a", "a.nc:b")["result"]["reason"]
    assert batch.compare("a.nc:a", "a.nc:b", "--ignore-units")["result"]["equal"]


@tap.each([("u * t", "m"), ("sqrt(u*u + u*u)", "m/s"), ("u / t", "m s-2"), ("u + 1", None)])
def derived(case):
    """{0[0]} of m/s and s has the units {0[1]}"""
    save(u="m/s", t="s")
    batch.run("calc", case[0], "a.nc", "-o", "r.nc")
    tap.equal(netcdf.read("r.nc").attrs.get("units"), case[1])


@tap.each(
    [
        (["calc", "u"], "km/h", [7.2, 21.6]),
        (["calc", "t"], "K", [275.15, 279.15]),
        (["calc", "t - t"], "K", [0, 0]),
        (["mean", "-e", "t"], "degF", 39.2),
        (["std", "-e", "t"], "K", 2),
        (["var", "-e", "u"], "cm2 s-2", 40000),
        (["max", "-e", "u + 1", "--units=km"], "m", 7000),
    ]
)
def converted(case):
    """{0[0]} with --to-units {0[1]} gives {0[2]}"""
    save(u="m/s", t="degC")
    for way in batch.ways():
        batch.run(*case[0], "a.nc", "--to-units", case[1], "-fo", "r.nc", way=way)
        np.testing.assert_allclose(netcdf.cells("r.nc"), case[2], rtol=1e-15)
        tap.equal(netcdf.read("r.nc").attrs["units"], case[1])


@tap.test
def inconvertible():
    """--to-units refuses other quantities, and results whose units are not known"""
    save(u="m/s")
    batch.fails(1, ["m/s", "'K'"], "mean", "a.nc", "--to-units=K", way=THREE)
    batch.fails(1, ["not known", "--units"], "calc", "u + 1", "a.nc", "--to-units=km/h")


tap.main()
