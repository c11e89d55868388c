"""Words an explanation for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from textwrap import fill

from promptweld.diagnostics.suggest import listing
from promptweld.format.describe import condition_words, context_words
from promptweld.format.scale import scale_lines
from promptweld.printing.table import format_table
from promptweld.printing.terminal import printable
from promptweld.review import Json

_HEADER = ("fragment", "status", "layer", "tokens", "line", "why")
_MOST_UNNAMED_LISTED = 60
_WIDTH = 80


def explanation_text(explained: Json, in_detail: bool) -> str:
    fragments = explained["fragments"]
    if in_detail:
        blocks = ["\n".join(map(printable, _details(f, explained["profile"]))) for f in fragments]
        return "\n\n".join(blocks)
    rows = [row for fragment in fragments if fragment["reasons"] for row in _rows(fragment)]
    blocks = [
        "\n".join(map(printable, _summary(explained))),
        format_table([_HEADER, *([printable(cell) for cell in row] for row in rows)], right=[3]),
    ]
    if explained["reserved"]:
        blocks.append(_reserved_table(explained["reserved"]))
    if unnamed := [fragment["id"] for fragment in fragments if not fragment["reasons"]]:
        text = f"out, since no entry names them: {listing(unnamed, _MOST_UNNAMED_LISTED)}"
        blocks.append(fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False))
    return "\n\n".join(blocks)


def _reserved_table(parts: list[Json]) -> str:
    rows = [(part["name"], f"{part['tokens']:,}", part["reason"]) for part in parts]
    return format_table([("reserved for", "tokens", "why"), *rows], right=[1])


def _summary(explained: Json) -> Iterator[str]:
    tokens, budget = explained["tokens"], explained["budget"]
    statuses = Counter(fragment["status"] for fragment in explained["fragments"])
    counts = ", ".join(f"{statuses[status]:,} {status}" for status in ("in", "conditional", "out"))
    yield f"{explained['profile']}: {counts}"
    counted = f"{tokens['min']:,} to {tokens['max']:,} ({tokens['reserved']:,} reserved for values)"
    counted += f", up to {tokens['scaled']:,} of the model's" if "scaled" in tokens else ""
    limits = f"warn {budget['warn']:,}, error {budget['error']:,}"
    yield f"tokens: {counted}; {limits}: {explained['status']}"
    yield from (f"scale: {line}" for line in scale_lines(budget))
    if explained["tools"]:
        yield f"tools: {tokens['tools']:,} of those tokens, from {listing(explained['tools'])}"
    if "output_schema" in tokens:
        yield f"output schema: {tokens['output_schema']:,} of those tokens"
    if explained["unlimited_loop"]:
        yield "a loop has no max_items, so it is planned for one item"
    yield f"costliest: {context_words(explained['worst'])}"


def _rows(fragment: Json) -> Iterator[list[str]]:
    """A row for each entry that decided: those that select it, or else those that leave it out."""
    reasons = [reason for reason in fragment["reasons"] if reason["selects"]] or fragment["reasons"]
    cells = [
        fragment["id"],
        fragment["status"],
        "(tool)" if fragment["tool"] else next((s["layer"] for s in fragment["sections"]), "-"),
        "-" if fragment["tokens"] is None else f"{fragment['tokens']:,}",
    ]
    for reason in reasons:
        yield [*cells, f"{reason['file']}:{reason['line']}", reason["reason"]]
        cells = [""] * len(cells)


def _details(fragment: Json, profile: str) -> Iterator[str]:
    verdict = {
        "in": f"is in every prompt of {profile}",
        "conditional": f"is conditional in {profile}: when {condition_words(fragment['when'])}",
        "out": f"is out of {profile}",
    }
    yield f"{fragment['id']} {verdict[fragment['status']]}"
    yield f"  file: {fragment['file']}, version {fragment['version']}"
    if texts := fragment["texts"]:
        sizes = (f"{text['tokens']:,} ({_name(text)})" for text in texts)
        yield f"  tokens: {', '.join(sizes)}"
    if tool := fragment["tool"]:
        yield f"  tool: {tool['name']}, whose name and schema cost {tool['tokens']:,} more"
    if fragment["worst_tokens"]:
        yield f"  in the costliest prompt: {fragment['worst_tokens']:,}, with slots and reserves"
    for reason in fragment["reasons"]:
        yield f"  {reason['file']}:{reason['line']}: {reason['reason']}"
        yield f"    {reason['line']} | {reason['source'].strip()}"
    if not fragment["reasons"]:
        yield "  no entry names it"
    if fragment["reserved"]:
        yield from _indented(_reserved_table(fragment["reserved"]))
    for text in (text for text in texts if text["branches"]):
        rows = [
            ("  " * branch["depth"] + branch["label"], f"{branch['tokens']:,}", branch["condition"])
            for branch in text["branches"]
        ]
        table = format_table([(f"branches ({_name(text)})", "tokens", "written"), *rows], right=[1])
        yield from _indented(table)


def _indented(table: str) -> list[str]:
    return ["", *(f"  {line}" for line in table.split("\n"))]


def _name(text: Json) -> str:
    return " ".join(filter(None, (text["locale"], text["variant"])))
