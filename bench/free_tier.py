"""Runs a chain against a stand-in for Gemini's free tier, with only a key and an address set."""

import argparse
import json
import os
import random
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import harness
from harness import Handler

# Requests a minute and a day. Where no figure for a minute is known, it is the nearest model's.
LIMITS = {
    "gemini-3.8-flash": (5, 20),
    "gemini-4-hydrogen": (5, 20),
    "gemini-3.6-flash": (5, 20),
    "gemini-3.5-flash-lite": (15, 500),
    "gemini-3.1-flash-lite": (15, 500),
}
TOKENS_A_MINUTE = 250_000
REPLY_SECONDS = 2
DEADLINE_SECONDS = 180


def over_quota(quota: str, value: int, delay: float) -> dict[str, Any]:
    violation = {"quotaId": f"{quota}-FreeTier", "quotaValue": str(value)}
    details = [{"violations": [violation]}, {"retryDelay": f"{delay:.0f}s"}]
    return {"error": {"code": 429, "message": "You exceeded your quota.", "details": details}}


class FreeTier:
    """A fifth of the requests within quota get a 503, and count. A 429 does not count."""

    def __init__(self, calls_a_task: int) -> None:
        self.calls_a_task = calls_a_task
        self.counted: dict[str, list[tuple[float, int]]] = defaultdict(list)
        self.statuses: dict[str, Counter[int]] = defaultdict(Counter)
        self.lock = threading.Lock()
        self.random = random.Random(1)
        self.upcoming: list[int] = []

    def handle(self, handler: Handler) -> None:
        body = handler.body()
        model = handler.path.split("/")[-1].split(":")[0]
        with self.lock:
            status, reply = self.answer(model.replace("flash-latest", "3.8-flash"), body)
            self.statuses[model][status] += 1
        time.sleep(0 if status == 429 else REPLY_SECONDS)
        handler.reply(status, reply)

    def answer(self, model: str, body: bytes) -> tuple[int, dict[str, Any]]:
        (a_minute, a_day), now, tokens = LIMITS[model], time.monotonic(), len(body) // 4
        recent = [(at, size) for at, size in self.counted[model] if at > now - 60]
        delay = recent[0][0] + 60 - now if recent else 60
        if len(self.counted[model]) >= a_day:
            return 429, over_quota("GenerateRequestsPerDayPerProjectPerModel", a_day, delay)
        if len(recent) >= a_minute:
            return 429, over_quota("GenerateRequestsPerMinutePerProjectPerModel", a_minute, delay)
        if sum(size for _, size in recent) + tokens > TOKENS_A_MINUTE:
            quota = "GenerateContentInputTokensPerModelPerMinute"
            return 429, over_quota(quota, TOKENS_A_MINUTE, delay)
        self.counted[model].append((now, tokens))
        self.upcoming = self.upcoming or self.random.sample([200] * 4 + [503], 5)
        if self.upcoming.pop() == 503:
            return 503, {"error": {"code": 503, "message": "The model is overloaded."}}
        turns = sum(turn["role"] == "model" for turn in json.loads(body)["contents"])
        code = harness.SUM if turns + 1 >= self.calls_a_task else f"print({turns})"
        parts = [{"functionCall": {"name": "run_code", "args": {"code": code}}}]
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        return 200, {"candidates": [candidate], "usageMetadata": {"promptTokenCount": tokens}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--tasks", type=int, default=30)
    parser.add_argument("--calls", type=int, default=1, help="model calls that a task needs")
    arguments = parser.parse_args()

    tier = FreeTier(arguments.calls)
    binary = arguments.binary.resolve()
    with harness.practice(binary, arguments.tasks) as entry, tempfile.TemporaryDirectory() as home:
        variables = {name: os.environ[name] for name in harness.INHERITED if name in os.environ}
        variables |= {"SLEUTH_HOME": home, "EMAIL": "a@example.com", "SECRET": harness.SECRET}
        address = harness.host(lambda handler: tier.handle(handler))
        variables |= {"GOOGLE_API_KEY": "free-key", "SLEUTH_BASE_URL": address}
        command = [str(binary), "quiz", entry, "--json"]
        ran = subprocess.run(command, env=variables, cwd=home, capture_output=True, timeout=3600)
    events = [json.loads(line) for line in ran.stdout.splitlines()]
    tasks = [event for event in events if event.get("type") == "task_finished"]
    seconds = [task["millis"] / 1000 for task in tasks]
    right = sum(t["status"] == "correct" and t["millis"] < DEADLINE_SECONDS * 1000 for t in tasks)
    print(f"{right} of {arguments.tasks} tasks right and in time")
    print(f"{sum(seconds):.0f} s in all, and {max(seconds, default=0):.0f} s for the slowest")
    for model, statuses in tier.statuses.items():
        print(
            f"{model}: {statuses[200]} answered, {statuses[503]} got 503, {statuses[429]} got 429"
        )
    if right < arguments.tasks:
        raise SystemExit(ran.stderr.decode()[-2000:])


if __name__ == "__main__":
    main()
