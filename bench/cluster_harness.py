"""What the benchmarks of a cluster share. They need deploy/ on PYTHONPATH."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import harness


class Worker(harness.Solver):
    """`sleuth worker` with a home of its own. Its log starts afresh when it does."""

    def __init__(self, like: harness.Solver) -> None:
        super().__init__([], like.variables)
        self.variables["SLEUTH_HOME"] = self.folder.name
        self.command = [like.command[0], "worker"]

    def start(self) -> None:
        self.log.write_text("")
        self.spawn()

    def at_work(self) -> set[str]:
        """The runs that its log says it has."""
        lines = re.findall(r'run (taken|left) id="(\w+)"', self.log.read_text())
        return {run for run, last in {run: what for what, run in lines}.items() if last == "taken"}


@contextmanager
def workers(like: harness.Solver, count: int) -> Iterator[list[Worker]]:
    with ExitStack() as stack:
        started = [Worker(like) for _ in range(count)]
        for worker in started:
            stack.enter_context(worker)
        for worker in started:
            worker.wait_until_warm()
        yield started
