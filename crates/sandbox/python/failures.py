"""Describes an exception to the model: its own lines, the error, and what may mend it."""

import errno
import os
import re
import sys
import traceback
from collections.abc import Iterator

import usage
from confine import Plan

CELL_PREFIX = "<call "
MAX_FRAMES = 4
MAX_FILES = 30
# By the system's wording, since drivers wrap its errors in their own.
NO_CONNECTION = "is unreachable|Connection refused|in name resolution|Name or service not known"
THROUGH_GATE = "Tunnel connection failed|Error 502|502 Server Error"


def own_lines(error: BaseException) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [
        f"  {frame.filename.strip('<>')}, line {frame.lineno}: {(frame.line or '')[:200]}"
        for frame in frames
        if frame.filename.startswith(CELL_PREFIX)
    ]
    lines = list(dict.fromkeys(lines))
    return lines if len(lines) <= MAX_FRAMES else [lines[0], "  ...", *lines[1 - MAX_FRAMES :]]


def describe(error: BaseException, plan: Plan) -> str:
    lines = own_lines(error)
    message = "".join(traceback.format_exception_only(error)).rstrip()
    return "\n".join([*(["Traceback:"] if lines else []), *lines, message, *advice(error, plan)])


def advice(error: BaseException, plan: Plan) -> Iterator[str]:
    if isinstance(error, FileNotFoundError):
        yield f"The folder holds: {', '.join(files(plan.folder)) or 'no files'}"
    elif isinstance(error, MemoryError):
        yield f"The code hit the memory limit of {plan.memory_mb} MB."
    elif isinstance(error, ModuleNotFoundError):
        yield "That package is not installed."
    elif isinstance(error, OSError) and error.errno == errno.EFBIG:
        yield f"The code hit the disk limit of {plan.disk_mb} MB."
    elif isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS):
        yield "Use files in the current folder only."
    elif re.search(NO_CONNECTION, str(error)):
        if plan.gate is None:
            yield "This run has no network."
        elif plan.seccomp_filter and not re.search(THROUGH_GATE, str(error)):
            yield (
                "The sandbox refuses direct connections. HTTP and HTTPS work through the proxy "
                "variables, as with requests, and sql(query) reaches an attached database."
            )


def files(folder: str) -> list[str]:
    paths = (path for path, _ in usage.walk(folder) if not os.path.isdir(path))
    try:
        names = sorted(path.removeprefix(f"{folder}/") for path in paths)
    except OSError:
        return []
    names = [name for name in names if not name.startswith(".")]
    more = len(names) - MAX_FILES
    return names[:MAX_FILES] + ([f"and {more} more"] if more > 0 else [])


def is_reported_by(value: object) -> bool:
    """Whether `value` is an exception, or holds the words of the one that is being handled."""
    handled = str(sys.exc_info()[1] or "")
    is_text = isinstance(value, str)
    return isinstance(value, BaseException) or (is_text and bool(handled) and handled in str(value))
