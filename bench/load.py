"""Measures a class of chains posted at once, a task's CPU time, and memory over 1,000 tasks."""

import argparse
import json
import os
import statistics
import threading
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import harness
from harness import Handler, Solver

DEADLINE_SECONDS = 180
MOST_MEGABYTES = 1500
PARTS = ["class", "cpu", "endurance"]


def tree(solver: Solver) -> list[int]:
    return [solver.process.pid, *harness.descendants(solver.process.pid)]


def cpu_seconds(solver: Solver) -> float:
    """Of the server and all its children, those that have ended too."""
    ticks = sum(int(field) for pid in tree(solver) for field in harness.stat(pid)[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def size(solver: Solver) -> tuple[float, int]:
    """Megabytes and processes."""
    pids = tree(solver)
    return sum(harness.megabytes(pid, "Pss") for pid in pids), len(pids)


def health_millis(solver: Solver) -> float:
    asked = time.perf_counter()
    solver.get("/healthz")
    return (time.perf_counter() - asked) * 1000


@contextmanager
def sampled(measure: Callable[[], Any], pause: float) -> Iterator[list[Any]]:
    samples: list[Any] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(pause):
            samples.append(measure())

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            yield samples
        finally:
            done.set()
        watching.result()


def solve_at_once(solver: Solver, entry: str, emails: list[str]) -> list[str]:
    """Returns the addresses of the runs that were accepted, once they have ended."""
    with ThreadPoolExecutor(len(emails)) as pool:
        posts = [pool.submit(solver.solve, entry, email) for email in emails]
    runs = [post.result() for post in posts if not post.exception()]
    for run in runs:
        solver.finished(run)
    return runs


def events(solver: Solver, run: str) -> list[dict[str, Any]]:
    headers = {"authorization": f"Bearer {harness.ADMIN_TOKEN}"}
    request = urllib.request.Request(f"http://127.0.0.1:{solver.port}{run}/events", headers=headers)
    with harness.OPENER.open(request, timeout=60) as reply:
        return [json.loads(line[5:]) for line in reply if line.startswith(b"data:")]


def whole_class(binary: Path, chains: int, tasks: int, model_seconds: float) -> bool:
    """With default settings. Returns whether all were answered in time, within the memory."""

    def slow_model(handler: Handler) -> None:
        time.sleep(model_seconds)
        harness.summing_model(handler)

    server = harness.sleuth(binary, harness.host(slow_model), SLEUTH_QUIZ__MIN_SECONDS="1")
    with harness.practice(binary, tasks) as entry, server as solver:
        solver.wait_until_warm()
        cpu, posted = cpu_seconds(solver), time.time()
        with (
            sampled(lambda: size(solver), 1) as sizes,
            sampled(lambda: health_millis(solver), 0.2) as delays,
        ):
            runs = solve_at_once(solver, entry, [f"c{n}@example.com" for n in range(chains)])
        cpu, seconds = cpu_seconds(solver) - cpu, time.time() - posted
        logs = [events(solver, run) for run in runs]

    times = []
    for log in logs:
        right = [one["at"] / 1000 for one in log if one["type"] == "verdict" and one["correct"]]
        times += [end - start for start, end in pairwise([posted, *right])]
    in_time = sum(each <= DEADLINE_SECONDS for each in times)
    memory, processes = map(max, zip(*sizes, strict=True))
    print(f"{chains} chains of {tasks} tasks at once, with a {model_seconds:g} s model")
    print(f"accepted: {len(runs)}")
    print(f"right and in time: {in_time} of {chains * tasks} tasks, all in {seconds:.0f} s")
    if times:
        print(f"time a task: median {statistics.median(times):.1f} s, slowest {max(times):.1f} s")
        print(f"CPU a task: {cpu / len(times):.3f} s")
    print(f"peak: {memory:.0f} MB (PSS), {processes} processes")
    print(f"/healthz: median {statistics.median(delays):.0f} ms, slowest {max(delays):.0f} ms")
    notices = Counter(one["text"] for log in logs for one in log if one["type"] == "notice")
    print(f"notices: {notices.total()}", *(text for text, _ in notices.most_common(3)), sep="\n  ")
    return in_time == chains * tasks and memory <= MOST_MEGABYTES


def cpu_alone(binary: Path, model: str) -> None:
    """One chain, after another has warmed the server."""
    tasks = 30
    for label, settings in [("default", {}), ("off", {"SLEUTH_BROWSER__SCREENSHOTS": "false"})]:
        server = harness.sleuth(binary, model, **settings)
        with harness.practice(binary, tasks) as entry, server as solver:
            solver.wait_until_warm()
            solve_at_once(solver, entry, ["first@example.com"])
            before = cpu_seconds(solver)
            [run] = solve_at_once(solver, entry, ["second@example.com"])
            each = (cpu_seconds(solver) - before) / solver.get(run)["correct"]
        print(f"CPU a task of a lone chain, screenshots {label}: {each:.3f} s")


def endurance(binary: Path, model: str) -> None:
    print("tasks  right  Sleuth (MB, RSS)  with its children (MB, PSS)")
    server = harness.sleuth(binary, model, SLEUTH_SERVE__IDLE_SECONDS="10")
    with harness.practice(binary, 50) as entry, server as solver:
        solver.wait_until_warm()
        right, pid = 0, solver.process.pid
        for batch in range(1, 11):
            runs = solve_at_once(solver, entry, [f"{n}{batch}@example.com" for n in "ab"])
            right += sum(solver.get(run)["correct"] for run in runs)
            time.sleep(1)
            own, whole = harness.megabytes(pid), size(solver)[0]
            print(f"{batch * 100:5}  {right:5}  {own:16.0f}  {whole:27.0f}")
        harness.wait_for(lambda: len(tree(solver)) == 1, 60, pause=0.5)
        print(f"idle, once its children have been stopped: {size(solver)[0]:.0f} MB (PSS)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sleuth", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--chains", type=int, default=300)
    parser.add_argument("--tasks", type=int, default=5)
    parser.add_argument("--model-seconds", type=float, default=3)
    args = parser.parse_args()
    model, passed = harness.host(harness.summing_model), True
    if "class" in args.parts:
        passed = whole_class(args.sleuth, args.chains, args.tasks, args.model_seconds)
    if "cpu" in args.parts:
        cpu_alone(args.sleuth, model)
    if "endurance" in args.parts:
        endurance(args.sleuth, model)
    if not passed:
        raise SystemExit(f"the class was not answered in time within {MOST_MEGABYTES} MB")


if __name__ == "__main__":
    main()
