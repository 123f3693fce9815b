"""Measures a session's whole process tree and folder, which no per-process limit can bound."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator

from confine import Plan

BLOCK = 4096
THREADS_FOR_EACH_PROCESS = 16
# What a session may still write when its folder was full from the start.
HEADROOM = 1 << 20
# Saved variables have an allowance of their own, so that saving never ends a session.
VARIABLES_FILE, VARIABLES_DRAFT = ".variables", ".variables.new"
MAX_VARIABLES_BYTES = 250_000_000


class Meter:
    def __init__(self, plan: Plan, helpers: int) -> None:
        """Counts the descendants of this process, of which `helpers` are Sleuth's own."""
        self.plan, self.helpers = plan, helpers
        self.disk_bytes = plan.disk_mb << 20
        with contextlib.suppress(OSError):
            # The code cannot have written a file that is over the limit, so that is an input.
            sizes = (status for _, status in walk(plan.folder) if status.st_size > self.disk_bytes)
            inputs = sum(status.st_blocks * 512 for status in sizes)
            self.disk_bytes = max(self.disk_bytes + inputs, folder_bytes(plan.folder) + HEADROOM)

    def processes(self) -> list[int]:
        """The tree's processes, or enough of them to show that there are too many."""
        found = [os.getpid()]
        for pid in found:
            if len(found) > 1 + self.helpers + self.plan.processes:
                break
            for thread in listing(f"/proc/{pid}/task"):
                found += map(int, read(f"{thread}/children").split())
        return found[1:]

    def tree_excess(self) -> str | None:
        pids = self.processes()
        if len(pids) - self.helpers > self.plan.processes:
            return f"it went over the limit of {self.plan.processes} processes"
        most_threads = THREADS_FOR_EACH_PROCESS * self.plan.processes
        if sum(len(listing(f"/proc/{pid}/task")) for pid in pids) > most_threads:
            return f"it went over the limit of {most_threads} threads"
        # The quick measure counts a page once for each fork that shares it.
        measures = [("status", "Rss"), ("smaps_rollup", "Pss_")]
        if all(memory_kb(pids, *measure) > self.plan.memory_mb << 10 for measure in measures):
            return f"it went over the memory limit of {self.plan.memory_mb} MB"
        return None

    def disk_excess(self) -> str | None:
        try:
            used = folder_bytes(self.plan.folder) + deleted_bytes(self.processes())
        except OSError as error:
            return f"its folder cannot be measured for the disk limit ({error.strerror})"
        if used > self.disk_bytes:
            return f"it went over the disk limit of {self.plan.disk_mb} MB; delete some files"
        return None


def read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def listing(path: str) -> list[str]:
    try:
        return [f"{path}/{name}" for name in os.listdir(path)]
    except OSError:
        return []


def memory_kb(pids: list[int], file: str, prefix: str) -> int:
    text = "".join(read(f"/proc/{pid}/{file}") for pid in pids)
    return sum(map(int, re.findall(rf"^{prefix}(?:Anon|Shmem):\s*(\d+)", text, re.MULTILINE)))


def walk(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """Everything beneath `folder`. Links are not followed."""
    pending = [folder]
    while pending:
        gone = contextlib.suppress(FileNotFoundError, NotADirectoryError)
        with gone, os.scandir(pending.pop()) as entries:
            for entry in entries:
                with gone:
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(entry.path)
                    yield entry.path, status


def folder_bytes(folder: str) -> int:
    free = {f"{folder}/{name}": MAX_VARIABLES_BYTES for name in (VARIABLES_FILE, VARIABLES_DRAFT)}
    sizes = (status.st_blocks * 512 - free.get(path, 0) for path, status in walk(folder))
    return sum(max(size, BLOCK) for size in sizes)


def deleted_bytes(pids: list[int]) -> int:
    """The size of files that have no name but are still open."""
    sizes = {}
    for link in (link for pid in pids for link in listing(f"/proc/{pid}/fd")):
        with contextlib.suppress(OSError):
            status = os.stat(link)
            if status.st_nlink == 0:
                sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())
