"""The worker's line to Sleuth: one JSON object a line, each way."""

import contextlib
import itertools
import json
import os
import threading
from typing import Any

Message = dict[str, Any]


class Channel:
    def __init__(self, fd: int) -> None:
        os.set_inheritable(fd, False)
        self.incoming = os.fdopen(fd, "rb")
        self.outgoing = os.fdopen(fd, "wb", closefd=False)
        self.pid = os.getpid()
        self.turn = threading.Lock()
        self.ids = itertools.count(1)

    def next_request(self, result: Message | None) -> Message:
        """Sends the last request's result, or at the start an empty line, and waits."""
        if os.getpid() != self.pid:  # A fork that the code made must not reply as well.
            os._exit(0)
        with self.turn:
            self.send(None if result is None else {"result": result})
            return self.receive(None)

    def query(self, database: str, query: str) -> Message:
        """Has Sleuth run a query on a database server."""
        if os.getpid() != self.pid:
            raise RuntimeError("sql() cannot reach a database server from a child process")
        with self.turn:
            number = next(self.ids)
            self.send({"sql": {"id": number, "database": database, "query": query}})
            return self.receive(number)

    def send(self, message: Message | None) -> None:
        line = "" if message is None else json.dumps(message, ensure_ascii=False)
        self.outgoing.write(line.encode(errors="replace") + b"\n")
        self.outgoing.flush()

    def receive(self, number: int | None) -> Message:
        """Skips the rows, or what is left of them, of a query that was interrupted."""
        while line := self.incoming.readline():
            with contextlib.suppress(ValueError):
                message = json.loads(line)
                if isinstance(message, dict) and message.get("id") == number:
                    return message
        os._exit(0)
