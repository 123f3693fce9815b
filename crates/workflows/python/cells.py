"""Turns the code that a conversation ran into code that can run again. It runs none of it."""

import ast
import re
import textwrap
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]
DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def edit(code: str, changes: Iterable[tuple[ast.expr, str]]) -> str:
    """Puts new text in the place of nodes, and keeps comments and layout."""
    data, starts = code.encode(), [0]
    for line in data.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    for node, text in sorted(changes, key=lambda c: (c[0].lineno, c[0].col_offset), reverse=True):
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
        data = data[:start] + text.encode() + data[end:]
    return data.decode()


def names(tree: ast.AST, context: type = ast.Load) -> list[ast.Name]:
    return [n for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, context)]


def bound(tree: ast.AST) -> set[str]:
    nodes = list(ast.walk(tree))
    imported = {(n.asname or n.name).split(".")[0] for n in nodes if isinstance(n, ast.alias)}
    defined = {n.name for n in nodes if isinstance(n, DEFINITIONS)}
    return imported | defined | {name.id for name in names(tree, ast.Store)}


def free(code: str) -> set[str]:
    """The names that `code` may use before it has given them a value."""
    used: set[str] = set()
    known: set[str] = set()
    for statement in ast.parse(code).body:
        used |= {name.id for name in names(statement)} - known
        if isinstance(statement, ast.AugAssign):
            used |= bound(statement) - known
        elif not hasattr(statement, "orelse"):
            known |= bound(statement)
    return used


def is_call(node: ast.AST, *functions: str) -> bool:
    call = node.value if isinstance(node, ast.Expr) else node
    return isinstance(call, ast.Call) and getattr(call.func, "id", None) in functions


def source(code: str, statements: list[ast.stmt]) -> str:
    """The start of `code`, which holds these statements."""
    if not statements:
        return ""
    last = statements[-1]
    lines = code.encode().splitlines(keepends=True)[: last.end_lineno]
    rest = lines[-1][last.end_col_offset :]
    if not rest.lstrip().startswith(b"#"):
        lines[-1] = lines[-1][: last.end_col_offset]
    return b"".join(lines).decode().rstrip()


def part_that_ran(cell: Json, later: str) -> str:
    """Of a cell that failed, what ran before the error, unless nothing can depend on it."""
    code = cell["code"].removeprefix("\ufeff")
    if code.lstrip("\n").startswith((" ", "\t")):
        code = textwrap.dedent(code)
    try:
        body = ast.parse(code).body
    except (SyntaxError, ValueError):
        return ""
    if not cell["failed"]:
        ends = [n + 1 for n, it in enumerate(body) if is_call(it, "answer", "cannot_answer")]
        body = body[: min(ends, default=len(body))]
        return source(code, [it for it in body if not is_call(it, "cannot_answer")])
    error = re.search(r"^  call \d+, line (\d+): ", cell["output"].split("Traceback:")[-1], re.M)
    body = [it for it in body if error and (it.end_lineno or 0) < int(error[1])]
    only_binds = all(
        isinstance(it, ast.Import | ast.ImportFrom | DEFINITIONS)
        or (isinstance(it, ast.Assign) and all(isinstance(t, ast.Name) for t in it.targets))
        or is_call(it, "print")
        for it in body
    )
    is_needed = not only_binds or any(bound(it) & free(later) for it in body)
    return source(code, body) if is_needed else ""


def with_answer_call(code: str) -> str:
    """A small model may write `answer = x`, or end with the bare value."""
    tree = ast.parse(code)
    if not tree.body or any(is_call(node, "answer") for node in ast.walk(tree)):
        return code
    if "answer" in bound(tree):
        uses = [n for n in names(tree, ast.expr_context) if n.id == "answer"]
        return edit(code, [(name, "result") for name in uses]) + "\nanswer(result)"
    last = tree.body[-1]
    if not isinstance(last, ast.Expr):
        return code
    value = last.value
    if isinstance(value, ast.Call) and is_call(value, "print") and value.args:
        value = value.args[0]
    return edit(code, [(last.value, f"answer({ast.unparse(value)})")])


def without_answer_call(code: str) -> str:
    return source(code, [it for it in ast.parse(code).body if not is_call(it, "answer")])


def working_cells(turns: list[Json]) -> list[list[str]]:
    """For each turn, its code that worked."""
    kept: list[list[str]] = []
    later = ""
    for turn in reversed(turns):
        kept.insert(0, [])
        is_answered = False
        for cell in reversed(turn["cells"]):
            code = part_that_ran(cell, later)
            if cell["ended_turn"] and turn["answered"]:
                code, is_answered = with_answer_call(code), True
            elif is_answered:
                # A later answer took its place.
                code = without_answer_call(code)
            if code:
                kept[0].insert(0, code)
                later = f"{code}\n{later}"
    return kept


def replay(turns: list[Json], loads: list[tuple[str, str]]) -> Json:
    """The cells with each old load call replaced by the new, and the calls that were found."""
    wanted = {ast.dump(ast.parse(old, mode="eval").body): (old, new) for old, new in loads}
    cells, found = [], []
    for code in (code for turn in working_cells(turns) for code in turn):
        calls = [n for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Call | ast.Subscript)]
        changes = [(n, wanted[dump]) for n in calls if (dump := ast.dump(n)) in wanted]
        cells.append(edit(code, [(node, new) for node, (_, new) in changes]))
        found += [old for _, (old, _) in changes]
    return {"cells": cells, "replaced": found}
