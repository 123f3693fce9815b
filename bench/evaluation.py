"""Evaluates 200 questions and then 2,000, to show how time, memory and writing grow."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import harness


def instant_model(handler: harness.Handler) -> None:
    handler.body()
    handler.reply(200, harness.tool_call("answer", {"value": 1}))


def evaluate(binary: Path, model: str, questions: int) -> list[float]:
    """Returns seconds, CPU seconds, peak MB, MB written and the MB of the results."""
    with tempfile.TemporaryDirectory(prefix="sleuth-bench-") as folder:
        rows = ({"id": n, "question": f"What is {n} / {n}?", "answer": 1} for n in range(questions))
        Path(folder, "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
        variables = {name: os.environ[name] for name in harness.INHERITED if name in os.environ}
        variables |= {"SLEUTH_MODEL": "openai:scripted", "SLEUTH_BASE_URL": f"{model}/v1"}
        variables |= {"SLEUTH_HOME": f"{folder}/home"}
        command = [str(binary.resolve()), "eval", "set.jsonl", "--out", "out", "--quiet"]
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL)
        # It stays a zombie for now, so that its counters can be read.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.monotonic() - started
        counters = Path(f"/proc/{process.pid}/io").read_text().split()
        written = int(counters[counters.index("wchar:") + 1])
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if json.loads(Path(folder, "out/report.json").read_text())["correct"] != questions:
            raise SystemExit("some questions were not answered")
        results = sum(file.stat().st_size for file in Path(folder, "out").iterdir())
    cpu = usage.ru_utime + usage.ru_stime
    return [seconds, cpu, usage.ru_maxrss / 1e3, written / 1e6, results / 1e6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sleuth", type=Path)
    binary, model = parser.parse_args().sleuth, harness.host(instant_model)
    evaluate(binary, model, 1)
    small, large = (evaluate(binary, model, questions) for questions in [200, 2000])
    print(f"{'':14}{'200':>9}{'2,000':>9}{'ratio':>7}")
    names = ["seconds", "CPU seconds", "peak MB", "MB written", "MB of results"]
    for name, few, many in zip(names, small, large, strict=True):
        print(f"{name:14}{few:9.1f}{many:9.1f}{many / few:7.1f}")


if __name__ == "__main__":
    main()
