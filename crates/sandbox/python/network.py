"""Leads a session's connections to the gate. Runs in the supervisor, outside the confinement."""

import asyncio
import contextlib
import errno
import fcntl
import os
import select
import socket
import struct

HOST = "127.0.0.1"
# Under Landlock nothing listens here: the address only marks a connection as meant for the gate.
MARKER_PORT = 3128
# Together they must leave the supervisor descriptors to measure with.
MAX_CONNECTIONS, MAX_WAITING = 128, 512
NOTIF_RECV, NOTIF_SEND, NOTIF_ADDFD, ADDFD_SETFD = 0xC0502100, 0xC0182101, 0x40182103, 1


class Relay:
    """Joins the session's connections with the gate, and notes when one is used."""

    def __init__(self, gate: str | None) -> None:
        self.gate = gate
        self.was_used = False
        self.slots = asyncio.Semaphore(MAX_CONNECTIONS)
        self.connections: set[asyncio.Task[None]] = set()

    def add(self, client: socket.socket) -> None:
        self.was_used = True
        if len(self.connections) >= MAX_CONNECTIONS + MAX_WAITING:
            client.close()
            return
        client.setblocking(False)
        task = asyncio.create_task(self.join(client))
        self.connections.add(task)
        task.add_done_callback(self.connections.discard)

    async def join(self, client: socket.socket) -> None:
        async with self.slots:
            with client, contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as upstream:
                upstream.settimeout(1)
                upstream.connect(self.gate or "")
                upstream.setblocking(False)
                await asyncio.gather(self.copy(client, upstream, True), self.copy(upstream, client))

    async def copy(self, source: socket.socket, sink: socket.socket, sends: bool = False) -> None:
        loop = asyncio.get_running_loop()
        with contextlib.suppress(OSError):
            while data := await loop.sock_recv(source, 1 << 16):
                self.was_used |= sends  # The connection may be one that an earlier call left open.
                await loop.sock_sendall(sink, data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    async def serve(self, listener: socket.socket) -> str:
        listener.setblocking(False)
        while True:
            self.add((await asyncio.get_running_loop().sock_accept(listener))[0])

    def answer_connect(self, notifications: int) -> None:
        """Answers a `connect` that seccomp holds, by swapping its socket for one that leads here.

        The call itself never runs, so changing the address after it was read gains nothing.
        """
        waiting = select.poll()
        waiting.register(notifications, select.POLLIN)
        if not any(events & select.POLLIN for _, events in waiting.poll(0)):
            return
        with contextlib.suppress(OSError):  # The caller may be gone.
            notice = fcntl.ioctl(notifications, NOTIF_RECV, bytes(80))
            call, pid, fd, address = struct.unpack_from("QI20xQQ", notice)
            error = errno.ENETUNREACH
            try:
                if self.gate and is_marker(pid, address):
                    ours, theirs = socket.socketpair()
                    self.add(ours)
                    with theirs:
                        theirs.setblocking(is_blocking(pid, fd))
                        swap = (call, ADDFD_SETFD, theirs.fileno(), fd, os.O_CLOEXEC)
                        fcntl.ioctl(notifications, NOTIF_ADDFD, struct.pack("QIIII", *swap))
                    error = 0
            except (OSError, ValueError, OverflowError, struct.error):
                error = errno.ECONNREFUSED
            fcntl.ioctl(notifications, NOTIF_SEND, struct.pack("QqiI", call, 0, -error, 0))


def is_marker(pid: int, address: int) -> bool:
    marker = struct.pack("H", socket.AF_INET) + MARKER_PORT.to_bytes(2) + socket.inet_aton(HOST)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), len(marker), address) == marker


def is_blocking(pid: int, fd: int) -> bool:
    with open(f"/proc/{pid}/fdinfo/{fd}") as info:
        flags = info.read().partition("flags:")[2].split()[0]
    return not int(flags, 8) & os.O_NONBLOCK
