"""Exact arithmetic on HDF5 and netCDF arrays, and reads of them into NumPy or onto a GPU.

Each job of the program is a function here, with its options as keywords."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _jobs, _library, _reader, _running
from ._gpu import GpuArray
from ._library import Error
from ._reader import Reader, open

__version__: str = _library.call("version").decode()
__all__ = ["Error", "GpuArray", "Reader", "open"]

for _command in _library.TABLE["commands"]:
    globals()[_command["name"]] = _jobs.function_for(_command)
open.__doc__ = f"{open.__doc__}{_jobs.help_on(_reader.OPTIONS | _running.HARDWARE)}"
Error.__module__ = GpuArray.__module__ = Reader.__module__ = __name__

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Any]: ...
