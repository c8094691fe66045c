"""The right answers, from Python's integers and fractions. Nothing here comes from cudist."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import h5py
import numpy as np

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
TYPES = INTEGERS + FLOATS


@dataclass
class Array:
    """Stored elements with their attributes."""

    data: np.ndarray
    attrs: dict = field(default_factory=dict)

    def __getitem__(self, index):
        return Array(np.asarray(self.data[index]), self.attrs)

    def save(self, path, **layout):
        with h5py.File(path, "w") as file:
            file.create_dataset("x", data=self.data, **layout).attrs.update(self.attrs)
        return path

    @property
    def packed(self):
        return "scale_factor" in self.attrs

    @property
    def integer(self):
        return self.data.dtype.kind != "f" and not self.packed

    def missing(self, skip_nan=False):
        gone = np.zeros(self.data.shape, bool)
        for name in ("_FillValue", "missing_value"):
            for marker in np.ravel(self.attrs.get(name, [])):
                gone |= self.data == marker
                skip_nan |= marker != marker
        return gone | (self.data != self.data) if skip_nan else gone

    def values(self, keep):
        """Integers, fractions, and floats for what a fraction cannot be."""
        values = [v if _special(v) else Fraction(v) for v in self.data[keep].tolist()]
        if not self.packed:
            return values
        scale, offset = (Fraction(float(self.attrs[n])) for n in ("scale_factor", "add_offset"))
        return [Fraction(v) * scale + offset for v in values]

    def operand(self):
        """What an element-wise operation or a dot product takes."""
        if self.packed:
            return self.data.astype("f8") * self.attrs["scale_factor"] + self.attrs["add_offset"]
        return self.data.astype("f4" if self.data.dtype.str[1:] == "f2" else self.data.dtype.name)


def _special(value):
    return isinstance(value, float) and (value == 0 or not math.isfinite(value))


def _not_finite(values):
    return [v for v in values if isinstance(v, float) and v != 0]


def nearest(value):
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def total(values):
    odd = _not_finite(values)
    return sum(odd) if odd else sum((v for v in values if v != 0), Fraction(0))


def root(value):
    """A last bit that is set when the root is inexact makes the one rounding right."""
    if isinstance(value, float):
        return math.sqrt(value)
    scaled = value * 4**1200
    whole = math.isqrt(math.floor(scaled))
    return nearest(Fraction(2 * whole + (whole * whole != scaled), 2**1201))


def reduce(name, values, integer):
    """sum, mean, min or max."""
    if name == "sum":
        return int(total(values)) if integer else nearest(total(values))
    if not values:
        return None
    if name == "mean":
        return nearest(total(values) / len(values))
    if any(v != v for v in values):
        return math.nan
    pick = min if name == "min" else max
    best = pick(values, key=order)
    return int(best) if integer else nearest(best)


def enough(count, size, min_count):
    """Unless the user says otherwise, elements of which none counts have no sum."""
    return count >= (min(size, 1) if min_count is None else min_count)


def stats(array, skip_nan=False, ddof=0, min_count=None):
    gone = array.missing(skip_nan)
    values = array.values(~gone)
    n, squares = len(values), total([v * v for v in values])
    figures = {name: reduce(name, values, array.integer) for name in ("min", "max", "sum", "mean")}
    figures.update(variance=None, std=None, norm=root(squares))
    if n > ddof:
        variance = math.nan if _not_finite(values) else squares - total(values) ** 2 / n
        figures.update(variance=nearest(variance / (n - ddof)), std=root(variance / (n - ddof)))
    counts = {"count": n, "missing": int(gone.sum()), "nan_count": sum(v != v for v in values)}
    return {**counts, **(figures if enough(n, gone.size, min_count) else dict.fromkeys(figures))}


def dot(a, b, min_count=None):
    keep = ~(a.missing() | b.missing())
    products = []
    for x, y in zip(a.operand()[keep].tolist(), b.operand()[keep].tolist()):
        finite = math.isfinite(x) and math.isfinite(y)
        products.append(Fraction(x) * Fraction(y) if finite else x * y)
    value = reduce("sum", products, a.integer and b.integer)
    value = value if enough(len(products), keep.size, min_count) else None
    return {"count": len(products), "missing": keep.size - len(products), "dot": value}


def figures(name, arrays, ddof=0, min_count=None):
    """What a command gives for whole arrays, apart from the totals `count` and `missing`."""
    if name == "dot":
        return {name: dot(*arrays, min_count)[name]}
    array = arrays[0]
    if name in ("stats", "var", "std"):
        every = stats(array, False, ddof, min_count)
        return every if name == "stats" else {name: every["variance" if name == "var" else name]}
    values = array.values(~array.missing())
    if not enough(len(values), 0 if name == "count" else array.data.size, min_count):
        return {name: None}
    return {name: len(values) if name == "count" else reduce(name, values, array.integer)}


def along(name, arrays, axes, **options):
    """For each figure an array of Python objects, with None where a cell has no value."""
    kept = [d for d in range(arrays[0].data.ndim) if d not in axes]
    moved = [Array(a.data.transpose(kept + sorted(axes)), a.attrs) for a in arrays]
    shape = moved[0].data.shape[: len(kept)]
    empty = [Array(np.zeros(0))] * len(arrays)
    cells = {key: np.empty(shape, object) for key in figures(name, empty)}
    for index in np.ndindex(shape):
        for key, value in figures(name, [a[index] for a in moved], **options).items():
            cells[key][index] = value
    return cells


def large_sum(data):
    """The same as reduce("sum"), but quick enough for millions of elements."""
    data = np.ravel(data)
    if data.dtype.kind != "f":
        return sum(data.tolist())
    if not np.isfinite(data).all():
        return sum(data[~np.isfinite(data)].tolist())
    fraction, exponent = np.frexp(data.astype("f8"))
    whole = (fraction * 2.0**53).astype("i8")
    exact = 0
    for shift, part in ((0, whole & (2**26 - 1)), (26, whole >> 26)):
        sums = np.bincount(exponent + 1100, part)
        exact += sum(int(s) << (e + shift) for e, s in enumerate(sums.tolist()))
    return nearest(Fraction(exact, 2 ** (1100 + 53)))


def shown(value):
    """Text in which -0.0 differs from 0.0, 1 from 1.0, and NaN equals JSON's "nan"."""
    if isinstance(value, dict):
        return {key: shown(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shown(item) for item in value]
    return str(value)


def positions(array, skip_nan=False, index=()):
    """What stats adds for a whole array. `index` has the slices that `array` was cut with."""
    gone, nans = array.missing(skip_nan), array.data != array.data
    starts = [part.start for part in index] + [0] * (array.data.ndim - len(index))
    places = (np.argwhere(~gone) + starts).astype(int).tolist()
    values = array.values(~gone)
    found = {
        "first_nan_at": (np.argwhere(nans)[0] + starts).astype(int).tolist() if nans.any() else None
    }
    for name in ("min", "max"):
        found[f"{name}_at"] = places[arg_extreme(name, values)] if values else None
    markers = [
        m for name in ("_FillValue", "missing_value") for m in np.ravel(array.attrs.get(name, []))
    ]
    if array.data.dtype.kind == "f" and (skip_nan or any(m != m for m in markers)):
        found["missing_nan"] = int(nans.sum())
    return found


def arg_extreme(name, values):
    """The first NaN, or else the first of the least or the greatest."""
    nans = [i for i, v in enumerate(values) if v != v]
    pick = min if name == "min" else max
    return nans[0] if nans else pick(range(len(values)), key=lambda i: order(values[i]))


def order(value):
    return value, math.copysign(1, value) if value == 0 else 0


def without_positions(result):
    return {key: value for key, value in result.items() if not key.endswith(("_at", "_nan"))}


def quantile(values, q, method, integer):
    """`q` is a fraction."""
    if not values or any(v != v for v in values):
        return math.nan if values else None
    values, place = sorted(values, key=order), q * (len(values) - 1)
    low, high = values[math.floor(place)], values[math.ceil(place)]
    if method != "linear":
        value = {"lower": low, "higher": high, "nearest": values[round(place)]}[method]
        return int(value) if integer else nearest(value)
    if order(low) == order(high):
        return nearest(low)
    if _not_finite([low, high]):
        return total([low, high])
    return nearest(Fraction(low) + (Fraction(high) - Fraction(low)) * (place % 1))


def weighted(name, x, w, ddof, integer):
    """Of the values and weights that count."""
    if not x:
        return None
    finite = all(math.isfinite(v) for v in x + w)
    products = total(
        [
            Fraction(a) * Fraction(b) if math.isfinite(a) and math.isfinite(b) else a * b
            for a, b in zip(x, w)
        ]
    )
    weights = total([Fraction(b) if math.isfinite(b) else b for b in w])
    if name == "sum":
        return int(products) if integer else nearest(products)
    if weights == 0 or (name != "mean" and weights <= ddof):
        return None
    if not finite:
        divisor = weights if isinstance(weights, float) else 1 if weights > 0 else -1
        return products / divisor if name == "mean" else math.nan
    if name == "mean":
        return nearest(products / weights)
    variance = sum(Fraction(b) * (Fraction(a) - products / weights) ** 2 for a, b in zip(x, w)) / (
        weights - ddof
    )
    return nearest(variance) if name == "var" else root(variance)


def exact_values(array):
    """Packed elements are unpacked without any rounding."""
    if not array.packed:
        return array.operand()
    values = array.values(np.ones(array.data.shape, bool))
    return np.array(values, object).reshape(array.data.shape)


def nearest_float32(value):
    """Of a fraction, or of a float that is not finite."""
    if isinstance(value, float) or value == 0:
        return float(value)
    unit = Fraction(2) ** (max(math.frexp(float(value))[1], -125) - 24)
    return math.copysign(round(value / unit) * unit, value)
