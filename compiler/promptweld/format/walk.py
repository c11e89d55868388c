"""Goes through a plan without asking when each part is written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from promptweld.format.when import leaves

if TYPE_CHECKING:
    from promptweld.format.expressions import Expression
    from promptweld.format.files import Index, Role
    from promptweld.format.plan import Body, Fragment, Node, Plan, Section, Use


TOOLS_LAYER = ":tools"  # a project may have a layer of its own named "tools"


class Message(NamedTuple):
    role: Role
    sections: list[Section]


class Listed(NamedTuple):
    path: str
    digest: str
    size: int


class Held(NamedTuple):
    body: Body
    via: str | None  # the fragment that it is written in


def messages_of(plan: Plan) -> list[Message]:
    messages = [Message("system", plan["system"])]
    for example in plan["examples"]:
        messages += Message("user", example["user"]), Message("assistant", example["assistant"])
    return [*messages, Message("user", plan["user"])]


def request_of(plan: Plan) -> list[Message]:
    """All that is sent, in order: each tool as a message of its own, then the real messages."""
    return [*(Message("tool", [tool]) for tool in plan.get("tools", ())), *messages_of(plan)]


def sections_of(plan: Plan) -> list[Section]:
    return [section for message in request_of(plan) for section in message.sections]


def values_read(
    sections: Iterable[Section], fragments: Mapping[str, Fragment]
) -> dict[str, set[str]]:
    """By axis, the values that choose the sections or their text; not an index line's locale."""
    values: dict[str, set[str]] = {}
    for section in sections:
        asked = list(leaves(section["when"]))
        tests = [leaf for leaf in asked if isinstance(leaf, dict)]
        ids = [leaf[1] for leaf in asked if isinstance(leaf, list)]
        for id in [*ids, section["id"]] if section["kind"] == "body" else ids:
            tests.append(fragments[id].get("reads", {}))
        for axis, named in (pair for test in tests for pair in test.items()):
            values.setdefault(axis, set()).update(named)
    return values


def axes_read(sections: Iterable[Section], fragments: Mapping[str, Fragment]) -> set[str]:
    return set(values_read(sections, fragments))


def nodes_of(section: Section, fragments: Mapping[str, Fragment]) -> list[Node]:
    fragment = fragments[section["id"]]
    return fragment["index_line"] if section["kind"] == "index" else fragment["nodes"]


def text_of(node: Node) -> str:
    """The fixed text that the node itself writes."""
    if isinstance(node, str):
        return node
    return node["text"] if node["op"] == "text" or node["op"] == "gap" else ""


def children(node: Node) -> list[list[Node]]:
    if isinstance(node, str):
        return []
    if node["op"] == "if":
        return [branch["nodes"] for branch in node["branches"]]
    if node["op"] == "for":
        return [node["nodes"], node["otherwise"]]
    return [node["nodes"]] if node["op"] == "body" or node["op"] == "join" else []


def descendants(nodes: Iterable[Node]) -> Iterator[Node]:
    """The nodes and all those inside them, in order. It does not follow a `use`."""
    for node in nodes:
        yield node
        for inner in children(node):
            yield from descendants(inner)


def expressions_of(node: Node) -> list[Expression]:
    """Those that the node itself evaluates."""
    if isinstance(node, str):
        return []
    if node["op"] == "if":
        asked = [leaf for branch in node["branches"] for leaf in leaves(branch["when"])]
        return [leaf[1] for leaf in asked if isinstance(leaf, list) and leaf[0] == "test"]
    if node["op"] == "for":
        return [node["over"]["value"]]
    return [node["value"]] if node["op"] == "print" else []


def own_bodies(nodes: Iterable[Node]) -> list[Body]:
    """A fragment's bodies, for each locale and arm. Those of the default locale come first."""
    bodies = []
    for node in nodes:
        if not isinstance(node, str) and node["op"] == "body":
            bodies.append(node)
        else:
            bodies += [body for inner in children(node) for body in own_bodies(inner)]
    return bodies


def bodies_held(nodes: Iterable[Node], fragments: Mapping[str, Fragment]) -> list[Held]:
    """The nodes' own bodies, then those that slots and includes bring into them, each once."""
    held = [Held(body, None) for body in own_bodies(nodes)]
    seen = set()
    for holder, _ in held:  # it grows as bodies are found
        for node in _fragments_in(holder):
            inner = own_bodies(fragments[node["id"]]["nodes"]) if node["op"] == "use" else [node]
            for body in inner:
                key = (holder["id"], body["id"], body["locale"], body["variant"])
                if key not in seen:
                    seen.add(key)
                    held.append(Held(body, holder["id"]))
    return held


def _fragments_in(body: Body) -> Iterator[Body | Use]:
    """The other fragments that are written directly in a body."""
    pending = body["nodes"][::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, str) or node["op"] == "text":
            continue
        if node["op"] == "body" or node["op"] == "use":
            yield node
        else:
            pending += [inner for nodes in children(node) for inner in nodes][::-1]


def listed_files(index: Index) -> Iterator[Listed]:
    """Every file that the index vouches for."""
    for entry in index["profiles"].values():
        yield Listed(entry["bundle"], entry["digest"], entry["size"])
        yield Listed(entry["manifest"], entry["manifest_digest"], entry["manifest_size"])
    vocabulary = index["vocabulary"]
    yield Listed(vocabulary["path"], vocabulary["digest"], vocabulary["size"])
