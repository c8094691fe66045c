"""The Python package, on this build's library. Without a GPU, that has the mock device."""

import importlib
import os
import sys

from . import launch
from .tap import Skip

FOLDER = str(launch.SOURCE / "python")
ENVIRONMENT = {
    "CUDIST_LIBRARY": str(launch.BUILD / "tests/libcudist.so"),
    "PYTHONPATH": f"{FOLDER}:{os.environ.get('PYTHONPATH', '')}".rstrip(":"),
    "PYTHONDONTWRITEBYTECODE": "1",
}


def need_plain_build():
    if "-fsanitize" in launch.setting("CFLAGS"):
        raise Skip("a library that is built with a sanitizer needs a program that is")


def load():
    need_plain_build()
    if "cudist" not in sys.modules:
        mock = {"CUDIST_MOCK_DEVICE": "4096"} if launch.gpu_absence() else {}
        os.environ.update(ENVIRONMENT, **mock)
        sys.path.insert(0, FOLDER)
        # pip would tell xarray of the engine.
        sys.path.append(str(launch.SOURCE / "tests/support/installed"))
    return importlib.import_module("cudist")


def command(script, ranks=None):
    """For a process of its own."""
    load()
    return launch.command("-c", script, ranks=ranks, program=sys.executable)


def refuses(phrase, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except load().Error as error:
        assert phrase in str(error), str(error)
        return error
    raise AssertionError(f"{arguments} {keywords} was not refused")
