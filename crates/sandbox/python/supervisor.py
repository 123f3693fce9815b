"""Stays outside a session's confinement: starts its worker, enforces limits and ends the tree.

Sleuth sends the plan as a line of JSON, then single bytes: resume, pause and interrupt. Each line
of the supervisor's starts with 1 if the gate was used since the last resume, or else 0. That alone
acknowledges a pause; any more says why the session ended. When Sleuth's end closes, for whatever
reason, the tree is killed.
"""

import asyncio
import contextlib
import json
import os
import signal
import socket
import time
import traceback
from collections.abc import Callable

import confine
import network
import usage
import worker
from confine import Namespaces, Plan

TICK_SECONDS = 0.05


def main(control_fd: int, channel: int, output: int, ruleset: int | None = None) -> None:
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    control = socket.socket(fileno=control_fd)
    relay = network.Relay(None)
    try:
        # Nothing follows the plan until the worker is ready, so buffering loses nothing.
        with control.makefile("rb") as lines:
            plan = Plan(**json.loads(lines.readline()))
        relay.gate = plan.gate
        reason = Supervisor(plan, control, relay, channel, ruleset).supervise()
    except Exception as error:
        reason = f"its sandbox failed: {error}"
    report(control, relay, reason)


def report(control: socket.socket, relay: network.Relay, reason: str = "") -> None:
    control.sendall(f"{relay.was_used:d}{' '.join(reason.split())}\n".encode(errors="replace"))


class Supervisor:
    def __init__(
        self,
        plan: Plan,
        control: socket.socket,
        relay: network.Relay,
        channel: int,
        ruleset: int | None,
    ) -> None:
        self.plan, self.control, self.relay = plan, control, relay
        self.listener: socket.socket | None = None
        self.resumed = asyncio.Event()
        confine.prctl(confine.PR_SET_CHILD_SUBREAPER, 1)
        self.namespaces = Namespaces(plan.bubblewrap) if plan.bubblewrap else None
        if self.namespaces:
            self.namespaces.join_all_but_mounts()
        if plan.gate and ruleset is None:
            self.listener = socket.create_server((network.HOST, 0))
        # Bubblewrap's own processes are its monitor, its init and `cat`.
        self.meter = usage.Meter(plan, helpers=3 if self.namespaces else 0)
        ours, theirs = socket.socketpair()
        self.worker = os.fork()
        if self.worker == 0:
            try:
                self.become_worker(channel, ruleset, theirs)
            except Exception:
                traceback.print_exc(limit=0)
            finally:
                os._exit(1)
        theirs.close()
        os.close(channel)
        self.notifications = socket.recv_fds(ours, 1, 1)[1]

    def become_worker(self, channel: int, ruleset: int | None, supervisor: socket.socket) -> None:
        port = self.listener.getsockname()[1] if self.listener else network.MARKER_PORT
        most_fds = os.sysconf("SC_OPEN_MAX")
        if self.namespaces:
            self.namespaces.join_mounts()
        confine.restrict(self.plan, ruleset, supervisor)
        os.closerange(3, channel)
        os.closerange(channel + 1, most_fds)
        worker.main(self.plan, channel, f"http://{network.HOST}:{port}")

    def supervise(self) -> str:
        try:
            return asyncio.new_event_loop().run_until_complete(self.until_end())
        finally:
            self.send(signal.SIGKILL)
            # Bubblewrap's own, and any that left the group while unconfined.
            for pid in self.meter.processes():
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            with contextlib.suppress(ChildProcessError):
                while os.wait():
                    pass

    async def until_end(self) -> str:
        loop = asyncio.get_running_loop()
        for fd in self.notifications:
            loop.add_reader(fd, self.relay.answer_connect, fd)
        duties = [self.take_orders(), self.reap()]
        duties += map(self.watch, [self.meter.tree_excess, self.meter.disk_excess])
        if self.listener:
            duties.append(self.relay.serve(self.listener))
        done, _ = await asyncio.wait(map(loop.create_task, duties), return_when="FIRST_COMPLETED")
        return done.pop().result()

    def send(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.worker, number)

    async def take_orders(self) -> str:
        self.control.setblocking(False)
        while order := await asyncio.get_running_loop().sock_recv(self.control, 1):
            if order == b"i":
                self.send(signal.SIGINT)
            elif order == b"r":
                self.relay.was_used = False
                self.resumed.set()
                self.send(signal.SIGCONT)
            else:
                # Between calls nothing runs, so nothing needs watching.
                self.send(signal.SIGSTOP)
                self.resumed.clear()
                if excess := self.meter.tree_excess() or self.meter.disk_excess():
                    return excess
                report(self.control, self.relay)
        return "the session is over"

    async def reap(self) -> str:
        changed = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, changed.set)
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == self.worker:
                code = os.waitstatus_to_exitcode(status)
                if code < 0:
                    return f"it crashed ({signal.strsignal(-code)})"
                return f"it exited with code {code}"
            if pid == 0:
                await changed.wait()
                changed.clear()

    async def watch(self, measure: Callable[[], str | None]) -> str:
        cost = 0.0
        while True:
            await self.resumed.wait()
            await asyncio.sleep(max(TICK_SECONDS, 4 * cost))
            start = time.process_time()
            if excess := measure():
                return excess
            cost = time.process_time() - start
