"""Fails if Rust modules import each other in a circle, or a crate imports one above it.

The order of the crates is the table in docs/architecture.md. A module is a file, and a name that
is only re-exported counts as an import of the file that defines it.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]
ROOT = Path(__file__).resolve().parent.parent
NOT_CODE = re.compile(r'//[^\n]*|r(#+)".*?"\1|\'(?:\\.|[^\\\'])\'|"(?:\\.|[^"\\])*"', re.DOTALL)
USE = re.compile(r"^\s*(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)


def expand(tree: str) -> Iterator[list[str]]:
    """The paths of a `use` tree such as `a::{b, c::{d, e}}`."""
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        paths = (group[1] + item.strip() for item in group[2].split(",") if item.strip())
        tree = tree[: group.start()] + ",".join(paths) + tree[group.end() :]
    return (path.split(" as ")[0].strip().split("::") for path in tree.split(","))


def import_graph(source: Path) -> dict[Module, set[Module]]:
    code: dict[Module, str] = {}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        if "tests" not in parts:
            text = re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", file.read_text())[0]
            text = re.sub(r"pub\(in [\w:]+\)", "pub", text)
            is_root = parts[-1] == "mod" or parts in [("lib",), ("main",)]
            code[parts[:-1] if is_root else parts] = NOT_CODE.sub("", text)
    exports = {
        (module, path[-1]): path
        for module, text in code.items()
        for public, tree in USE.findall(text)
        for path in expand(tree)
        if public
    }

    def resolve(module: Module, path: list[str]) -> Module:
        for name in path:
            if name in ("crate", "super"):
                module = () if name == "crate" else module[:-1]
            elif (*module, name) in code:
                module = (*module, name)
            elif name != "self":
                onward = exports.get((module, name))
                return resolve(module, onward) if onward and len(onward) > 1 else module
        return module

    graph = {}
    for module, text in code.items():
        paths = [path for public, tree in USE.findall(text) if not public for path in expand(tree)]
        named = set(re.findall(r"\w+(?:::\w+)*", USE.sub("", text)))
        paths += [path.split("::") for path in named if "::" in path or (module, path) in exports]
        graph[module] = {resolve(module, path) for path in paths} - {module}
    return graph


def faults() -> Iterator[str]:
    order = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    for crate in sorted((ROOT / "crates").iterdir()):
        try:
            graphlib.TopologicalSorter(import_graph(crate / "src")).prepare()
        except graphlib.CycleError as error:
            circle = " -> ".join("::".join(module) or "crate" for module in reversed(error.args[1]))
            yield f"{crate.name}: modules import each other: {circle}"
        if crate.name not in order:
            yield f"{crate.name}: missing from the table in docs/architecture.md"
            continue
        manifest = (crate / "Cargo.toml").read_text().split("[dev-dependencies]")[0]
        for above in order[: order.index(crate.name)]:
            if ("sleuth" if above == "sleuth" else f"sleuth-{above}") + ".workspace" in manifest:
                yield f"{crate.name}: imports {above}, which is above it"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
