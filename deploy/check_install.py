"""Installs Sleuth in fresh Debian roots, and solves a chain in each as uid 1000.

The wheel and the archive follow the README's own commands, and the image the last stage of the
Dockerfile. The model is a script. Needs root, debootstrap and the network.
"""

import argparse
import ctypes
import json
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import harness
from fresh_root import Root

PROJECT = Path(__file__).resolve().parent.parent
SUITE = "bookworm"
CLONE_NEWNET = 0x40000000
README_WAYS = {"wheel": ".whl", "archive": ".tar.gz"}
WAYS = [*README_WAYS, "image"]
PANDAS_METHODS = {"sum": "sum", "maximum": "max", "mean": "mean"}


def scripted_model() -> dict[str, str]:
    """Starts a model that can answer the demo's tasks, and returns the settings that name it."""

    def reply(handler: harness.Handler) -> None:
        asked = re.findall(r"What is the (\w+) of the value column", handler.body().decode())
        code = f"answer(pd.read_csv('data.csv')['value'].{PANDAS_METHODS[asked[-1]]}())"
        handler.reply(200, harness.tool_call("run_code", {"code": code}))

    return {"SLEUTH_MODEL": "openai:scripted", "SLEUTH_BASE_URL": f"{harness.host(reply)}/v1"}


def readme_block(holding: str) -> str:
    blocks: list[str] = re.findall(r"```sh\n(.*?)```", (PROJECT / "README.md").read_text(), re.S)
    found = [block for block in blocks if holding in block]
    if len(found) != 1:
        raise SystemExit(f"the README must have one block of commands with `{holding}`")
    return found[0]


def student_machine(root: Root, dist: Path) -> Root:
    """A user who has sudo, says yes to apt, and has installed the README's system packages."""
    root.shell("apt-get update; apt-get install --yes sudo; useradd --create-home --uid 1000 user")
    root.write("etc/sudoers.d/user", "user ALL=(ALL) NOPASSWD: ALL\nDefaults !env_reset, !fqdn\n")
    root.write("etc/apt/apt.conf.d/yes", 'APT::Get::Assume-Yes "true";\n')
    shutil.copytree(dist, root.path / "home/user/dist")
    root = replace(root, user=1000, folder="/home/user", variables={"HOME": "/home/user"})
    root.shell(readme_block("apt install"))
    return root


def check_readme(root: Root, way: str) -> None:
    root.variables |= scripted_model()
    commands = readme_block(README_WAYS[way])
    if not re.search(r"^sleuth demo\b", commands, re.M):
        raise SystemExit(f"the README's commands for the {way} must solve the demo")
    root.shell(commands)


def last_stage() -> Iterator[tuple[str, str]]:
    """Each instruction of the Dockerfile's last stage, with its arguments."""
    text = re.sub(r"^\s*#.*\n", "", (PROJECT / "Dockerfile").read_text(), flags=re.M)
    stage = text[text.rindex("\nFROM ") :].replace("\\\n", "")
    for line in filter(str.strip, stage.splitlines()):
        instruction, _, arguments = line.partition(" ")
        yield instruction, arguments


def build_image(root: Root, dist: Path) -> dict[str, list[str]]:
    """Carries out the last stage, with the archive's binary. Returns the image's commands."""
    commands: dict[str, list[str]] = {}
    for instruction, arguments in last_stage():
        match instruction, arguments.split():
            case ("FROM", [image]) if image == f"debian:{SUITE}-slim":
                root.is_container = True
            case "RUN", _:
                root.shell(arguments)
            case "COPY", ["--from=build", source, folder]:
                with tarfile.open(next(dist.glob("*.tar.gz"))) as archive:
                    binary = next(each for each in archive if each.name.endswith("/sleuth"))
                    binary.name = Path(source).name
                    archive.extract(binary, root.path / folder.lstrip("/"))
            case "USER", [user]:
                root.user = int(user)
            case "ENV", pairs:
                root.variables |= dict(pair.split("=", 1) for pair in pairs)
            case "WORKDIR", [folder]:
                root.folder = folder
            case "HEALTHCHECK" | "ENTRYPOINT" | "CMD" | "EXPOSE", _:
                commands[instruction] = re.findall(r'"([^"]*)"', arguments) or arguments.split()
            case _:
                raise SystemExit(f"this check cannot carry out: {instruction} {arguments}")
    return commands


def leave_network() -> None:
    """From here on this process has a loopback of its own, and nothing else."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET):
        raise SystemExit("cannot make a network namespace")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@contextmanager
def running(command: list[str]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def check_image(root: Root, dist: Path) -> None:
    """Serves with no network, which shows that the image holds all that a chain needs."""
    commands = build_image(root, dist)
    leave_network()
    root.variables |= scripted_model()
    root.variables |= {"SECRET": harness.SECRET, "SLEUTH_ADMIN_TOKEN": harness.ADMIN_TOKEN}
    entry = commands["ENTRYPOINT"]
    practice = root.command(*entry, "practice", "--kinds", "csv-sum,csv-max,csv-mean")
    with running(practice) as site, running(root.command(*entry, *commands["CMD"])):
        health = root.command(*commands["HEALTHCHECK"])
        harness.wait_for(lambda: subprocess.run(health).returncode == 0, 120, pause=1)
        assert site.stdout
        server = harness.Client(int(commands["EXPOSE"][0]))
        run = server.finished(server.solve(site.stdout.readline().strip(), "user@example.com"))
    if run["status"] != "done":
        raise SystemExit(f"the image did not solve the chain: {json.dumps(run)}")
    root.shell("sleuth doctor")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dist", type=Path, help="what `make dist` wrote")
    parser.add_argument("roots", type=Path, help="a folder to keep the bootstrapped root in")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    args = parser.parse_args()
    base = Root.bootstrap(args.roots.resolve() / SUITE, SUITE)
    with tempfile.TemporaryDirectory(dir=base.path.parent) as scratch:
        if ways := [way for way in README_WAYS if way in args.ways]:
            machine = student_machine(base.copy(Path(scratch, "machine")), args.dist)
            for way in ways:
                check_readme(machine.copy(Path(scratch, way)), way)
        # Last, since it leaves the network.
        if "image" in args.ways:
            check_image(base.copy(Path(scratch, "image")), args.dist)
    print(f"Solved a chain: {', '.join(args.ways)}")


if __name__ == "__main__":
    main()
