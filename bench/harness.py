"""What the benchmarks share: a scripted model, the practice site, and a solver under watch."""

import json
import os
import socket
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SECRET = "bench-secret"
ADMIN_TOKEN = "bench-admin-token"
SUM = "answer(pd.read_csv('data.csv')['value'].sum())"
INHERITED = ["PATH", "HOME", "XDG_CACHE_HOME", "SLEUTH_CACHE", "SLEUTH_SANDBOX", "SSL_CERT_FILE"]
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def reply(self, status: int, body: Any, headers: dict[str, str] | None = None) -> None:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": str(len(data))}
        for name, value in {**usual, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Clients get killed on purpose, so a broken connection is no news."""


def host(handle: Callable[[Handler], None]) -> str:
    """Serves on loopback until the program ends, and returns the origin."""
    methods = {"do_GET": handle, "do_POST": handle}
    server = Server(("127.0.0.1", 0), type("Routes", (Handler,), methods))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def completion(message: dict[str, Any]) -> dict[str, Any]:
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return {"id": "c", "object": "chat.completion", "choices": [choice], "usage": usage}


def tool_call(name: str, arguments: dict[str, Any] | str) -> dict[str, Any]:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": os.urandom(6).hex(), "type": "function"}
    calls = [{**call, "function": {"name": name, "arguments": text}}]
    return completion({"content": None, "tool_calls": calls})


def summing_model(handler: Handler) -> None:
    """Answers at once, so that only Sleuth's own time is measured."""
    handler.body()
    handler.reply(200, tool_call("run_code", {"code": SUM}))


@contextmanager
def practice(binary: Path, tasks: int) -> Iterator[str]:
    """A chain of pages drawn by script, each linking a 1,000-row CSV to sum. Yields its entry."""
    kinds = ",".join(["csv-sum"] * tasks)
    command = [str(binary), "practice", "--quiet", "--port", "0", "--seed", "1", "--kinds", kinds]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as site:
        try:
            assert site.stdout
            yield site.stdout.readline().strip()
        finally:
            site.terminate()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Client:
    """Calls a server on a loopback port."""

    def __init__(self, port: int) -> None:
        self.port = port

    def get(self, path: str) -> Any:
        headers = {"authorization": f"Bearer {ADMIN_TOKEN}"}
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", headers=headers)
        with OPENER.open(request, timeout=30) as reply:
            return json.load(reply)

    def solve(self, url: str, email: str) -> str:
        """Starts a chain, and returns its run's address."""
        body = json.dumps({"email": email, "secret": SECRET, "url": url}).encode()
        headers = {"content-type": "application/json"}
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}/solve", body, headers)
        with OPENER.open(request, timeout=30) as reply:
            return str(reply.headers["location"])

    def finished(self, run: str) -> dict[str, Any]:
        wait_for(lambda: self.get(run)["finished"] is not None, 1800, pause=0.25)
        return dict(self.get(run))


class Solver(Client):
    """A server with `POST /solve` and `GET /healthz`, started from `command` plus a port."""

    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        super().__init__(free_port())
        self.folder = tempfile.TemporaryDirectory(prefix="sleuth-bench-")
        self.command = [*command, str(self.port)]
        self.variables = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.variables |= {"SECRET": SECRET, "SLEUTH_HOME": self.folder.name, **variables}
        self.log = Path(self.folder.name, "log")

    def __enter__(self) -> "Solver":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait(30)
        self.folder.cleanup()

    def spawn(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.variables, cwd=self.folder.name, stdout=log, stderr=log
            )

    def start(self) -> None:
        started = time.perf_counter()
        self.spawn()
        while self.process.poll() is None and time.perf_counter() - started < 120:
            with suppress(OSError):
                self.get("/healthz")
                self.start_seconds = time.perf_counter() - started
                return
            time.sleep(0.001)
        raise SystemExit(f"the server did not start:\n{self.log.read_text()}")

    def wait_until_warm(self) -> None:
        wait_for(lambda: " ready" in self.log.read_text(), 600)


def sleuth(binary: Path, model: str, **settings: str) -> Solver:
    variables = {
        "SLEUTH_ADMIN_TOKEN": ADMIN_TOKEN,
        "SLEUTH_MODEL": "openai:scripted",
        "SLEUTH_BASE_URL": f"{model}/v1",
        "SLEUTH_QUIZ__MIN_SECONDS": "0",
        "SLEUTH_SPEECH__LOCAL_MODEL": "openai/whisper-tiny",
    }
    command = [str(binary.resolve()), "serve", "--host", "127.0.0.1", "--port"]
    return Solver(command, variables | settings)


def wait_for(condition: Callable[[], bool], seconds: float, pause: float = 0.02) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up after {seconds} s")
        time.sleep(pause)


def stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the state on, or none once the process has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return fields if fields and fields[0] != "Z" else []
    return []


def descendants(root: int) -> list[int]:
    stats = {int(name): stat(int(name)) for name in os.listdir("/proc") if name.isdigit()}
    found = [root]
    for parent in found:
        found += [pid for pid, fields in stats.items() if fields and int(fields[1]) == parent]
    return found[1:]


def megabytes(pid: int, measure: str = "Rss") -> float:
    """`Pss` shares each page among its users, so it can be summed over a tree of processes."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith(f"{measure}:"):
                return int(line.split()[1]) * 1024 / 1e6
    return 0


def forward(handler: Handler, origin: str, body: bytes) -> tuple[int, bytes, dict[str, str]]:
    """Passes a request on under its own Host, so that the site's addresses name the proxy."""
    headers = {
        name: handler.headers[name] for name in ["host", "content-type"] if name in handler.headers
    }
    request = urllib.request.Request(origin + handler.path, body or None, headers)
    try:
        reply = OPENER.open(request, timeout=60)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read(), {"content-type": reply.headers.get("content-type", "")}
