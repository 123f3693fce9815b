"""What is read from, and changed in, a cell's syntax tree before it runs."""

import ast
from collections import Counter

ANSWER_ALIAS, SQL_ALIAS = "__answer__", "__sql__"
# Given constants, these change the type and compute nothing.
CONVERSIONS = {"int", "float", "str", "list", "tuple", "dict", "Decimal", "DataFrame", "Series"}
MUTABLE = (ast.List, ast.Set, ast.Dict, ast.Call)


def is_call_of(node: ast.AST, *names: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names


def keep_helpers_callable(tree: ast.Module) -> None:
    """Makes `answer = 5; answer(answer)` and `sql = "..."; sql(sql)` do what they mean."""
    nodes = list(ast.walk(tree))
    has_own = any(isinstance(node, ast.FunctionDef) and node.name == "answer" for node in nodes)
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(id="answer") as function) if not has_own:
                function.id = ANSWER_ALIAS
            case ast.Call(func=ast.Name(id="sql") as function):
                chosen = ast.Call(ast.Name(SQL_ALIAS, ast.Load()), [function], [])
                node.func = ast.fix_missing_locations(ast.copy_location(chosen, function))


def imported_modules(tree: ast.Module) -> set[str]:
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.Import))
    return {alias.name for node in imports for alias in node.names}


def answers_a_literal(tree: ast.Module) -> bool:
    """Whether the cell gives `answer()` only constants.

    A constant that a branch or a loop chose was computed, so only top-level statements count.
    """
    assigned: list[tuple[list[str], ast.expr]] = []
    # Where a list or a dict is known not to be changed.
    harmless: list[ast.AST] = []
    for statement in tree.body:
        match statement:
            case ast.Expr(ast.Call(ast.Name("answer"), arguments, keywords)):
                values = arguments + [k.value for k in keywords if k.arg in ("value", "x")]
                known = constants(tree, assigned, [*harmless, statement])
                return bool(values) and is_literal(values[0], known)
            case _ if any(is_call_of(node, "answer") for node in ast.walk(statement)):
                return False
            case ast.Assign(targets, value):
                assigned.append((plain_names(targets), value))
            case ast.AnnAssign(target, _, ast.expr() as value):
                assigned.append((plain_names([target]), value))
            case ast.Expr(call) if is_call_of(call, "print"):
                harmless.append(call)
    return False


def plain_names(targets: list[ast.expr]) -> list[str]:
    parts = (part for t in targets for part in (t.elts if isinstance(t, ast.Tuple) else [t]))
    return [part.id for part in parts if isinstance(part, ast.Name)]


def constants(
    tree: ast.Module, assigned: list[tuple[list[str], ast.expr]], harmless: list[ast.AST]
) -> set[str]:
    """The names that hold a literal after these assignments, and that nothing else changes."""
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    stores = Counter(name.id for name in names if not isinstance(name.ctx, ast.Load))
    stored_elsewhere = stores - Counter(name for targets, _ in assigned for name in targets)
    every_name = {name.id for name in names}
    harmless = harmless + [value for _, value in assigned if is_literal(value, every_name)]
    safe = {node for part in harmless for node in ast.walk(part)}
    used = {name.id for name in names if isinstance(name.ctx, ast.Load) and name not in safe}
    known: set[str] = set()
    for targets, value in assigned:
        is_constant = is_literal(value, known)
        is_mutable = any(isinstance(node, MUTABLE) for node in ast.walk(value))
        for name in targets:
            may_change = name in stored_elsewhere or (is_mutable and name in used)
            (known.add if is_constant and not may_change else known.discard)(name)
    return known


def is_literal(node: ast.expr | None, known: set[str]) -> bool:
    parts: list[ast.expr | None]
    match node:
        case None | ast.Constant():
            return True
        case ast.Name(name):
            return name in known
        case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.JoinedStr(items):
            parts = [*items]
        case ast.Dict(keys, values):
            parts = [*keys, *values]
        case ast.UnaryOp(ast.USub() | ast.UAdd(), value) | ast.FormattedValue(value):
            parts = [value]
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("pd"), name), arguments, keywords):
            if name not in CONVERSIONS:
                return False
            parts = [*arguments, *(keyword.value for keyword in keywords)]
        case _:
            return False
    return all(is_literal(part, known) for part in parts)
