"""Scores the embedded model on a set of questions about tables.

Sleuth's prompt was tuned on the first half of each set, so the second half is the fair one.
smolagents is slow, and gets the first ten of those, on the same weights.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

STEPS = 4
Row = dict[str, Any]


def ask(binary: Path, folder: Path, part: str, every: int, options: list[str]) -> list[Row]:
    with tempfile.TemporaryDirectory() as home:
        copy, out = shutil.copytree(folder, Path(home, "set")), Path(home, "out")
        (questions,) = copy.glob("*.jsonl")
        lines = questions.read_text().splitlines(keepends=True)
        half = len(lines) // 2
        questions.write_text("".join((lines[:half] if part == "first" else lines[half:])[::every]))
        command = [str(binary), "eval", str(questions), "--out", str(out), "--quiet", *options]
        # A question with no answer makes the exit code 1, and counts as wrong.
        subprocess.run(command, env=os.environ | {"SLEUTH_HOME": home}, check=False)
        return list(json.loads((out / "report.json").read_text())["tasks"])


def ask_smolagents(python: Path, tables: Path, rows: list[Row]) -> list[Row]:
    expected = {row["task_id"]: row["expected"] for row in rows}
    program = Path(__file__).with_name("peers") / "table_agent.py"
    command = [str(python), str(program), str(tables), *expected, f"--steps={STEPS}"]
    answers = map(json.loads, subprocess.check_output(command, text=True).splitlines())
    return [row | {"correct": same(row["answer"], expected[row["task_id"]])} for row in answers]


def same(answer: str, number: str) -> bool:
    """GAIA's rule for a number, which every answer here is."""
    with suppress(ValueError):
        return float(answer.translate(str.maketrans("", "", "$%,"))) == float(number)
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to sleuth eval.")
    parser.add_argument("sleuth", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["first", "second"], default="second")
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question")
    parser.add_argument("--model", default="local")
    parser.add_argument("--python", type=Path, help="has peers/requirements-models.txt")
    args, options = parser.parse_known_args()
    rows = ask(args.sleuth, args.folder, args.half, args.every, ["--model", args.model, *options])
    right, calls = (sum(row[field] or 0 for row in rows) for field in ("correct", "calls"))
    seconds, used = [row["millis"] / 1000 for row in rows], os.times()
    print(
        f"{right} of {len(rows)} right, with {calls / len(rows):.1f} calls each; "
        f"median {median(seconds):.1f} s, slowest {max(seconds):.1f} s; "
        f"{(used.children_user + used.children_system) / len(rows):.1f} CPU seconds each",
        flush=True,
    )
    if args.python:
        rows = ask_smolagents(args.python, args.folder, rows[:10])
        print(f"smolagents: {sum(row['correct'] for row in rows)} of {len(rows)} right")


if __name__ == "__main__":
    main()
