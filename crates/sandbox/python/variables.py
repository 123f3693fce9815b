"""Saves a namespace for a later process, and loads it there.

The file holds one pickle for each variable, then an index as JSON, then the index's position.
"""

import contextlib
import importlib
import io
import json
import os
import pickle
import sys
import types
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from usage import MAX_VARIABLES_BYTES, VARIABLES_DRAFT, VARIABLES_FILE

MAX_BYTES_EACH = 100_000_000
POSITION_BYTES = 8


class MainNamespace:
    """Is unpickled as the namespace of the process that loads it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, ("vars(__import__('__main__'))",)


class LimitedWriter:
    def __init__(self, file: BinaryIO, room: int) -> None:
        self.file, self.room = file, room

    def write(self, data: bytes) -> None:
        self.room -= memoryview(data).nbytes
        if self.room < 0:
            raise OverflowError
        self.file.write(data)


def pickler_type() -> Any:
    import cloudpickle  # Not at the top, since an environment that awaits its upgrade lacks it.

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            """A cell's function goes on sharing the namespace, and takes no copy of it along."""
            reduced = super().reducer_override(value)
            main = vars(sys.modules["__main__"])
            if isinstance(value, types.FunctionType) and value.__globals__ is main:
                make, (code, _, *arguments), (attributes, slots), *rest = reduced
                state = (attributes, slots | {"__globals__": {}})
                return make, (code, MainNamespace(), *arguments), state, *rest
            return reduced

    return Pickler


def least_bytes(value: object) -> int:
    """A size that is known without looking at the contents."""
    if isinstance(value, pd.DataFrame):
        return int(value.memory_usage().sum())
    if isinstance(value, pd.Series | pd.Index | np.ndarray):
        return int(value.nbytes)
    return len(value) if type(value) in (str, bytes, list, tuple, dict, set) else 0  # type: ignore[arg-type]


def save(folder: str, values: dict[str, Any], modules: set[str], disk_bytes: int) -> None:
    """Small variables go first. After an interrupt, those that are left are listed as lost."""
    pickler, draft = pickler_type(), f"{folder}/{VARIABLES_DRAFT}"
    most = min(MAX_VARIABLES_BYTES, disk_bytes) * 9 // 10  # The index needs room too.
    names = [n for n, v in values.items() if not (isinstance(v, io.IOBase) and v.closed)]
    starts: dict[str, int] = {}
    with open(draft, "wb") as file:
        end = 0
        with contextlib.suppress(KeyboardInterrupt):
            for size, name in sorted((least_bytes(values[name]), name) for name in names):
                room = min(MAX_BYTES_EACH, most - end)
                with contextlib.suppress(Exception):
                    if size <= room:
                        file.seek(end)
                        pickler(LimitedWriter(file, room), protocol=5).dump(values[name])
                        starts[name], end = end, file.tell()
        index = {
            "starts": {name: starts.get(name) for name in names},
            "modules": sorted(modules & sys.modules.keys()),
        }
        file.seek(end)
        file.write(json.dumps(index).encode() + end.to_bytes(POSITION_BYTES))
        file.truncate()
    os.replace(draft, f"{folder}/{VARIABLES_FILE}")


def restore(folder: str, namespace: dict[str, Any]) -> tuple[list[str], list[str], set[str]]:
    """Gives the names that came back, those that did not, and the imported modules."""
    with open(f"{folder}/{VARIABLES_FILE}", "rb") as file:
        end = file.seek(-POSITION_BYTES, os.SEEK_END)
        start = file.seek(int.from_bytes(file.read()))
        index = json.loads(file.read(end - start))
        starts, loaded = index["starts"], set()
        with contextlib.suppress(KeyboardInterrupt):
            for module in index["modules"]:
                with contextlib.suppress(Exception):
                    importlib.import_module(module)
            # A value may need a later one to load, as a set of objects needs what they hash with.
            for name in [*starts, *starts]:
                if starts[name] is not None and name not in loaded:
                    with contextlib.suppress(Exception):
                        file.seek(starts[name])
                        namespace[name] = pickle.load(file)
                        loaded.add(name)
    lost = [name for name in starts if name not in loaded]
    return [name for name in starts if name in loaded], lost, set(index["modules"])
