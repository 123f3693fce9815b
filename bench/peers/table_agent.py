"""Asks smolagents' CodeAgent questions about tables, with Sleuth's weights served by llama.cpp.

Prints a JSON line for each question. Sleuth's reply limit applies here too.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import llama_weights
import requests
from smolagents import CodeAgent, OpenAIServerModel

REPLY_TOKENS = 512


@contextmanager
def llama_server(scratch: Path, threads: int) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = {
        "model": llama_weights.convert(scratch / "model.gguf"),
        "host": "127.0.0.1",
        "port": port,
        "n_ctx": 8192,
        "n_threads": threads,
        "n_threads_batch": threads,
        "logits_all": False,
        "verbose": False,
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    command = [sys.executable, "-m", "llama_cpp.server", *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            address = f"http://127.0.0.1:{port}/v1"
            for _ in range(120):
                with suppress(requests.ConnectionError):
                    requests.get(f"{address}/models", timeout=10)
                    break
                time.sleep(1)
            yield address
        finally:
            server.terminate()


class CountedModel(OpenAIServerModel):  # type: ignore[misc]
    """The agent's own totals leave out its last call for an answer."""

    calls = input_tokens = 0

    def generate(self, *args: Any, **options: Any) -> Any:
        reply = super().generate(*args, **options)
        self.calls += 1
        self.input_tokens += reply.token_usage.input_tokens
        return reply


def ask(address: str, task: dict[str, Any], steps: int) -> dict[str, Any]:
    model = CountedModel(
        "local",
        api_base=address,
        api_key="none",
        flatten_messages_as_text=True,
        temperature=0,
        max_tokens=REPLY_TOKENS,
    )
    imports = ["pandas", "numpy", "csv"]
    agent = CodeAgent([], model, additional_authorized_imports=imports, verbosity_level=-1)
    question = f"{task['Question']}\nThe table is in the file {task['file_name']}. Give a number."
    started = time.monotonic()
    answer = str(agent.run(question, max_steps=steps))
    return {
        "task_id": task["task_id"],
        "answer": answer,
        "calls": model.calls,
        "input_tokens": model.input_tokens,
        "millis": round((time.monotonic() - started) * 1000),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("ids", nargs="+")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    args = parser.parse_args()
    tables = args.tables.resolve()
    tasks = map(json.loads, (tables / "metadata.jsonl").read_text().splitlines())
    with (
        tempfile.TemporaryDirectory() as scratch,
        llama_server(Path(scratch), args.threads) as address,
    ):
        os.chdir(scratch)
        for task in tasks:
            if task["task_id"] in args.ids:
                shutil.copy(tables / task["file_name"], scratch)
                print(json.dumps(ask(address, task, args.steps)), flush=True)


if __name__ == "__main__":
    main()
