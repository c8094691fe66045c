"""exp and its kin, against mpmath."""

import math

import numpy as np
from support import batch, netcdf, optional, samples, tap
from support.oracle import Array

SPECIAL = [
    0.0,
    1.0,
    0.5,
    2.0,
    3.0,
    10.0,
    1e22,
    5e-324,
    2.3e-308,
    1.7e308,
    709.78,
    745.1,
    math.pi,
    math.pi / 2,
    math.inf,
    math.nan,
]
NEAREST_TO_A_QUARTER_TURN = [
    6381956970095103 * 2.0**797,
    5261692873635770 * 2.0**499,
    45.553093477052,
    14461176.67027838,
]
FUNCTIONS = {
    "exp(x)": "exp",
    "log(x)": "log",
    "log10(x)": "log10",
    "sin(x)": "sin",
    "cos(x)": "cos",
    "tan(x)": "tan",
    "tanh(x)": "tanh",
    "atan2(x, y)": "atan2",
    "hypot(x, y)": "hypot",
    "x ** y": "power",
}


def arguments(rng, name, dtype):
    """Every exponent, the usual ranges, values near 1 and near multiples of pi / 2, and each pair
    of special values."""
    count = round(1500 * max(samples.ROUNDS, 0.2))
    special = SPECIAL + [-value for value in SPECIAL]

    def some():
        scales = [
            0.4,
            2,
            30,
            750,
            2.0**30,
            2.0 ** rng.integers(-60, 0, count),
            2.0 ** rng.integers(0, 70, count),
        ]
        parts = [rng.uniform(-1, 1, count) * scale for scale in scales]
        parts += [
            1 + parts[5],
            rng.integers(2**29, size=count) * (math.pi / 2),
            rng.integers(-20, 20, count),
            NEAREST_TO_A_QUARTER_TURN,
        ]
        return np.concatenate(
            [np.concatenate(parts).astype(dtype), samples.elements(rng, dtype, 2 * count, "wide")]
        )

    x, y = some(), some()
    y[::2] = rng.permutation(y[::2])
    if name == "power":
        x[::3] = np.abs(x[::3])
        y[::3] = rng.uniform(-1, 1, len(y[::3])) * np.log(np.finfo(dtype).max) / np.log(x[::3])
    return [
        np.concatenate([part, np.array(grid, dtype).ravel()])
        for part, grid in zip((x, y), np.meshgrid(special, special))
    ]


@tap.each([(text, dtype) for text in FUNCTIONS for dtype in ("float64", "float32")])
def accuracy(case):
    """{0[0]} of {0[1]} is within 1 ulp, has C's special values, and has the same bits everywhere"""
    text, dtype = case
    mpmath, name = optional.module("mpmath"), FUNCTIONS[text]
    mpmath.mp.prec = 120
    both = arguments(next(samples.rounds(1)), name, dtype)
    Array(both[0]).save("x.h5"), Array(both[1]).save("y.h5")
    both = both[: 1 + ("y)" in text or name == "power")]
    results = set()
    for way in [way for way in batch.ways() if way.ranks <= 3]:
        batch.run("calc", text, "x=x.h5", "y=y.h5", "-fo", "r.h5", way=way)
        results.add(netcdf.read("r.h5").data.tobytes())
    tap.equal(len(results), 1)
    got = np.frombuffer(results.pop(), dtype)
    rough = getattr(np, name.replace("atan2", "arctan2"))(*[part.astype("f8") for part in both])
    worst, tiny = 0, float(np.finfo(dtype).smallest_subnormal)
    for value, near, *point in zip(got.tolist(), rough.tolist(), *[part.tolist() for part in both]):
        ordinary = (
            all(math.isfinite(p) and p != 0 for p in point)
            and math.isfinite(np.array(near, dtype))
            and near != 0
        )
        if not ordinary:
            near = np.array(near, dtype).item()
            assert str(value) == str(near) or (
                value and abs(value - near) <= np.spacing(np.array(abs(near), dtype))
            ), (point, value, near)
            continue
        exact = getattr(mpmath, name)(*map(mpmath.mpf, point)).real
        unit = max(mpmath.ldexp(1, mpmath.frexp(exact)[1] - np.finfo(dtype).nmant - 1), tiny)
        worst = max(worst, abs(value - exact) / unit)
        assert worst < 1, (point, value, exact)
    print(f"# at most {float(worst):.2f} ulp")


tap.main()
