"""Seeded random expressions, and what NumPy makes of them."""

import operator
from dataclasses import dataclass

import numpy as np

from .samples import pick

OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
}
CASTS = [
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float32",
    "float64",
]


@dataclass
class Term:
    text: str
    value: np.ndarray  # or a Python number
    missing: np.ndarray = np.False_
    wrong: np.ndarray = np.False_  # where an integer wrapped, or was divided by zero

    @property
    def kind(self):
        return self.value.dtype.kind if hasattr(self.value, "dtype") else "n"


def _values(terms):
    """NumPy 1 types a Python number by its value, so there it is given NumPy 2's type."""
    values = [term.value for term in terms]
    if np.__version__ >= "2":
        return values
    dtype = np.result_type(*[term.value.dtype for term in terms if term.kind != "n"])
    for value in values:
        if isinstance(value, float) and dtype.kind != "f":
            dtype = np.dtype("f8")
        elif isinstance(value, int) and dtype.kind == "b":
            dtype = np.dtype("i8")
    return [np.full(1, term.value, dtype) if term.kind == "n" else term.value for term in terms]


def _exact(value):
    return np.asarray(value).astype(object)


def _apply(text, function, *terms, exact=None):
    """`exact` gives the result on Python's integers, and None where there is none."""
    result = Term(text, function(*_values(terms)))
    for term in terms:
        result.missing, result.wrong = result.missing | term.missing, result.wrong | term.wrong
    if exact and result.kind in "iu":
        right = np.frompyfunc(exact, len(terms), 1)(*[_exact(term.value) for term in terms])
        result.wrong = result.wrong | (right != result.value.astype(object))
    return result


def _signed_extreme(function, first):
    """NumPy leaves the choice between 0.0 and -0.0 to the CPU."""

    def extreme(x, y):
        value = function(x, y)
        zero = np.where(
            first(np.signbit(np.asarray(x, "f8")), np.signbit(np.asarray(y, "f8"))), -0.0, 0.0
        )
        return np.where((x == y) & (value == 0), zero.astype(value.dtype), value)

    return extreme


def _as_float(term):
    """Where NumPy would take float16, cudist has float32."""
    small = term.kind in "biu" and term.value.dtype.itemsize == 1
    return Term(term.text, term.value.astype("f4"), term.missing, term.wrong) if small else term


def _number(rng, other):
    value = pick(
        rng,
        [0, 1, 2, 3, 7, 100, 0.5, 273.15, 1e-3, 1e30] + ([-2, -1.5] if other.kind != "u" else []),
    )
    return Term(f"({value!r})", value)


def _condition(term):
    """The complement of an integer is refused as one."""
    return f"({term.text} != 0)" if "~" in term.text and term.kind != "b" else term.text


def _binary(rng, a, b):
    choice = pick(
        rng, [*OPERATORS, *OPERATORS, *COMPARISONS, "minimum", "maximum", "and", "or", "&", "|"]
    )
    text = f"({a.text} {choice} {b.text})"
    if choice in OPERATORS and not a.kind == b.kind == "b":
        function = OPERATORS[choice]
        return _apply(
            text,
            function,
            a,
            b,
            exact=lambda x, y: function(x, y) if y or choice in "+-*" else None,
        )
    if choice in ("minimum", "maximum"):
        function = _signed_extreme(
            getattr(np, choice), np.logical_or if choice == "minimum" else np.logical_and
        )
        return _apply(f"{choice}({a.text}, {b.text})", function, a, b)
    if choice in ("and", "or"):
        truths = [Term("", np.asarray(t.value) != 0, t.missing, t.wrong) for t in (a, b)]
        text = f"({_condition(a)} {choice} {_condition(b)})"
        return _apply(text, getattr(np, f"logical_{choice}"), *truths)
    if choice in "&|" and np.result_type(*_values([a, b])).kind != "f":
        return _apply(text, operator.and_ if choice == "&" else operator.or_, a, b)
    choice = choice if choice in COMPARISONS else "<"
    compare = COMPARISONS[choice]
    if a.kind in "iu" and b.kind in "iu":
        return _apply(
            f"({a.text} {choice} {b.text})",
            lambda x, y: compare(_exact(x), _exact(y)).astype(bool),
            a,
            b,
        )
    return _apply(f"({a.text} {choice} {b.text})", compare, a, b)


def _unary(rng, a):
    choice = pick(
        rng,
        [
            "-",
            "abs",
            "sqrt",
            "floor",
            "ceil",
            "round",
            "square",
            "~",
            "not",
            "isnan",
            "isfinite",
            "ismissing",
            "radians",
            "degrees",
            "cast",
            "cast",
        ],
    )
    call = f"{choice}({a.text})"
    if choice in ("-", "abs") and a.kind != "b":
        function = operator.neg if choice == "-" else abs
        return _apply(f"({call})", function, a, exact=function)
    if choice in ("sqrt", "radians", "degrees"):
        return _apply(call, getattr(np, choice), _as_float(a))
    if choice in ("floor", "ceil", "round"):
        return _apply(call, getattr(np, choice) if a.kind == "f" else np.copy, a)
    if choice == "square" and a.kind != "b":
        return _apply(f"({a.text} ** 2)", np.square, a, exact=lambda x: x * x)
    if choice == "~" and a.kind != "f":
        return _apply(f"({call})", np.invert, a)
    if choice in ("isnan", "isfinite"):
        return _apply(call, getattr(np, choice), a)
    if choice == "ismissing":
        gone = np.broadcast_to(a.missing, a.value.shape)
        return Term(call, gone, np.False_, a.wrong & ~gone)
    if choice == "cast":
        dtype = pick(rng, CASTS)
        return _apply(
            f"{dtype}({a.text})",
            lambda x: x.astype(dtype),
            a,
            exact=lambda x: int(x) if abs(x) < np.inf else None,
        )
    return _apply(f"(not {_condition(a)})", np.logical_not, a)


def random(rng, names, depth):
    """`names` are Terms whose arrays have at least one axis."""
    if depth == 0:
        return pick(rng, names)
    a, choice = random(rng, names, depth - 1), rng.random()
    b = _number(rng, a) if rng.random() < 0.3 else random(rng, names, int(rng.integers(depth)))
    a, b = (a, b) if choice < 0.3 or rng.random() < 0.5 else (b, a)
    if choice < 0.3:
        return _unary(rng, a)
    if choice < 0.85:
        return _binary(rng, a, b)
    test = random(rng, names, depth - 1)
    first = test.value != 0
    return Term(
        f"where({_condition(test)}, {a.text}, {b.text})",
        np.where(first, *_values([a, b])),
        test.missing | ~test.wrong & np.where(first, a.missing, b.missing),
        test.wrong | np.where(first, a.wrong, b.wrong),
    )
