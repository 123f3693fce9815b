"""The confined process: runs each call's code in one lasting namespace and reports on it."""

import ast
import contextlib
import importlib
import io
import json
import linecache
import os
import random
import signal
import site
import sys
import textwrap
import types
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import answers
import failures
import plots
from confine import Plan

MAX_TEXT = 200_000
ALIAS = "__answer__"


class Answered(BaseException):
    """Stops the code. Not an Exception, so that `except Exception` lets it pass."""


@dataclass
class CallResult:
    """The counterpart of `CallResult` in process.rs."""

    text: str = ""
    failed: bool = False
    answer: answers.Answer | None = None
    submit_url: str | None = None
    assigned_answer: answers.Answer | None = None
    last_value: answers.Answer | None = None
    images: list[str] = field(default_factory=list)


def main(plan: Plan, channel: int, proxy: str) -> None:
    settle_in(plan, proxy)
    os.set_inheritable(channel, False)
    interpreter, pid = Interpreter(plan), os.getpid()
    with open(channel, "rb") as calls, open(channel, "wb", closefd=False) as replies:
        line = ""
        while os.getpid() == pid:  # A fork that the code made must not reply as well.
            replies.write(line.encode(errors="replace") + b"\n")
            replies.flush()
            reply = interpreter.call(json.loads(calls.readline()))
            line = json.dumps(vars(reply), ensure_ascii=False)
    os._exit(0)


def settle_in(plan: Plan, proxy: str) -> None:
    scratch = f"{plan.folder}/.tmp"
    with contextlib.suppress(OSError):
        os.mkdir(scratch)
    os.environ.update(HOME=scratch, TMPDIR=scratch, PYTHONPATH=os.pathsep.join(plan.packages))
    del os.environ["MPLCONFIGDIR"]
    for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        os.environ[name] = proxy
    sys.modules["tempfile"].__dict__["tempdir"] = None
    # The old one has read ahead on the zygote's socket.
    sys.stdin = io.StringIO()
    sys.path += [*plan.packages, plan.folder]
    sys.set_int_max_str_digits(0)
    # Code that runs once has no use for news of later versions.
    for category in (DeprecationWarning, FutureWarning, SyntaxWarning):
        warnings.simplefilter("ignore", category)
    random.seed()
    np.random.seed()
    np.set_printoptions(legacy="1.25", suppress=True, precision=12)
    display = {"width": 200, "max_columns": 50, "max_colwidth": 200, "precision": 12}
    for option, value in display.items():
        pd.set_option(f"display.{option}", value)
    for kind in ("ods", "xlsb"):
        pd.set_option(f"io.excel.{kind}.reader", "calamine")


def unbuffered(fd: int) -> io.TextIOWrapper:
    """Made afresh for each call, since the last may have closed or replaced the stream."""
    raw = io.FileIO(fd, "w", closefd=False)
    return io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)


def keep_answer_callable(tree: ast.Module) -> None:
    """Makes `answer = 5; answer(answer)` do what it means, unless the code defines the function."""
    nodes = list(ast.walk(tree))
    if any(isinstance(node, ast.FunctionDef) and node.name == "answer" for node in nodes):
        return
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(id="answer") as function):
                function.id = ALIAS


class Interpreter:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.screen = plots.Screen(Path(plan.folder))
        self.calls = 0
        self.running = False
        self.reply = CallResult()
        # A real `__main__`, so that pickle and multiprocessing find the code's functions.
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        self.names = vars(module)
        self.names.update(pd=pd, np=np, plt=plt, Path=Path)

    def answer(self, x: object, submit_url: str | None = None) -> NoReturn:
        """Finishes the task with `x` as its answer."""
        if submit_url is not None and not (isinstance(submit_url, str) and "/" in submit_url):
            raise TypeError("answer() takes one value; put several in a list or a dict")
        # A bare `except:` can swallow the stop; the first answer stands all the same.
        if self.reply.answer is None:
            self.reply.answer = answers.convert(x, self.screen)
            self.reply.submit_url = submit_url
        raise Answered

    def interrupt(self, *_: object) -> None:
        if self.running:
            self.running = False
            raise KeyboardInterrupt

    def call(self, code: str) -> CallResult:
        reply = self.reply = CallResult()
        before = plots.pictures(self.screen.folder)
        signal.signal(signal.SIGINT, self.interrupt)
        try:
            try:
                self.running = True
                self.execute(code)
            finally:
                self.running = False
        except BaseException as error:
            finished = isinstance(error, SystemExit) and not error.code
            if not finished and reply.answer is None:
                reply.failed, reply.text = True, failures.describe(error, self.plan)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        if len(reply.text) > MAX_TEXT:
            reply.text = f"{reply.text[: MAX_TEXT // 2]}\n...\n{reply.text[-MAX_TEXT // 2 :]}"
        made = plots.pictures(self.screen.folder) - before
        reply.images = [name for name, _ in sorted(made, key=lambda p: p[::-1])]
        return reply

    def execute(self, code: str) -> None:
        self.calls += 1
        name = f"{failures.CELL_PREFIX}{self.calls}>"
        if code.lstrip("\n").startswith((" ", "\t")):
            code = textwrap.dedent(code)
        linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
        self.find_new_packages()
        self.names["answer"] = self.names[ALIAS] = self.answer
        for number, stream in [(1, "stdout"), (2, "stderr")]:
            vars(sys)[stream] = vars(sys)[f"__{stream}__"] = unbuffered(number)
        tree = ast.parse(code.removeprefix("\ufeff"), name)
        keep_answer_callable(tree)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body.pop()
        exec(compile(tree, name, "exec"), self.names)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), name, "eval"), self.names)
            if value is not None:
                self.reply.text = repr(value)
            if isinstance(value, answers.SCALARS):
                self.reply.last_value = self.try_convert(value)
        assigned = self.names.get("answer")
        if not callable(assigned):
            self.reply.assigned_answer = self.try_convert(assigned)

    def try_convert(self, value: object) -> answers.Answer | None:
        try:
            return answers.convert(value, self.screen)
        except Exception:
            return None

    def find_new_packages(self) -> None:
        importlib.invalidate_caches()
        for folder in self.plan.packages:
            sys.path_importer_cache.pop(folder, None)
            site.addsitedir(folder)
