"""Keeps DuckDB within the session's limits, which it cannot see, from when it is imported."""

import importlib.machinery
import os
import sys
import types
from typing import Any

from confine import Plan

MAX_THREADS = 4


class ImportHook:
    def __init__(self, plan: Plan) -> None:
        self.defaults = {
            # The rest is for Python, and for buffers that DuckDB does not count.
            "memory_limit": f"{plan.memory_mb // 2}MiB",
            "temp_directory": f"{plan.folder}/.tmp/duckdb",
            "max_temp_directory_size": f"{plan.disk_mb // 2}MiB",
        }

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name) if name == "duckdb" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_configure(module: types.ModuleType) -> None:
                execute(module)
                self.configure(module)

            vars(spec.loader)["exec_module"] = execute_and_configure
        return spec

    def configure(self, duckdb: Any) -> None:
        original = duckdb.connect

        def connect(database: Any = ":memory:", read_only: bool = False, config: Any = None) -> Any:
            if database == ":default:":
                return original(database)
            connection = original(database, read_only, self.defaults | (config or {}))
            connection.execute("SET enable_progress_bar = false")
            return connection

        duckdb.connect = connect
        duckdb.set_default_connection(connect())


def install(plan: Plan) -> None:
    # Given these, DuckDB does not read the cgroup files, which Landlock shows but will not open.
    os.environ["SLURM_MEM_PER_NODE"] = str(plan.memory_mb // 2)
    os.environ["SLURM_CPUS_ON_NODE"] = str(min(os.cpu_count() or 1, MAX_THREADS))
    sys.meta_path.insert(0, ImportHook(plan))
