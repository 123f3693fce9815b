"""A Debian root that commands run in, with mounts and processes of their own. Needs root."""

import os
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PROXY_VARIABLES = ["http_proxy", "https_proxy", "no_proxy"]
OWN_CERTIFICATES = "usr/local/share/ca-certificates"
# The kernel refuses user namespaces after a plain chroot, as Docker does. It allows them once the
# folder has been moved onto /, as on a real machine.
ENTER = """
mount --bind "$1" "$1"; cd "$1"
mount -t proc proc proc; mount --rbind /dev dev; mount --rbind /sys sys
[ "$2" = container ] || mount --move . /
user=$3; shift 3
# Not exec: a change of user would stop --kill-child from reaching process 1.
chroot --userspec="$user:$user" . "$@"
exit
"""


@dataclass
class Root:
    path: Path
    is_container: bool = False
    user: int = 0
    folder: str = "/"
    variables: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def bootstrap(path: Path, suite: str) -> "Root":
        """Made once and kept, so only copies of it may be changed."""
        if not path.exists():
            partial = path.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run(["debootstrap", "--variant=minbase", suite, partial], check=True)
            partial.rename(path)
        return Root(path)

    def copy(self, path: Path) -> "Root":
        subprocess.run(["cp", "--archive", "--reflink=auto", self.path, path], check=True)
        copy = replace(self, path=path, variables=dict(self.variables))
        # This machine's way to the network.
        shutil.copy("/etc/resolv.conf", path / "etc")
        if Path("/", OWN_CERTIFICATES).is_dir():
            shutil.copytree(f"/{OWN_CERTIFICATES}", path / OWN_CERTIFICATES, dirs_exist_ok=True)
        copy.write("etc/hosts", "127.0.0.1 localhost\n")
        # As in Debian's images: no service starts, and dpkg does not wait for the disk.
        copy.write("usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n").chmod(0o755)
        copy.write("etc/dpkg/dpkg.cfg.d/unsafe-io", "force-unsafe-io\n")
        return copy

    def write(self, name: str, text: str) -> Path:
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def command(self, *arguments: str) -> list[str]:
        """Whatever the command starts ends with it, or when its process is killed."""
        names = [*PROXY_VARIABLES, *map(str.upper, PROXY_VARIABLES)]
        variables = {name: os.environ[name] for name in names if name in os.environ}
        variables |= {"PATH": SYSTEM_PATH, "DEBIAN_FRONTEND": "noninteractive", **self.variables}
        kind = "container" if self.is_container else "machine"
        return [
            *["unshare", "--mount", "--pid", "--kill-child"],
            *["sh", "-ec", ENTER, "sh", str(self.path), kind, str(self.user)],
            *["env", "--ignore-environment", f"--chdir={self.folder}"],
            *(f"{name}={value}" for name, value in variables.items()),
            *arguments,
        ]

    def shell(self, script: str) -> None:
        print(f"[{self.path.name}, uid {self.user}] {script}", flush=True)
        command = self.command("sh", "-ec", script)
        if subprocess.run(command, stdin=subprocess.DEVNULL, timeout=3600).returncode:
            raise SystemExit(f"failed in {self.path.name}: {script}")
