"""Solves the chains of chaos.py, with its faulty replies, on three workers that are killed and
frozen while Temporal and PostgreSQL are killed and restarted.

Exits with 1 unless every chain is right, no answer is sent after its verdict was stored, each run
of a stopped worker goes on within 10 s, and each verdict is stored unless its worker stopped then.
"""

import argparse
import json
import signal
import statistics
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import cluster_harness
import harness
from chaos import TASKS, Chaos, run_chain
from cluster_harness import Worker
from local_cluster import Servers

OPEN_AT_ONCE = 12
TAKE_OVER_SECONDS = 10
# A verdict that arrives this near to a worker's stop may have found nobody to store it.
IN_FLIGHT_SECONDS = 1
VERDICTS = """
    SELECT json_build_array(job::json ->> 'email', started.body::json ->> 'input', verdict.at)
    FROM sleuth.runs JOIN sleuth.events AS verdict ON run = id, LATERAL (
        SELECT body FROM sleuth.events WHERE run = id AND task = verdict.task ORDER BY seq LIMIT 1
    ) AS started
    WHERE verdict.body LIKE '{"type":"verdict"%'
"""
TROUBLES = """
    SELECT DISTINCT id || ' ' || left(body, 400) FROM sleuth.runs JOIN sleuth.events ON run = id
    WHERE status != 'done' AND body LIKE '%"problem":{%' LIMIT 20
"""


class ClusterChaos(Chaos):
    def __init__(self, seed: int, site: str) -> None:
        super().__init__(seed, site)
        self.stops: list[float] = []
        self.take_overs: dict[str, list[float]] = defaultdict(list)

    def disturb(
        self, servers: Servers, workers: list[Worker], done: threading.Event, mean_seconds: float
    ) -> None:
        """One thing at a time: the next comes once the runs are at work again."""
        while True:
            for what in self.kills.sample(["killed", "frozen", "temporal", "postgres"], 4):
                if done.wait(self.kills.uniform(0.5, 1.5) * mean_seconds):
                    return
                if what in ("killed", "frozen"):
                    self.stop_worker(servers, workers, what)
                    self.counts[f"workers {what}"] += 1
                else:
                    server = servers.temporal if what == "temporal" else servers.postgres
                    server.stop()
                    time.sleep(self.kills.uniform(0, 5))
                    server.start()
                    server.wait_until_ready()
                    self.counts[f"{what} restarts"] += 1

    def stop_worker(self, servers: Servers, workers: list[Worker], how: str) -> None:
        for worker in workers:
            worker.wait_until_warm()
        victim = self.kills.choice(workers)
        self.note_children(victim)
        victim.process.send_signal(signal.SIGKILL if how == "killed" else signal.SIGSTOP)
        stopped = time.time()
        self.stops.append(stopped)
        try:
            waiting = victim.at_work()
            others = [worker for worker in workers if worker is not victim]
            waiting -= {run for worker in others for run in worker.at_work()}
            while waiting:
                time.sleep(0.1)
                taken = waiting & {run for worker in others for run in worker.at_work()}
                self.take_overs[how] += [time.time() - stopped] * len(taken)
                waiting -= taken
                if waiting and time.time() - stopped > TAKE_OVER_SECONDS:
                    # It may have stored the run's end, and stopped before it could say so.
                    waiting &= set(servers.sql("SELECT id FROM sleuth.runs WHERE finished IS NULL"))
                    time.sleep(1)
            time.sleep(self.kills.uniform(0, 1))
        finally:
            victim.process.send_signal(signal.SIGCONT)
        if how == "killed":
            victim.process.wait()
            victim.start()

    def report_verdicts(self, servers: Servers) -> bool:
        stored = defaultdict(list)
        for email, url, millis in map(json.loads, servers.sql(VERDICTS)):
            stored[email, urlsplit(url).path].append(millis / 1000)
        again = in_flight = lost = 0
        for task, sent in self.submissions.items():
            again += sum(it.at > min(stored[task], default=it.at) + 0.001 for it in sent)
            answered = [it.at for it in sent if it.was_answered]
            for at in answered[: len(answered) - len(stored[task])]:
                near_stop = any(abs(at - stop) < IN_FLIGHT_SECONDS for stop in self.stops)
                in_flight, lost = in_flight + near_stop, lost + (not near_stop)
        print(f"verdicts stored: {sum(map(len, stored.values()))}; lost: {lost}", end="; ")
        print(f"on their way to a worker as it stopped, and so asked for again: {in_flight}")
        print(f"answers sent after their verdict was stored: {again}")
        return again == lost == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sleuth", type=Path)
    parser.add_argument("--chains", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds-between-kills", type=float, default=8)
    args = parser.parse_args()

    with harness.practice(args.sleuth, TASKS) as real_entry, Servers() as servers:
        address = urlsplit(real_entry)
        chaos = ClusterChaos(args.seed, f"http://{address.netloc}")
        entry = harness.host(lambda handler: chaos.quiz(handler)) + address.path
        model = harness.host(lambda handler: chaos.model(handler))
        solver = harness.sleuth(args.sleuth, model, **servers.settings)
        with solver, cluster_harness.workers(solver, 3) as workers:
            started, done = time.monotonic(), threading.Event()
            with ThreadPoolExecutor(OPEN_AT_ONCE + 1) as pool:
                pause = args.seconds_between_kills
                killer = pool.submit(chaos.disturb, servers, workers, done, pause)
                emails = [f"chain{number}@example.com" for number in range(args.chains)]
                try:
                    statuses = Counter(pool.map(lambda it: run_chain(solver, entry, it), emails))
                finally:
                    done.set()
                killer.result()
            seconds = time.monotonic() - started
            for worker in workers:
                chaos.note_children(worker)
        for trouble in servers.sql(TROUBLES):
            print(trouble)
        print(f"{args.chains} chains of {TASKS} tasks in {seconds:.0f} s: {dict(statuses)}")
        verdicts_are_whole = chaos.report_verdicts(servers)

    with suppress(SystemExit):
        harness.wait_for(lambda: not chaos.survivors(), 30)
    left = chaos.survivors()
    print(f"tasks that the grader marked right: {len(chaos.solved)}; processes left: {len(left)}")
    print(", ".join(f"{count} {what}" for what, count in sorted(chaos.counts.items())))
    take_overs = {how: times for how, times in chaos.take_overs.items() if times}
    for how, times in take_overs.items():
        median = statistics.median(times)
        print(f"{len(times)} runs of {how} workers went on after {median:.1f} s", end=" ")
        print(f"(median), and {max(times):.1f} s at most")
    in_time = all(max(times) <= TAKE_OVER_SECONDS for times in take_overs.values())
    whole = statuses["done"] == args.chains and len(chaos.solved) == args.chains * TASKS
    return 0 if whole and verdicts_are_whole and in_time and not left else 1


if __name__ == "__main__":
    raise SystemExit(main())
