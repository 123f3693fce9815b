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
MAX_CONNECTIONS = 128
NOTIF_RECV, NOTIF_SEND, NOTIF_ADDFD, ADDFD_SETFD = 0xC0502100, 0xC0182101, 0x40182103, 1


async def relay(listener: socket.socket, gate: str) -> str:
    """Joins each connection to `listener` with one to the gate."""
    loop = asyncio.get_running_loop()
    slots = asyncio.Semaphore(MAX_CONNECTIONS)

    async def copy(source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := await loop.sock_recv(source, 1 << 16):
                await loop.sock_sendall(sink, data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    async def join(client: socket.socket) -> None:
        with client, contextlib.suppress(OSError), connect(gate) as upstream:
            upstream.setblocking(False)
            await asyncio.gather(copy(client, upstream), copy(upstream, client))
        slots.release()

    listener.setblocking(False)
    async with asyncio.TaskGroup() as connections:
        while await slots.acquire():
            client, _ = await loop.sock_accept(listener)
            connections.create_task(join(client))
    return "its way to the network closed"


def connect(gate: str) -> socket.socket:
    upstream = socket.socket(socket.AF_UNIX)
    upstream.settimeout(1)
    upstream.connect(gate)
    return upstream


def answer_connect(notifications: int, gate: str | None) -> None:
    """Answers a `connect` that seccomp holds, by swapping its socket for one that is at the gate.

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
            if gate and is_marker(pid, address):
                with connect(gate) as upstream:
                    upstream.setblocking(is_blocking(pid, fd))
                    swap = (call, ADDFD_SETFD, upstream.fileno(), fd, os.O_CLOEXEC)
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
