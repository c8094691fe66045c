"""A function for each command in the library's table."""

import contextlib
import ctypes
import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _gpu
from ._library import DTYPES, Error, Handle, call, texts
from ._operands import Operands, as_array, in_c, is_labelled, names_files, on_host
from ._running import HARDWARE, Task, context_for, context_on, take_hardware
from ._words import options_of

_GIVE_ARRAYS = ("axis", "by", "labels", "coarsen", "keep_dims")
_ALWAYS_GIVE_ARRAYS = ("regrid", "trend")
_FLOAT64 = DTYPES.index(np.dtype(float))
_TEXT_FIGURES = ("reason",)
_IN_PYTHON = {
    "comm": {"summary": "share the job among the ranks of this mpi4py communicator"},
    "record": {"summary": "return the whole record, as --json prints it"},
}


def _figures(value: Any) -> Any:
    """JSON has no numbers that are not finite."""
    if isinstance(value, dict):
        return {
            key: item if key in _TEXT_FIGURES else _figures(item) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_figures(item) for item in value]
    return float(value) if isinstance(value, str) else value


def _answer(name: str, record: dict[str, Any], has_variables: bool) -> Any:
    """Of a job whose result is in its record."""
    if name == "ls":
        return record
    result = _figures(record["result"])
    if name == "compare":
        return {**result, **{key: record[key] for key in ("datasets", "metadata") if key in record}}
    if "output" in record or name in ("stats", "hist"):
        return result

    def figure(figures: dict[str, Any]) -> Any:
        value = figures[name]
        if name in ("argmin", "argmax"):
            return tuple(value) if isinstance(value, list) else value
        if isinstance(value, list):
            return np.array(value, float) if len(value) > 1 else figure({name: value[0]})
        return np.nan if value is None else value

    return {key: figure(own) for key, own in result.items()} if has_variables else figure(result)


def _arrays(path: str, record: dict[str, Any]) -> Any:
    """Of a job whose result is a file in memory."""
    from ._labelled import load

    dataset, output = load(path), record["output"]
    if "variables" in output:
        return dataset
    array = dataset[output["dataset"].lstrip("/")]
    return array.item() if array.ndim == 0 and array.dtype.kind in "iuf" else array


@contextlib.contextmanager
def _together(comm: Any, aim: str) -> Iterator[None]:
    """Around what each rank does alone before a collective call. Then all make it, or none."""
    if comm is None:
        yield
        return
    if not hasattr(comm, "py2f"):
        raise Error(f"comm is a communicator of mpi4py, and not {comm!r}")
    try:
        yield
    except BaseException as error:
        comm.allgather((aim, str(error) or repr(error)))
        raise
    for rank, (other, failure) in enumerate(comm.allgather((aim, None))):
        if failure or other != aim:
            raise Error(f"rank {rank}: {failure or f'it asks for {other}, and not {aim}'}")


def _accumulate(figure: str, value: Any, comm: Any, keywords: dict[str, Any]) -> Any:
    """Straight from where the array is."""
    accumulator = Handle("accumulator", call("accumulator_open"))
    with _together(comm, f"the {figure} of all ranks' arrays"):
        if _gpu.is_on_gpu(value):
            there = _gpu.borrow(value, True)
            hardware = keywords and take_hardware({**keywords, "device": there.device})
            context = context_for(hardware) if hardware else context_on(there.device)
            call("accumulator_add", accumulator, context, there._in_c())
        else:
            value = as_array(value)
            values = value.to_masked_array() if is_labelled(value) else value
            here = on_host(values.compressed() if np.ma.isMaskedArray(values) else values)
            context = context_for(take_hardware({**keywords, "device": "cpu", "backend": "cpu"}))
            call("accumulator_add", accumulator, context, ctypes.byref(in_c(here)))
    if comm is not None:
        call("accumulator_allreduce_fortran", accumulator, comm.py2f())
    if figure == "mean" and call("accumulator_count", accumulator) == 0:
        return np.nan
    dtype = call("accumulator_dtype", accumulator) if figure == "sum" else _FLOAT64
    result = np.zeros((), DTYPES[dtype])
    call(f"accumulator_{figure}", accumulator, dtype, ctypes.c_void_p(result.ctypes.data))
    return result.item()


def _run_job(
    command: Mapping[str, Any], operands: tuple[Any, ...], keywords: dict[str, Any], comm: Any
) -> tuple[Handle, Any]:
    """Gives the result and its record."""
    name = command["name"]
    with Operands() as held:
        with _together(comm, f"the job {name}"):
            hardware = take_hardware(keywords)
            words = texts([name, *held.words(name, options_of(command), operands, keywords)])
        if comm is None:
            context = context_for(hardware)
        else:
            context = Handle.made_by(
                "context", "context_open_fortran", comm.py2f(), texts(hardware)
            )
            held.callback(context.close)
        closing = held.pop_all()

    def running(progress: object) -> Handle:
        with closing:
            return Handle.made_by("result", "run", context, words, progress)

    try:
        # MPI may allow calls from the caller's thread only.
        result = Task(running).result(name) if comm is None else running(None)
    except Error as error:
        raise Error(held.plain(str(error)), error.status) from None
    record = result.record()
    for remark in record["warnings"] + record.get("notes", []):
        warnings.warn(held.plain(remark), stacklevel=4)
    return result, record


def _run(command: Mapping[str, Any], operands: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    name, comm = command["name"], keywords.pop("comm", None)
    wants_record = keywords.pop("record", False)
    keywords = {key: value for key, value in keywords.items() if value is not None}
    is_plain = name in ("sum", "mean") and len(operands) == 1 and not wants_record
    if is_plain and keywords.keys() <= HARDWARE.keys():
        if _gpu.is_on_gpu(operands[0]) or (comm is not None and not names_files(operands[0])):
            return _accumulate(name, operands[0], comm, keywords)
    gives_array = "output" not in keywords and (
        command["is_elementwise"]
        or name in _ALWAYS_GIVE_ARRAYS
        or any(keywords.get(key, False) is not False for key in _GIVE_ARRAYS)
    )
    if gives_array and not wants_record:
        keywords["output"] = ":memory:"
    result, record = _run_job(command, operands, keywords, comm)
    if wants_record:
        return record
    return (
        _arrays(result.path(), record) if gives_array else _answer(name, record, "vars" in keywords)
    )


def help_on(options: Mapping[str, Any]) -> str:
    lines = [f"    {key:<15}{option['summary']}" for key, option in options.items()]
    lines = [line.removesuffix("; - prints CSV") for line in lines]
    return "\n\nKeywords:\n" + "\n".join(lines)


def function_for(command: Mapping[str, Any]) -> Callable[..., Any]:
    def job(*operands: Any, **keywords: Any) -> Any:
        return _run(command, operands, keywords)

    options = {
        **options_of(command),
        **HARDWARE,
        **_IN_PYTHON,
    }
    job.__name__ = job.__qualname__ = command["name"]
    job.__module__ = "cudist"
    job.__doc__ = (
        f"{command['sentence']}\n\nOperands: {command['operands']}\n"
        f"As a command: cudist {command['example']}{help_on(options)}"
    )
    kind = inspect.Parameter
    job.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [kind("operands", kind.VAR_POSITIONAL)]
        + [kind(key, kind.KEYWORD_ONLY, default=None) for key in options]
        + [kind("bindings", kind.VAR_KEYWORD)]
    )
    return job
