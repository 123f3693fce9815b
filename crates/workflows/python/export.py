"""Writes a conversation's working code as a script or a notebook that needs nothing of Sleuth."""

import ast
import contextlib
import importlib.metadata
import json
import re
import shlex
import sys
import textwrap

from cells import DEFINITIONS, Json, bound, edit, free, is_call, names, working_cells

# What the sandbox has imported before any code runs, and what the helpers need.
IMPORTS = {
    "contextlib": "import contextlib",
    "io": "import io",
    "json": "import json",
    "sqlite3": "import sqlite3",
    "Path": "from pathlib import Path",
    "Any": "from typing import Any",
    "plt": "import matplotlib.pyplot as plt",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
}
# pandas imports these only when it is asked for what they do.
OPTIONAL = {
    "python-calamine": r"calamine",
    "openpyxl": r"_excel\(|Excel(File|Writer)",
    "xlsxwriter": r"to_excel\(|ExcelWriter",
    "xlrd": r"\.xls\b",
    "pyarrow": r"parquet|feather|pyarrow",
    "pyreadstat": r"read_spss",
    "tabulate": r"to_markdown",
    "lxml": r"read_html|read_xml|lxml",
    "matplotlib": r"\.(plot|hist|boxplot)\b",
    "scipy": r"spearman|kendall|\.interpolate\(|\.kde\(",
    "jinja2": r"\.style\b|to_latex",
    "zstandard": r"\.zst\b",
}
MAX_NAMED_INPUTS = 30


def comment(text: str) -> str:
    return "\n".join(f"# {line}".rstrip() for line in text.replace("\0", "").splitlines())


def stopping_at_its_answer(code: str) -> str:
    """In the sandbox `answer` ends the cell, wherever it is called."""
    tree = ast.parse(code)
    inner = (n for it in tree.body if not is_call(it, "answer") for n in ast.walk(it))
    calls = [node for node in inner if isinstance(node, ast.Call) and is_call(node, "answer")]
    if not calls:
        return code
    wrapper = ast.parse("with contextlib.suppress(Answered): pass")
    for call in calls:
        call.func = ast.Name("answer_and_stop")
    vars(wrapper.body[0])["body"] = tree.body
    return ast.unparse(wrapper)


def strings(code: str) -> list[ast.Constant]:
    """Those in an f-string are left out, since their places are not reliable."""
    nodes = list(ast.walk(ast.parse(code)))
    inner = {id(part) for n in nodes if isinstance(n, ast.JoinedStr) for part in ast.walk(n)}
    constants = (n for n in nodes if isinstance(n, ast.Constant) and id(n) not in inner)
    return [node for node in constants if isinstance(node.value, str)]


def input_constants(files: list[str], code: str) -> dict[str, str]:
    """A constant's name for each file that the code names."""
    named, tree = {node.value for node in strings(code)}, ast.parse(code)
    taken = bound(tree) | {"DATABASES"}
    constants = {}
    for file in [file for file in files if file in named][:MAX_NAMED_INPUTS]:
        name = re.sub(r"[^A-Z0-9]+", "_", file.upper()).strip("_")
        name = name if name[:1].isalpha() else f"FILE_{name}"
        while name in taken:
            name += "_"
        taken.add(name)
        constants[file] = name
    return constants


def helpers_for(code: str, standalone: str) -> str:
    """The definitions of standalone.py that `code` uses, directly or through each other."""
    definitions = [it for it in ast.parse(standalone).body if isinstance(it, DEFINITIONS)]
    wanted = free(code)
    for definition in reversed(definitions):
        if definition.name in wanted:
            wanted |= {name.id for name in names(definition)}
    sources = (ast.get_source_segment(standalone, it) for it in definitions if it.name in wanted)
    return "\n\n\n".join(text for text in sources if text)


def packages_for(code: str, inputs: str, added: list[str]) -> list[str]:
    """With the versions that the code ran on."""
    nodes = list(ast.walk(ast.parse(code)))
    modules = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    modules += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom)]
    providers = importlib.metadata.packages_distributions()
    roots = {module.split(".")[0] for module in modules} - set(sys.stdlib_module_names)
    wanted = {package for root in roots for package in providers.get(root, [])}
    wanted |= {name for name, sign in OPTIONAL.items() if re.search(sign, code + inputs)}
    wanted |= {re.split(r"[^\w.-]", requirement)[0] for requirement in added}
    pinned = {"psycopg[binary]"} if re.search(r"postgres(ql)?://", inputs) else set()
    for package in wanted:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found = importlib.metadata.distribution(package)
            pinned.add(f"{found.name.lower()}=={found.version}")
    return sorted(pinned)


def export(job: Json) -> str:
    turns = [[stopping_at_its_answer(c) for c in turn] for turn in working_cells(job["turns"])]
    code = "\n".join(cell for turn in turns for cell in turn)
    constants = input_constants(job["inputs"] + job["other_files"], code)
    helpers = helpers_for(code, job["standalone"])
    used = free(f"{helpers}\n{code}")
    imports = "\n".join(line for name, line in IMPORTS.items() if name in used)

    lines = ["# Inputs, relative to the current folder."]
    for file, name in constants.items():
        origin = "" if file in job["inputs"] else "  # fetched or extracted by Sleuth: see --out"
        lines.append(f"{name} = {file!r}{origin}")
    others = [file for file in job["inputs"] if file not in constants]
    lines += [comment(f"Also given: {file}") for file in others[:MAX_NAMED_INPUTS]]
    if len(others) > MAX_NAMED_INPUTS:
        lines.append(f"# And {len(others) - MAX_NAMED_INPUTS} more files.")
    if "DATABASES" in used:
        lines.append(f"DATABASES = {dict(job['databases'])!r}")
    inputs = "\n".join(lines) if len(lines) > 1 else ""

    def with_constants(cell: str) -> str:
        found = [node for node in strings(cell) if node.value in constants]
        return edit(cell, [(node, constants[str(node.value)]) for node in found])

    packages = packages_for(f"{imports}\n{helpers}\n{code}", inputs, job["packages"])
    setup = [part for part in (inputs, imports, helpers) if part]
    steps = [
        (t, [with_constants(c) for c in cs]) for t, cs in zip(job["turns"], turns, strict=True)
    ]
    return (notebook if job["format"] == "notebook" else script)(packages, setup, steps)


def script(packages: list[str], setup: list[str], steps: list[tuple[Json, list[str]]]) -> str:
    header = f"""\
        # /// script
        # requires-python = ">=3.10"
        # dependencies = {json.dumps(packages)}
        # ///
        # Run it with `uv run`, or after: pip install {shlex.join(packages)}"""
    parts = [textwrap.dedent(header), *setup]
    for turn, cells in steps:
        parts += [comment(f"%% {turn['question']}\n{turn['notes']}") + "\n" + "\n\n".join(cells)]
    return "\n\n\n".join(part.rstrip() for part in parts) + "\n"


def notebook(packages: list[str], setup: list[str], steps: list[tuple[Json, list[str]]]) -> str:
    def code(source: str) -> Json:
        return {"cell_type": "code", "source": source, "outputs": [], "execution_count": None}

    cells = [code(f"%pip install --quiet {shlex.join(packages)}"), *map(code, setup)]
    for turn, sources in steps:
        # Indented, it shows as it was typed, whatever markup it holds.
        text = textwrap.indent(f"{turn['question']}\n{turn['notes']}".rstrip(), "    ")
        cells += [
            {"cell_type": "markdown", "source": f"## Question\n\n{text}"},
            *map(code, sources),
        ]
    cells = [{"id": f"cell-{n}", "metadata": {}, **cell} for n, cell in enumerate(cells)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    book = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(book, ensure_ascii=False, indent=1) + "\n"
