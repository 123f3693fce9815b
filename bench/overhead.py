"""Measures what Sleuth and its peers spend on a chain when the model answers at once.

The model is a script, so this shows overhead only, never accuracy. Sleuth runs with and without
its least time for a task. The baseline runs in the four steps that its prompt and tools lead to,
and at its best, in two.
"""

import argparse
import json
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import harness
from harness import Handler, Solver

EMAIL = "bench@example.com"
Script = Callable[["Trial", list[dict[str, Any]]], dict[str, Any]]


@dataclass
class Trial:
    """One solver on one chain. Its model and its quiz are both watched from here."""

    script: Script
    site: str
    page: str = ""
    request_bytes: list[int] = field(default_factory=list)
    right_at: list[float] = field(default_factory=list)
    calls_until_right: int = 0

    def model(self, handler: Handler) -> None:
        body = handler.body()
        reply = self.script(self, json.loads(body)["messages"])
        self.request_bytes.append(len(body))
        handler.reply(200, reply)

    def quiz(self, handler: Handler) -> None:
        body = handler.body()
        status, reply, headers = harness.forward(handler, self.site, body)
        if body and json.loads(reply)["correct"]:
            self.page = json.loads(reply)["url"]
            self.calls_until_right = len(self.request_bytes)
            self.right_at.append(time.perf_counter())
        handler.reply(status, reply, headers)

    def linked_file(self, shown: Any) -> str:
        link = re.search(r'href=\\*"([^"\\]*data\.csv[^"\\]*)', json.dumps(shown))
        assert link, shown
        return urljoin(self.page, link[1].replace("&amp;", "&"))

    def envelope(self) -> tuple[str, dict[str, Any]]:
        return urljoin(self.page, "/submit"), {
            "email": EMAIL,
            "secret": harness.SECRET,
            "url": self.page,
        }


def sleuth_script(trial: Trial, messages: list[dict[str, Any]]) -> dict[str, Any]:
    return harness.tool_call("run_code", {"code": harness.SUM})


def baseline_script(trial: Trial, messages: list[dict[str, Any]]) -> dict[str, Any]:
    if not trial.page:
        return harness.completion({"content": "Done."})
    match len(trial.request_bytes) % 4:
        case 0:
            return harness.tool_call("render", {"url": trial.page})
        case 1:
            return harness.tool_call(
                "download", {"url": trial.linked_file(messages[-1]), "name": "data.csv"}
            )
        case 2:
            code = "import pandas as pd; print(pd.read_csv('data.csv')['value'].sum())"
            return harness.tool_call("run_python", {"code": code})
    url, payload = trial.envelope()
    return harness.tool_call(
        "post", {"url": url, "payload": payload | {"answer": int(messages[-1]["content"])}}
    )


def best_baseline_script(trial: Trial, messages: list[dict[str, Any]]) -> dict[str, Any]:
    """Sees the page, then downloads, sums and submits in one script."""
    if not trial.page:
        return harness.completion({"content": "Done."})
    if len(trial.request_bytes) % 2 == 0:
        return harness.tool_call("render", {"url": trial.page})
    url, payload = trial.envelope()
    total = f"int(pd.read_csv({trial.linked_file(messages[-1])!r})['value'].sum())"
    post = f"requests.post({url!r}, json=dict({payload!r}, answer={total}))"
    code = f"import pandas as pd, requests\nprint({post}.text)"
    return harness.tool_call("run_python", {"code": code})


def code_agent_script(trial: Trial, messages: list[dict[str, Any]]) -> dict[str, Any]:
    """Its best case: one step sums, submits and shows the next page."""
    if not trial.page:
        code = "final_answer('Done.')"
    elif not trial.request_bytes:
        code = f"print(render({trial.page!r}))"
    else:
        url, payload = trial.envelope()
        table = f"pd.read_csv(download({trial.linked_file(messages[-1])!r}, 'data.csv'))"
        envelope = f"dict({payload!r}, answer=int({table}['value'].sum()))"
        post = f"page = json.loads(post({url!r}, {envelope}))['url']"
        code = f"import json\nimport pandas as pd\n{post}\nprint(page and render(page))"
    return harness.completion({"content": f"<code>\n{code}\n</code>"})


SCRIPTS: dict[str, Script] = {
    "sleuth": sleuth_script,
    "sleuth_no_floor": sleuth_script,
    "baseline": baseline_script,
    "baseline_best": best_baseline_script,
    "code_agent": code_agent_script,
}


def solver(name: str, args: argparse.Namespace, model: str, pace: int) -> Solver:
    if name.startswith("sleuth"):
        settings = dict(pair.split("=", 1) for pair in args.setting)
        # An empty value leaves the default.
        settings["SLEUTH_QUIZ__MIN_SECONDS"] = "0" if name == "sleuth_no_floor" else ""
        return harness.sleuth(args.sleuth, model, SLEUTH_REQUESTS_PER_MINUTE=str(pace), **settings)
    program = Path(__file__).resolve().with_name("peers") / f"{name.removesuffix('_best')}.py"
    variables = {
        "OPENAI_BASE_URL": f"{model}/v1",
        "OPENAI_API_KEY": "none",
        "REQUESTS_PER_MINUTE": str(pace),
    }
    return Solver([str(args.python.absolute()), str(program)], variables)


def measure(name: str, args: argparse.Namespace) -> None:
    with harness.practice(args.sleuth, args.tasks) as entry:
        address = urlsplit(entry)
        trial = Trial(SCRIPTS[name], f"http://{address.netloc}")
        trial.page = harness.host(lambda handler: trial.quiz(handler)) + address.path
        model = harness.host(lambda handler: trial.model(handler))
        starts = []
        for _ in range(5):
            with solver(name, args, model, args.pace) as server:
                starts.append(server.start_seconds)
        with solver(name, args, model, args.pace) as server:
            if name.startswith("sleuth"):
                server.wait_until_warm()
            time.sleep(2)
            pid = server.process.pid
            idle = harness.megabytes(pid)
            tree = sum(harness.megabytes(each, "Pss") for each in [pid, *harness.descendants(pid)])
            posted = time.perf_counter()
            server.solve(trial.page, EMAIL)
            harness.wait_for(lambda: len(trial.right_at) == args.tasks, args.tasks * 60, pause=0.2)
            calls = trial.request_bytes[: trial.calls_until_right]
    times = [after - before for before, after in pairwise([posted, *trial.right_at])]
    figures = {
        "calls a task": len(calls) / args.tasks,
        "kB sent": round(sum(calls) / 1e3),
        "bytes in the second and last request": [calls[1], calls[-1]],
        "seconds a task": round(statistics.mean(times), 3),
        "in the first and last ten": [
            round(statistics.mean(part), 3) for part in (times[:10], times[-10:])
        ],
        "ms to /healthz": round(statistics.median(starts) * 1e3),
        "idle MB, alone and with children": [round(idle), round(tree)],
    }
    print(f"{name}, {args.tasks} tasks, pace {args.pace}: {json.dumps(figures)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sleuth", type=Path)
    parser.add_argument(
        "--python", type=Path, help="an interpreter that has peers/requirements.txt"
    )
    parser.add_argument("--solvers", nargs="+", choices=SCRIPTS, default=list(SCRIPTS))
    parser.add_argument("--tasks", type=int, default=20)
    parser.add_argument("--pace", type=int, default=0, help="requests a minute; 0 is no limit")
    parser.add_argument("--setting", action="append", default=[], metavar="SLEUTH_NAME=VALUE")
    args = parser.parse_args()
    # Under a rate limit the solvers mostly wait, so they can share the cores.
    with ThreadPoolExecutor(len(args.solvers) if args.pace else 1) as pool:
        list(pool.map(lambda name: measure(name, args), args.solvers))


if __name__ == "__main__":
    main()
