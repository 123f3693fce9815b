"""Reads what `answer()` is given besides its value, in the shapes that models write."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice

# execution.rs cuts them further.
MAX_ITEMS, MAX_CHARS = 100, 10_000
SHORTEST_SENTENCE = 20


def is_url(value: object) -> bool:
    """Whether a second argument is where to submit."""
    return isinstance(value, str) and re.fullmatch(r"[!-~]*/[!-~]*", value) is not None


def is_explanation(value: object) -> bool:
    """Whether a second argument is a sentence, and not a second value."""
    return isinstance(value, str) and (" " in value.strip() or len(value) >= SHORTEST_SENTENCE)


def text(value: object) -> str:
    if isinstance(value, list | tuple):
        value = "\n".join(map(str, value))
    return "" if value is None else str(value).strip()[:MAX_CHARS]


def items(value: object) -> list[object]:
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return list(islice(value, MAX_ITEMS))
    return [] if value is None else [value]


def assumptions(value: object) -> list[str]:
    if isinstance(value, Mapping):
        value = [f"{name}: {assumed}" for name, assumed in value.items()]
    return [line for line in map(text, items(value)) if line]


def sources(value: object) -> list[tuple[str, str]]:
    """Pairs of a source and its quote, which may be empty."""
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], str):
        value = [value]
    found: list[tuple[object, object]] = []
    for item in items(value):
        if isinstance(item, Mapping):
            name = next((item[key] for key in ("source", "file", "url") if key in item), None)
            if name is None and "quote" not in item:
                found += item.items()
            else:
                found += [(name, quote) for quote in items(item.get("quote")) or [None]]
        else:
            name, quote, *_ = *items(item), None, None
            found.append((name, quote))
    pairs = [(text(name), text(quote)) for name, quote in found[:MAX_ITEMS]]
    return [pair for pair in pairs if any(pair)]
