"""Applies to a forked process the confinement that Sleuth has laid out for it."""

import ctypes
import fcntl
import json
import os
import resource
import signal
import socket
import subprocess
import sys
from dataclasses import dataclass

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 36, 38
CAPABILITY_VERSION = 0x20080522
LANDLOCK_RESTRICT_SELF = 446
SECCOMP_SET_MODE_FILTER, SECCOMP_NEW_LISTENER = 1, 8
NS_GET_USERNS = 0xB701

libc = ctypes.CDLL(None, use_errno=True)


@dataclass
class Plan:
    """The counterpart of `Plan` in process.rs."""

    folder: str
    packages: list[str]
    gate: str | None
    memory_mb: int
    disk_mb: int
    processes: int
    bubblewrap: list[str] | None = None
    seccomp_call: int = 0
    seccomp_filter: list[int] | None = None


def call(function: str, *arguments: int) -> int:
    result: int = libc[function](*map(ctypes.c_long, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        call("prctl", option, value, 0, 0, 0)


class Namespaces:
    """An empty bubblewrap sandbox, held open by `cat` for as long as this process lives."""

    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        info, info_end = os.pipe()
        command = [*command, "--info-fd", str(info_end), "cat"]
        self.holder = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, pass_fds=[info_end], bufsize=0
        )
        os.close(info_end)
        assert self.holder.stdin and self.holder.stdout and self.holder.stderr
        # The echo shows that every mount is in place.
        self.holder.stdin.write(b"\n")
        if not self.holder.stdout.read(1):
            raise OSError(self.holder.stderr.read().decode(errors="replace").strip())
        with open(info) as file:
            init = json.load(file)["child-pid"]
        kinds = ("mnt", "pid", "net", "ipc", "uts")
        self.fds = {kind: os.open(f"/proc/{init}/ns/{kind}", os.O_RDONLY) for kind in kinds}

    def join_all_but_mounts(self) -> None:
        call("setns", fcntl.ioctl(self.fds["mnt"], NS_GET_USERNS), 0)
        for kind in ("pid", "net", "ipc", "uts"):
            call("setns", self.fds[kind], 0)

    def join_mounts(self) -> None:
        call("setns", self.fds["mnt"], 0)


def restrict(plan: Plan, ruleset: int | None, supervisor: socket.socket) -> None:
    """Gives up, for good, everything that the plan does not grant."""
    os.setpgid(0, 0)
    os.chdir(plan.folder)
    limit(resource.RLIMIT_CORE, 0)
    limit(resource.RLIMIT_FSIZE, plan.disk_mb << 20)
    if sys.platform == "linux":
        limit(resource.RLIMIT_DATA, plan.memory_mb << 20)
    if plan.seccomp_filter:
        prctl(PR_SET_NO_NEW_PRIVS, 1)
        header, nothing = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
        call("capset", ctypes.addressof(header), ctypes.addressof(nothing))
        code = (ctypes.c_uint64 * len(plan.seccomp_filter))(*plan.seccomp_filter)
        program = (ctypes.c_uint64 * 2)(len(code), ctypes.addressof(code))
        install = ("syscall", plan.seccomp_call, SECCOMP_SET_MODE_FILTER)
        if ruleset is None:
            call(*install, 0, ctypes.addressof(program))
        else:
            call("syscall", LANDLOCK_RESTRICT_SELF, ruleset, 0)
            listener = call(*install, SECCOMP_NEW_LISTENER, ctypes.addressof(program))
            socket.send_fds(supervisor, [b"\n"], [listener])
            vars(os)["utime"] = utime
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def utime(path: str, *_: object, dir_fd: int | None = None, **__: object) -> None:
    """The filter has the real call always succeed, which `Path.touch` takes for "it exists"."""
    os.stat(path, dir_fd=dir_fd)


def limit(kind: int, most: int) -> None:
    hard = resource.getrlimit(kind)[1]
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(kind, (most, most))
