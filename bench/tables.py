"""Scores the embedded model on questions about tables, and smolagents on the same weights.

Sleuth's prompt was tuned on the first half of the questions, so the second half is the fair one.
smolagents is slow, and gets the first ten of that half.
"""

import argparse
import json
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

MODEL = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
STEPS = 4
Row = dict[str, Any]


def ask_sleuth(binary: Path, tables: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as home:
        out = Path(home, "out")
        options = ["--model", MODEL, "--set", f"agent.small_model_steps={STEPS}", "--quiet"]
        command = [str(binary), "eval", str(tables), "--out", str(out), *options]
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


def show(name: str, rows: list[Row]) -> None:
    def mean(field: str) -> float:
        return float(sum(row[field] for row in rows) / len(rows))

    right = sum(bool(row["correct"]) for row in rows)
    cost = f"{mean('calls'):.1f} calls, {mean('input_tokens'):.0f} prompt tokens"
    seconds = mean("millis") / 1000
    print(f"{name}: {right} of {len(rows)} right; {cost} and {seconds:.1f} s each", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sleuth", type=Path)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--python", type=Path, help="has peers/requirements-models.txt")
    args = parser.parse_args()
    rows = ask_sleuth(args.sleuth, args.tables)
    tuned, held_out = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    show("Sleuth, first half", tuned)
    show("Sleuth, second half", held_out)
    show("Sleuth, ten of the second half", held_out[:10])
    if args.python:
        show("smolagents, the same ten", ask_smolagents(args.python, args.tables, held_out[:10]))


if __name__ == "__main__":
    main()
