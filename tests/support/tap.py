"""Runs a file's tests and reports them in TAP. A test's name is its docstring."""

import ctypes
import os
import sys
import tempfile
import traceback

FE_DFL_ENV = -1
_tests = []


class Skip(Exception):
    """Raised with the reason why a test cannot run here."""


def test(function):
    _tests.append((function.__doc__.strip(), function))
    return function


def each(cases):
    """One test per case. The docstring is a format for the case."""

    def register(function):
        for case in cases:
            _tests.append((function.__doc__.format(case), lambda case=case: function(case)))

    return register


def equal(got, expected, context=""):
    assert got == expected, f"{context}\n     got {got!r}\nexpected {expected!r}"


def main():
    """Runs in a scratch folder. Arguments choose tests by a part of their names."""
    chosen = [t for t in _tests if all(word in t[0] for word in sys.argv[1:])]
    print(f"1..{len(chosen)}", flush=True)
    with tempfile.TemporaryDirectory(prefix="cudist-test-") as scratch:
        os.chmod(scratch, 0o755)
        for number, (name, function) in enumerate(chosen, 1):
            os.mkdir(f"{scratch}/{number}")
            os.chdir(f"{scratch}/{number}")
            # Loading Debian's HDF5 plugins makes a process flush subnormal numbers to zero.
            ctypes.CDLL("libm.so.6").fesetenv(ctypes.c_void_p(FE_DFL_ENV))
            try:
                function()
                print(f"ok {number} - {name}", flush=True)
            except Skip as reason:
                print(f"ok {number} - {name} # SKIP {reason}", flush=True)
            except Exception:
                details = traceback.format_exc().rstrip().replace("\n", "\n# ")
                print(f"not ok {number} - {name}\n# {details}", flush=True)
        os.chdir("/")
