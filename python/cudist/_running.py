"""Contexts, and calls that Ctrl-C can stop and that show how far they are."""

import ctypes
import functools
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ._library import TABLE, Handle, Progress, texts
from ._words import options_of, words_of

HARDWARE = options_of(TABLE["context"])
T = TypeVar("T")


@functools.lru_cache(maxsize=16)
def _kept_context(words: tuple[str, ...]) -> Handle:
    return Handle.made_by("context", "context_open", texts(words))


def take_context(keywords: dict[str, Any], comm: Any = None) -> Handle:
    """Takes the keywords for the hardware out. The caller closes a context with a communicator."""
    given = [name for name in HARDWARE if name in keywords]
    words = [word for name in given for word in words_of(HARDWARE[name], keywords.pop(name))]
    if comm is None:
        return _kept_context(tuple(words))
    return Handle.made_by("context", "context_open_fortran", comm.py2f(), texts(words))


class Task(Generic[T]):
    """A call on a thread of its own, since Python sees no signal while a thread is in C."""

    QUIET_SECONDS = 1.0

    def __init__(self, function: Callable[[object], T]) -> None:
        """The function takes a pointer to a cudist_progress."""
        self._progress = Progress()
        self._results: list[T] = []
        self._errors: list[BaseException] = []
        self._done = threading.Event()
        threading.Thread(target=self._run, args=[function], name="cudist").start()

    def _run(self, function: Callable[[object], T]) -> None:
        try:
            self._results.append(function(ctypes.byref(self._progress)))
        except BaseException as error:
            self._errors.append(error)
        del function
        self._done.set()

    def cancel(self) -> None:
        self._progress.stop = 1
        self._done.wait()
        self._errors.clear()

    def result(self, label: str | None = None) -> T:
        """With a label, a long wait shows progress in a terminal or a notebook."""
        start, line = time.monotonic(), ""
        shows = label and sys.stderr and ("ipykernel" in sys.modules or sys.stderr.isatty())
        try:
            while not self._done.wait(0.2):
                if shows and self._progress.total and time.monotonic() - start > self.QUIET_SECONDS:
                    line = f"{label}: {self._progress.done / self._progress.total:4.0%} done"
                    print(f"\r{line}", end="", file=sys.stderr, flush=True)
        except BaseException:
            self.cancel()
            raise
        finally:
            if line:
                print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
        if self._errors:
            raise self._errors.pop()
        return self._results.pop()
