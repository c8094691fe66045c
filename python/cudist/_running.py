"""Contexts, and calls that Ctrl-C can stop and that show how far they are."""

import ctypes
import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ._library import TABLE, Error, Handle, Progress, texts
from ._words import options_of, words_of

HARDWARE = options_of(TABLE["context"])
T = TypeVar("T")


@functools.lru_cache(maxsize=16)
def context_for(words: tuple[str, ...]) -> Handle:
    return Handle.made_by("context", "context_open", texts(words))


def context_on(gpu: int) -> Handle:
    """The usual context for a GPU, without the time that take_hardware takes."""
    return context_for(("--backend=cuda", f"--device={gpu}"))


def _current_gpu() -> int | None:
    """That which the user has chosen for this thread in torch or CuPy."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and torch.cuda.is_initialized():
        return int(torch.cuda.current_device())
    return int(cupy.cuda.Device().id) if cupy and cupy.is_available() else None


def hardware_of(device: object) -> dict[str, Any]:
    """The keywords for a device as torch names it, or for the number of a GPU."""
    place, _, number = str(device).partition(":")
    if place.isdigit():
        place, number = "cuda", place
    if place not in ("cpu", "cuda"):
        raise Error(f"the device is 'cpu', 'cuda' or as in 'cuda:1', and not {device!r}")
    return {"backend": place, "device": number or (_current_gpu() if place == "cuda" else None)}


def take_hardware(keywords: dict[str, Any]) -> tuple[str, ...]:
    """Takes the keywords for the hardware out, and gives a context's words for them."""
    given = {name: keywords.pop(name) for name in HARDWARE if name in keywords}
    if "device" in given:
        given = {**hardware_of(given.pop("device")), **given}
    return tuple(word for name, value in given.items() for word in words_of(HARDWARE[name], value))


class Task(Generic[T]):
    """A call on a thread of its own, since Python sees no signal while a thread is in C."""

    QUIET_SECONDS = 1.0

    def __init__(self, function: Callable[[object], T]) -> None:
        """The function takes a pointer to a cudist_progress. It must itself hold all that the call
        reads, since a second Ctrl-C ends the wait for it."""
        self._progress = Progress()
        self._results: list[T] = []
        self._errors: list[BaseException] = []
        self._done = threading.Event()
        self._process = os.getpid()
        self._thread = threading.Thread(target=self._run, args=[function], name="cudist")
        self._thread.start()

    def _run(self, function: Callable[[object], T]) -> None:
        try:
            self._results.append(function(ctypes.byref(self._progress)))
        except BaseException as error:
            self._errors.append(error)
        del function
        self._done.set()

    def cancel(self) -> None:
        """The garbage collector may call this on the task's own thread, or in a forked child."""
        self._progress.stop = 1
        if threading.current_thread() is not self._thread and os.getpid() == self._process:
            self._done.wait()
        self._errors.clear()

    def result(self, label: str | None = None) -> T:
        """With a label, a long wait shows progress in a terminal or a notebook."""
        if os.getpid() != self._process:
            raise Error("an epoch cannot go on after fork; start processes with spawn")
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
