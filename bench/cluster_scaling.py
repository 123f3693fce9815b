"""Evaluates with a slow model on one worker and on four, then under a rate limit, and counts what
a quiz task writes to the servers.

Exits with 1 unless four workers are 3.5 times as fast, and no minute holds more calls than allowed.
"""

import argparse
import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cluster_harness
import harness
from local_cluster import OPENER, Servers

SLOTS, QUESTIONS, MODEL_SECONDS = 2, 32, 10
LIMIT = 12
CHAINS, TASKS = 10, 5
WRITTEN = {
    "PostgreSQL transactions that write": "txid_snapshot_xmax(txid_current_snapshot())",
    "bytes of write-ahead log": "pg_current_wal_lsn() - '0/0'",
    "log records": "(SELECT count(*) FROM sleuth.events)",
    "bytes of log records": "(SELECT coalesce(sum(octet_length(body)), 0) FROM sleuth.events)",
    "objects": "(SELECT count(DISTINCT (run, object)) FROM sleuth.files)",
    "bytes of objects": "(SELECT coalesce(sum(bytes), 0) FROM sleuth.files)",
    "writes of the rate limit's row": "(SELECT coalesce(sum(version), 0) FROM sleuth.quotas)",
}


def evaluate(binary: Path, servers: Servers, workers: int, limit: int) -> tuple[float, int]:
    """Returns the seconds that the command took, and the most calls in any minute."""
    calls: list[float] = []

    def slow_model(handler: harness.Handler) -> None:
        handler.body()
        calls.append(time.monotonic())
        time.sleep(MODEL_SECONDS)
        handler.reply(200, harness.tool_call("answer", {"value": 1}))

    limits = {"SLEUTH_RUNS__CONCURRENT": str(SLOTS), "SLEUTH_REQUESTS_PER_MINUTE": str(limit)}
    client = harness.sleuth(binary, harness.host(slow_model), **servers.settings, **limits)
    with client.folder as folder, cluster_harness.workers(client, workers):
        rows = ({"id": n, "question": f"What is {n} / {n}?", "answer": 1} for n in range(QUESTIONS))
        Path(folder, "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
        command = [client.command[0], "eval", "set.jsonl", "--quiet", "--json"]
        started = time.monotonic()
        lines = subprocess.check_output(command, cwd=folder, env=client.variables).splitlines()
        seconds = time.monotonic() - started
    if json.loads(lines[-1])["correct"] != QUESTIONS:
        raise SystemExit("some questions were not answered")
    return seconds, max(sum(first <= at <= first + 60 for at in calls) for first in calls)


def counters(servers: Servers) -> dict[str, float]:
    values = servers.sql(f"SELECT {', '.join(WRITTEN.values())}")
    with OPENER.open(servers.temporal_metrics, timeout=30) as reply:
        metrics = reply.read().decode()
    writes = r'^persistence_requests{.*operation="(?:Create|Update)WorkflowExecution".*} (\S+)$'
    temporal = sum(map(float, re.findall(writes, metrics, re.MULTILINE)))
    return dict(zip(WRITTEN, map(float, values), strict=True)) | {"Temporal writes": temporal}


def count_writes(binary: Path, servers: Servers) -> None:
    def model(handler: harness.Handler) -> None:
        time.sleep(3)
        harness.summing_model(handler)

    solver = harness.sleuth(binary, harness.host(model), **servers.settings)
    with harness.practice(binary, TASKS) as entry, solver, cluster_harness.workers(solver, 1):
        before = counters(servers)
        with ThreadPoolExecutor(3) as pool:
            emails = [f"chain{number}@example.com" for number in range(CHAINS)]
            runs = list(pool.map(lambda it: solver.finished(solver.solve(entry, it)), emails))
        time.sleep(2)
        after = counters(servers)
    if any(run["correct"] != TASKS for run in runs):
        raise SystemExit("some tasks were not solved")
    seconds = sum(run["finished"] - run["created"] for run in runs) / 1000 / CHAINS / TASKS
    print(f"For each quiz task, of {seconds:.1f} s:")
    for name, count in after.items():
        print(f"{(count - before[name]) / CHAINS / TASKS:12,.1f} {name}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sleuth", type=Path)
    binary = parser.parse_args().sleuth
    with Servers() as servers:
        count_writes(binary, servers)
        seconds, kept_limit = [], True
        for workers, limit in [(1, 60), (4, 60), (4, LIMIT)]:
            took, most = evaluate(binary, servers, workers, limit)
            print(f"{workers} worker(s): {took:.1f} s; at most {most} calls a minute, of {limit}")
            seconds.append(took)
            kept_limit &= most <= limit
    print(f"Four workers are {seconds[0] / seconds[1]:.2f} times as fast as one")
    return 0 if kept_limit and seconds[0] / seconds[1] >= 3.5 else 1


if __name__ == "__main__":
    raise SystemExit(main())
