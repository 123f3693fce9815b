"""Solves many chains while replies fail and the browser, Python and the server are killed.

The seed fixes which faults and kills are drawn; which request meets which depends on timing.
Exits with 1 unless every chain ends with every task right and no process is left.
"""

import argparse
import json
import os
import random
import re
import signal
import sqlite3
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import harness
from harness import Handler, Solver

TASKS = 5
FAULTY = 0.2
OPEN_AT_ONCE = 8
TROUBLES = """
    SELECT DISTINCT run, task, json_remove(body, '$.millis', '$.call_id')
    FROM events JOIN runs ON run = id
    WHERE status != 'done' AND (json_extract(body, '$.failed')
        OR json_extract(body, '$.problem') NOTNULL)
    LIMIT 20
"""


@dataclass
class Submission:
    at: float
    # The grader's reply was passed on.
    was_answered: bool


class Chaos:
    def __init__(self, seed: int, site: str) -> None:
        self.site = site
        self.faults, self.kills = random.Random(seed), random.Random(seed + 1)
        self.counts: Counter[str] = Counter()
        self.solved: set[tuple[str, str]] = set()
        self.submissions: dict[tuple[str, str], list[Submission]] = defaultdict(list)
        # Each child ever seen, with its start time, since ids are reused.
        self.children: dict[int, str] = {}

    def draw(self, server: str, faults: list[str]) -> str | None:
        self.counts[f"{server} requests"] += 1
        if self.faults.random() >= FAULTY:
            return None
        self.counts[f"{server} faults"] += 1
        return self.faults.choice(["500", "503", "429", "dropped", "stalled", *faults])

    def fail(self, handler: Handler, fault: str | None) -> bool:
        """The faults that any server can have."""
        if fault in ("500", "503", "429"):
            wait = {"retry-after": "1"} if fault == "429" else {}
            handler.reply(int(fault), {"error": {"message": "try again"}}, wait)
        elif fault == "garbage":
            handler.reply(200, b"<html>Bad gateway", {"content-type": "text/html"})
        elif fault in ("dropped", "stalled"):
            time.sleep(2 if fault == "stalled" else 0)
            handler.close_connection = True
        else:
            return False
        return True

    def model(self, handler: Handler) -> None:
        messages = json.loads(handler.body())["messages"]
        broken = {
            "empty": harness.completion({"content": ""}),
            "error inside": {"error": {"code": 502, "message": "provider returned an error"}},
            "cut call": harness.tool_call("run_code", '{"code": "answer(pd.re'),
        }
        fault = self.draw("model", ["garbage", *broken])
        if self.fail(handler, fault):
            return
        # Like a real model, it fetches the file itself when told that the download failed.
        unread = re.search(
            r"# (\S+data\.csv\S*)\nThis could not be read", str(messages[1]["content"])
        )
        if unread and "(saved as data.csv)" not in json.dumps(messages):
            sound = harness.tool_call("read", {"target": unread[1]})
        else:
            sound = harness.tool_call("run_code", {"code": harness.SUM})
        handler.reply(200, broken.get(fault or "", sound))

    def quiz(self, handler: Handler) -> None:
        body = handler.body()
        fault = self.draw("quiz", ["garbage", "reply lost"] if body else ["cut short"])
        if body:
            sent = json.loads(body)
            task = sent["email"], urlsplit(sent["url"]).path
            self.submissions[task].append(Submission(time.time(), was_answered=fault is None))
        if self.fail(handler, fault):
            return
        status, reply, headers = harness.forward(handler, self.site, body)
        if body and json.loads(reply).get("correct"):
            self.solved.add(task)
        handler.close_connection = fault is not None
        if fault == "cut short":
            handler.reply(
                status, reply[: len(reply) // 2], headers | {"content-length": str(len(reply))}
            )
        elif fault is None:
            handler.reply(status, reply, headers)

    def note_children(self, solver: Solver) -> list[int]:
        children = harness.descendants(solver.process.pid)
        self.children |= {pid: fields[19] for pid in children if (fields := harness.stat(pid))}
        return children

    def kill_things(self, solver: Solver, done: threading.Event, mean_seconds: float) -> None:
        while True:
            for victim in self.kills.sample(["chrom", "python", "server"], 3):
                if done.wait(self.kills.uniform(0.5, 1.5) * mean_seconds):
                    return
                self.kill(solver, victim)

    def kill(self, solver: Solver, victim: str) -> None:
        children = self.note_children(solver)
        if victim == "server":
            solver.process.kill()
            solver.process.wait()
            solver.start()
            self.counts["server kills"] += 1
            return
        with suppress(OSError, IndexError):
            named = [pid for pid in children if victim in Path(f"/proc/{pid}/comm").read_text()]
            # The first is the main process, and its death takes the others along.
            os.kill(self.kills.choice([named[0], self.kills.choice(named)]), signal.SIGKILL)
            self.counts["browser kills" if victim == "chrom" else "python kills"] += 1

    def survivors(self) -> list[int]:
        return [pid for pid, born in self.children.items() if harness.stat(pid)[19:20] == [born]]


def run_chain(solver: Solver, entry: str, email: str) -> str:
    """Posts the chain until the server takes it, then waits for its end without posting again."""
    run = None
    deadline = time.monotonic() + 1800
    while time.monotonic() < deadline:
        with suppress(OSError, ValueError):
            run = run or solver.solve(entry, email)
            return str(solver.finished(run)["status"])
        time.sleep(0.25)
    return "lost"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sleuth", type=Path)
    parser.add_argument("--chains", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds-between-kills", type=float, default=4)
    args = parser.parse_args()

    with harness.practice(args.sleuth, TASKS) as real_entry:
        address = urlsplit(real_entry)
        chaos = Chaos(args.seed, f"http://{address.netloc}")
        entry = harness.host(lambda handler: chaos.quiz(handler)) + address.path
        with harness.sleuth(
            args.sleuth, harness.host(lambda handler: chaos.model(handler))
        ) as solver:
            solver.wait_until_warm()
            started, done = time.monotonic(), threading.Event()
            with ThreadPoolExecutor(OPEN_AT_ONCE + 1) as pool:
                killer = pool.submit(chaos.kill_things, solver, done, args.seconds_between_kills)
                emails = [f"chain{number}@example.com" for number in range(args.chains)]
                try:
                    statuses = Counter(
                        pool.map(lambda email: run_chain(solver, entry, email), emails)
                    )
                finally:
                    done.set()
                killer.result()
            seconds = time.monotonic() - started
            chaos.note_children(solver)
            with closing(sqlite3.connect(Path(solver.folder.name, "runs.sqlite"))) as store:
                for run, task, body in store.execute(TROUBLES):
                    print(run, task, body[:400])

    with suppress(SystemExit):
        harness.wait_for(lambda: not chaos.survivors(), 30)
    left = chaos.survivors()
    print(f"{args.chains} chains of {TASKS} tasks in {seconds:.0f} s: {dict(statuses)}")
    print(f"tasks that the grader marked right: {len(chaos.solved)}; processes left: {len(left)}")
    print(", ".join(f"{count} {what}" for what, count in sorted(chaos.counts.items())))
    whole = statuses["done"] == args.chains and len(chaos.solved) == args.chains * TASKS
    return 0 if whole and not left else 1


if __name__ == "__main__":
    raise SystemExit(main())
