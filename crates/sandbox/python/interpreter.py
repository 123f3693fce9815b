"""Runs each cell's code in one lasting namespace, and reports on it."""

import ast
import contextlib
import importlib
import io
import linecache
import signal
import site
import sys
import textwrap
import types
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import answers
import explanations
import failures
import plots
import syntax
import variables
from channel import Channel, Message
from confine import Plan
from databases import Databases

MAX_TEXT = 200_000
ONE_VALUE = "answer() takes one value; put several in a list or a dict"


class Finished(BaseException):
    """Stops the code. Not an Exception, so that `except Exception` lets it pass."""


@dataclass
class CallResult:
    """The counterpart of `CallResult` in protocol.rs."""

    text: str = ""
    failed: bool = False
    answer: answers.Answer | None = None
    answer_is_literal: bool = False
    answer_is_exception: bool = False
    submit_url: str | None = None
    explanation: str = ""
    assumptions: list[str] = field(default_factory=list)
    sources: list[tuple[str, str]] = field(default_factory=list)
    cannot_answer: str | None = None
    assigned_answer: answers.Answer | None = None
    last_value: answers.Answer | None = None
    images: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)

    def is_final(self) -> bool:
        return self.answer is not None or self.cannot_answer is not None


def unbuffered(fd: int) -> io.TextIOWrapper:
    """Made afresh for each call, since the last may have closed or replaced the stream."""
    raw = io.FileIO(fd, "w", closefd=False)
    return io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)


class Interpreter:
    def __init__(self, plan: Plan, channel: Channel) -> None:
        self.plan = plan
        self.screen = plots.Screen(Path(plan.folder))
        self.databases = Databases(plan.folder, channel)
        self.calls = 0
        # Saved with the variables, since `import a.b` binds only `a`.
        self.modules: set[str] = set()
        self.running = False
        self.result = CallResult()
        # A real `__main__`, so that pickle and multiprocessing find the code's functions.
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        self.names = vars(module)
        sql = self.databases.sql
        self.given: dict[str, Any] = {"pd": pd, "np": np, "plt": plt, "Path": Path, "sql": sql}
        self.given |= {"answer": self.answer, "cannot_answer": self.cannot_answer}
        self.given[syntax.ANSWER_ALIAS] = self.answer
        self.given[syntax.SQL_ALIAS] = lambda own: own if callable(own) else sql
        self.names.update(self.given)

    def answer(self, *arguments: Any, submit_url: Any = None, **options: Any) -> NoReturn:
        """answer(value, explanation=None, sources=None, assumptions=None) finishes the task."""
        if "x" in options:
            options["value"] = options.pop("x")
        match arguments:
            case (value, url) if explanations.is_url(url):
                arguments, submit_url = (value,), url
            case (_, second, *_) if second is not None and not explanations.is_explanation(second):
                raise TypeError(ONE_VALUE)
        if submit_url is not None and not (isinstance(submit_url, str) and "/" in submit_url):
            raise TypeError("submit_url must be a URL or a path")

        def answer(
            value: object,
            explanation: object = None,
            sources: object = None,
            assumptions: object = None,
        ) -> None:
            result = self.result
            result.explanation = explanations.text(explanation)
            result.answer_is_exception = failures.is_reported_by(value)
            result.sources = explanations.sources(sources)
            result.assumptions = explanations.assumptions(assumptions)
            result.answer, result.submit_url = answers.convert(value, self.screen), submit_url

        answer.__qualname__ = "answer"  # As the error for a wrong argument names it.
        # A bare `except:` can swallow the stop; the first ending stands all the same.
        if not self.result.is_final():
            answer(*arguments, **options)
        raise Finished

    def cannot_answer(self, reason: object) -> NoReturn:
        """Finishes the task without an answer."""
        if not explanations.text(reason):
            raise ValueError("cannot_answer() needs the reason, in a sentence")
        if not self.result.is_final():
            self.result.cannot_answer = explanations.text(reason)
        raise Finished

    def interrupt(self, *_: object) -> None:
        if self.running:
            self.running = False
            raise KeyboardInterrupt

    def handle(self, request: Message) -> CallResult:
        result = self.result = CallResult()
        before = plots.pictures(self.screen.folder)
        signal.signal(signal.SIGINT, self.interrupt)
        try:
            try:
                self.running = True
                self.find_new_packages()
                if request["do"] == "run":
                    self.databases.servers = request["databases"]
                    self.execute(request["code"])
                else:
                    {"save": self.save, "restore": self.restore}[request["do"]]()
            finally:
                self.running = False
        except BaseException as error:
            finished = isinstance(error, SystemExit) and not error.code
            if not finished and not result.is_final():
                result.failed, result.text = True, failures.describe(error, self.plan)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        if len(result.text) > MAX_TEXT:
            result.text = f"{result.text[: MAX_TEXT // 2]}\n...\n{result.text[-MAX_TEXT // 2 :]}"
        made = plots.pictures(self.screen.folder) - before
        result.images = [name for name, _ in sorted(made, key=lambda p: p[::-1])]
        return result

    def execute(self, code: str) -> None:
        if code.lstrip("\n").startswith((" ", "\t")):
            code = textwrap.dedent(code)
        self.calls += 1
        name = f"{failures.CELL_PREFIX}{self.calls}>"
        linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
        self.names["answer"] = self.given["answer"]
        for helper, value in self.given.items():
            self.names.setdefault(helper, value)
        for number, stream in [(1, "stdout"), (2, "stderr")]:
            vars(sys)[stream] = vars(sys)[f"__{stream}__"] = unbuffered(number)
        tree = ast.parse(code.removeprefix("\ufeff"), name)
        self.modules |= syntax.imported_modules(tree)
        self.result.answer_is_literal = syntax.answers_a_literal(tree)
        syntax.keep_helpers_callable(tree)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body.pop()
        exec(compile(tree, name, "exec"), self.names)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), name, "eval"), self.names)
            if value is not None:
                self.result.text = repr(value)
            if isinstance(value, answers.SCALARS):
                self.result.last_value = self.try_convert(value)
        assigned = self.names.get("answer")
        if not callable(assigned):
            self.result.assigned_answer = self.try_convert(assigned)

    def save(self) -> None:
        own = {
            name: value
            for name, value in self.names.items()
            if name != "answer" and not name.startswith("__")
            if name not in self.given or value is not self.given[name]
        }
        variables.save(self.plan.folder, own, self.modules, self.plan.disk_mb << 20)

    def restore(self) -> None:
        result = self.result
        result.restored, result.lost, modules = variables.restore(self.plan.folder, self.names)
        self.modules |= modules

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
