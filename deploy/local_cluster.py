"""Runs PostgreSQL, Temporal, SeaweedFS and some workers on loopback, until it is stopped.

Prints the settings that point Sleuth at them, as lines for .env. All data goes when it stops.
"""

import argparse
import base64
import email.utils
import hmac
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http import HTTPStatus
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent.parent / "scripts"
HOST = "127.0.0.1"
NOBODY = 65534
SEAWEED_PARTS = ["s3", "filer", "master", "volume"]
START_SECONDS = 300
TEMPORAL_SETTINGS = [
    "activity.enableStandalone=true",
    # Priority holds only within a partition.
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
    "frontend.enableServerVersionCheck=false",
]
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_ports(count: int) -> list[int]:
    """Below the range of outgoing connections, one of which could take a port during a restart."""
    ports: list[int] = []
    for port in random.sample(range(10_000, 32_000), 1000):
        with suppress(OSError), socket.create_server((HOST, port)):
            ports.append(port)
        if len(ports) == count:
            return ports
    raise SystemExit("error: there are too few free ports")


def installed(script: str) -> list[str]:
    found = subprocess.run([SCRIPTS / script, "--find"], stdout=subprocess.PIPE, text=True)
    if found.returncode:
        raise SystemExit(1)
    return found.stdout.splitlines()


class Server:
    """A program that can be stopped and started again on the same ports and data."""

    def __init__(self, folder: Path, variables: dict[str, str], user: int | None = None) -> None:
        folder.mkdir(mode=0o700)
        if user is not None:
            os.chown(folder, user, user)
        self.folder, self.user = folder, user
        self.variables = {"PATH": os.defpath, "HOME": str(folder), **variables}
        self.command: list[str] = []
        self.is_ready: Callable[[], bool] = lambda: False
        self.stop_signal = signal.SIGKILL
        self.process: subprocess.Popen[bytes] | None = None

    def spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.variables,
                user=self.user,
                group=self.user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def succeeds(self, command: list[str]) -> bool:
        return self.spawn(command).wait(START_SECONDS) == 0

    def start(self) -> None:
        self.process = self.spawn(self.command)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.process and self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                if self.is_ready():
                    return
            time.sleep(0.3)
        log = (self.folder / "log").read_text()[-3000:]
        raise SystemExit(f"error: {self.folder.name} did not start:\n{log}")

    def stop(self) -> None:
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)


def postgres(folder: Path, port: int, password: str) -> Server:
    (programs,) = installed("install-postgres.sh")
    # PostgreSQL refuses to run as root.
    server = Server(folder, {"PGPASSWORD": password}, NOBODY if os.geteuid() == 0 else None)
    (folder / "password").write_text(password)
    options = "-D data -U sleuth -E UTF8 -N --auth scram-sha-256 --pwfile password"
    server.succeeds([f"{programs}/initdb", *options.split()])
    address = ["-h", HOST, "-p", str(port)]
    server.command = [f"{programs}/postgres", "-D", "data", "-k", "", *address]
    server.is_ready = lambda: server.succeeds([f"{programs}/pg_isready", "-U", "sleuth", *address])
    # An immediate stop, which ends its other processes too.
    server.stop_signal = signal.SIGQUIT
    return server


def temporal(folder: Path, program: str, ports: list[int]) -> Server:
    server = Server(folder, {})
    server.command = [program, "server", "start-dev", "--headless", "--db-filename", "data.sqlite"]
    server.command += ["--ip", HOST, "--sqlite-pragma", "journal_mode=WAL"]
    for flag, port in zip(["--port", "--http-port", "--metrics-port"], ports, strict=True):
        server.command += [flag, str(port)]
    for value in TEMPORAL_SETTINGS:
        server.command += ["--dynamic-config-value", value]
    describe = f"task-queue describe --task-queue sleuth --address {HOST}:{ports[0]}"
    server.is_ready = lambda: server.succeeds([program, *describe.split()])
    return server


def seaweed(folder: Path, program: str, ports: list[int], keys: dict[str, str]) -> Server:
    server = Server(folder, keys)
    options = f"""server -dir=. -ip={HOST} -ip.bind={HOST} -master.telemetry=false -s3
        -s3.ip.bind={HOST} -s3.port.iceberg=0 -master.volumeSizeLimitMB=1000 -volume.max=100
        -master.raftHashicorp -s3.localSocket=s3.sock -filer.localSocket=filer.sock"""
    flags = [f"-{part}.port{kind}" for kind in ["", ".grpc"] for part in SEAWEED_PARTS]
    server.command = [program, *options.split()]
    server.command += [f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)]

    def make_bucket() -> bool:
        for path, body in [("/sleuth", b""), ("/sleuth/ready", b"yes")]:
            date, secret = email.utils.formatdate(usegmt=True), keys["AWS_SECRET_ACCESS_KEY"]
            text = f"PUT\n\ntext/plain\n{date}\n{path}"
            signed = base64.b64encode(hmac.digest(secret.encode(), text.encode(), "sha1")).decode()
            login = f"AWS {keys['AWS_ACCESS_KEY_ID']}:{signed}"
            headers = {"content-type": "text/plain", "date": date, "authorization": login}
            url = f"http://{HOST}:{ports[0]}{path}"
            request = urllib.request.Request(url, body, headers, method="PUT")
            try:
                OPENER.open(request, timeout=60).close()
            except urllib.error.HTTPError as error:
                if error.code != HTTPStatus.CONFLICT:
                    raise
        # For its first 15 s it makes no second volume, and writes wait for one.
        return (folder / "sleuth_2.dat").exists()

    server.is_ready = make_bucket
    return server


class Servers:
    def __enter__(self) -> "Servers":
        temporal_program, weed_program = installed("install-cluster.sh")
        with ExitStack() as stack:
            self.folder = Path(tempfile.mkdtemp(prefix="sleuth-cluster-", dir="/tmp"))
            stack.callback(shutil.rmtree, self.folder)
            self.folder.chmod(0o711)
            ports, password = free_ports(12), secrets.token_hex(16)
            keys = {"AWS_ACCESS_KEY_ID": "sleuth", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
            self.postgres = postgres(self.folder / "postgres", ports[0], password)
            self.temporal = temporal(self.folder / "temporal", temporal_program, ports[1:4])
            self.seaweed = seaweed(self.folder / "seaweed", weed_program, ports[4:], keys)
            # SeaweedFS cannot be told where to put these.
            for part, port in zip(SEAWEED_PARTS, ports[8:], strict=True):
                stack.callback(Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink, True)
            servers = [self.postgres, self.temporal, self.seaweed]
            for server in servers:
                stack.callback(server.stop)
                server.start()
            for server in servers:
                server.wait_until_ready()
            self.cleanup = stack.pop_all()
        self.temporal_metrics = f"http://{HOST}:{ports[3]}/metrics"
        self.database_url = f"postgresql://sleuth:{password}@{HOST}:{ports[0]}/postgres"
        self.settings = keys | {
            "SLEUTH_CLUSTER__DATABASE_URL": self.database_url,
            "SLEUTH_CLUSTER__TEMPORAL_URL": f"http://{HOST}:{ports[1]}",
            "SLEUTH_CLUSTER__FILES_URL": f"http://{HOST}:{ports[4]}/sleuth",
        }
        return self

    def sql(self, query: str) -> list[str]:
        psql = Path(self.postgres.command[0]).with_name("psql")
        command = [str(psql), "-XAtF", "\n", "-c", query, self.database_url]
        return subprocess.check_output(command, text=True).splitlines()

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sleuth", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--until-input-ends", action="store_true", help="for a parent program")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with suppress(KeyboardInterrupt), Servers() as servers, ExitStack() as workers:
        for _ in range(args.workers):
            worker = subprocess.Popen([args.sleuth, "worker"], env=os.environ | servers.settings)
            workers.enter_context(worker)
            workers.callback(worker.terminate)
        print("The cluster is up until Ctrl-C. Put these in .env:", file=sys.stderr)
        lines = (f"{name}={value}\n" for name, value in servers.settings.items())
        print(f"# Data and logs: {servers.folder}\n" + "".join(lines), flush=True)
        if args.until_input_ends:
            sys.stdin.read()
        else:
            signal.pause()


if __name__ == "__main__":
    main()
