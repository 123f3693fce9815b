"""Asks about a folder of passages: how soon the first request comes, and what it holds."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import harness

requests: list[tuple[float, bytes]] = []


def recording_model(handler: harness.Handler) -> None:
    requests.append((time.monotonic(), handler.body()))
    handler.reply(200, harness.tool_call("answer", {"value": 1}))


def read_lines(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_pages(pages: list[dict[str, str]], folder: Path, copies: int) -> None:
    """The names say nothing, and no two copies have the same content."""
    folder.mkdir()
    for copy in range(copies):
        for number, page in enumerate(pages):
            text = f"{page['title']}\n\n{page['text']}\n\n{copy}\n"
            (folder / f"{copy}-{number}.txt").write_text(text)


def ask(binary: Path, model: str, folder: Path, question: str) -> tuple[float, bytes]:
    """Returns the seconds until the first request, and its body."""
    variables = {name: os.environ[name] for name in harness.INHERITED if name in os.environ}
    variables |= {"SLEUTH_MODEL": "openai:scripted", "SLEUTH_BASE_URL": f"{model}/v1"}
    variables |= {"SLEUTH_HOME": f"{folder}-home"}
    command = [str(binary.resolve()), "ask", question, "-f", folder.name, "--quiet"]
    requests.clear()
    started = time.monotonic()
    subprocess.run(command, cwd=folder.parent, env=variables, check=True, stdout=subprocess.DEVNULL)
    return requests[0][0] - started, requests[0][1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sleuth", type=Path)
    parser.add_argument("research", type=Path, help="holds pages.jsonl and questions.jsonl")
    arguments, model = parser.parse_args(), harness.host(recording_model)
    pages = read_lines(arguments.research / "pages.jsonl")
    questions = read_lines(arguments.research / "questions.jsonl")
    with tempfile.TemporaryDirectory(prefix="sleuth-bench-") as scratch:
        for copies in [1, 10]:
            folder = Path(scratch, f"pages-{copies}")
            write_pages(pages, folder, copies)
            first, *later = (
                ask(arguments.sleuth, model, folder, row["Question"])[0] for row in questions[:4]
            )
            count, again = copies * len(pages), statistics.median(later)
            print(f"{count} files: first request after {first:.2f} s, later ones {again:.2f} s")

        starts = {page["title"]: page["text"][:100] for page in pages}
        held, largest = [], 0
        for row in questions:
            _, body = ask(arguments.sleuth, model, Path(scratch, "pages-1"), row["Question"])
            sent = str(json.loads(body)["messages"][-1]["content"])
            held.append([starts[title] in sent for title in row["pages"]])
            largest = max(largest, len(body))
    print(
        f"A needed page: {sum(map(any, held))} of {len(held)}. All of them: {sum(map(all, held))}."
    )
    print(f"The largest request: {largest / 1e3:.1f} kB")


if __name__ == "__main__":
    main()
