"""Python packages that only some tests need."""

import importlib

from .tap import Skip


def module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Skip(f"{name} is not installed") from None
