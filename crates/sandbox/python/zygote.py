"""Imports the slow libraries once, and forks a supervisor for each session. Runs no task's code."""

import contextlib
import gc
import importlib
import mimetypes
import multiprocessing
import os
import signal
import socket

import confine
import supervisor
import workbooks

PRELOADED = ["pandas", "matplotlib.pyplot", "matplotlib.backends.backend_agg", "requests"]


def reap(*_: object) -> None:
    """A killed supervisor's worker ends up here, and its process group dies with it."""
    with contextlib.suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)


def serve() -> None:
    for name in PRELOADED:
        importlib.import_module(name)
    workbooks.install()
    mimetypes.init()  # Reads files that a session may see but not open.
    multiprocessing.set_start_method("fork")  # The others cannot find a call's functions.
    gc.freeze()  # Or a collection in a fork would copy every page.
    confine.prctl(confine.PR_SET_CHILD_SUBREAPER, 1)
    signal.signal(signal.SIGCHLD, reap)
    requests = socket.socket(fileno=0)
    requests.sendall(b"\n")
    while True:
        message, fds, _, _ = socket.recv_fds(requests, 1, 4)
        if not message:
            return
        # If no fork is to be had, the session sees its descriptors close.
        with contextlib.suppress(OSError):
            if os.fork() == 0:
                try:
                    supervisor.main(*fds)
                finally:
                    os._exit(0)
        for fd in fds:
            os.close(fd)
