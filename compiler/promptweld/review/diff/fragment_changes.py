"""How one fragment differs between two builds, whichever profiles hold it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from promptweld.format.describe import condition_words
from promptweld.format.plan import Declarations, Node
from promptweld.format.spelling import expression_words, loop_words
from promptweld.format.walk import text_of
from promptweld.lower.bundle import Body, Fill
from promptweld.review import Json
from promptweld.review.diff.settings import differences, document_changes
from promptweld.review.diff.unified import line_diff
from promptweld.review.editions import BodyComparer, Edition, Editions, ToolEdition
from promptweld.review.evaluation import with_item_names
from promptweld.text.parts import Parts, Slot, Variable
from promptweld.text.placeholders import spell
from promptweld.text.values import default_text

INDEX_LINE = "index line"
_NO_TOOL = ToolEdition("", "null")


class Side(NamedTuple):
    declared: Declarations
    editions: Editions
    style: str  # of placeholders


class _Text(NamedTuple):
    """A body, an index line or a slot's entries."""

    body: Body
    # A template's source, then what it compiles to. A plain text with its constants and any changed
    # defaults filled in, then the same with its placeholders marked.
    forms: list[str]


class FragmentChanges:
    def __init__(self, old: Side | None, new: Side) -> None:
        self._old, self._new = old or new._replace(editions={}), new
        was, now = self._old.declared["variables"], new.declared["variables"]
        self._comparer = BodyComparer(self._old.declared, new.declared)
        self._new_defaults = {
            name
            for name in was.keys() & now.keys()
            if default_text(was[name]) != default_text(now[name])
        }

    def of(self, id: str) -> Json | None:
        """None if nothing changed."""
        old, new = self._old.editions.get(id, {}), self._new.editions.get(id, {})
        settings = list(self._settings(id, old, new)) if old and new else []
        texts = [
            change
            for locale in new | old
            for change in self._text_changes(locale, old.get(locale), new.get(locale))
        ]
        if not settings and not texts:
            return None
        was, now = (next((e.version for e in side.values()), None) for side in (old, new))
        return {
            "id": id,
            "change": "changed" if old and new else "added" if new else "removed",
            "version": {"before": was, "after": now},
            "settings": settings,
            "texts": texts,
        }

    def _settings(
        self, id: str, old: Mapping[str, Edition], new: Mapping[str, Edition]
    ) -> Iterator[Json]:
        def facts(side: Side, editions: Mapping[str, Edition]) -> Json:
            # A list, since the order of the arms decides which is the default.
            weights = [f"{a['id']}={a['weight']}" for a in side.declared["experiments"].get(id, [])]
            versions = {f"version ({at})": editions[at].version for at in new if at in old}
            return {"weights": weights or None, **versions}

        yield from differences(facts(self._old, old), facts(self._new, new))
        was, now = next(iter(old.values())), next(iter(new.values()))
        if was.overridable != now.overridable:
            yield {"name": "overridable", "before": was.overridable, "after": now.overridable}
        old_tool, new_tool = (edition.tool or _NO_TOOL for edition in (was, now))
        yield from differences({"tool.name": old_tool.name}, {"tool.name": new_tool.name})
        yield from document_changes("tool.parameters", old_tool.parameters, new_tool.parameters)

    def _text_changes(
        self, locale: str, old: Edition | None, new: Edition | None
    ) -> Iterator[Json]:
        before, after = self._texts(old, self._old), self._texts(new, self._new)
        for part in after | before:
            was, now = before.get(part), after.get(part)
            if part == INDEX_LINE and old and new and not (was and now):
                continue  # being indexed is a profile's doing
            if diff := self._diff(was, now):
                is_slot = part.startswith("slot ")
                sides = {"before": was and was.body, "after": now and now.body}
                yield {
                    "locale": locale,
                    "part": part,
                    "variant": None if is_slot else next(t.body.variant for t in (now, was) if t),
                    "version": {side: body and body.version for side, body in sides.items()},
                    "tokens": {
                        s: b.tokens if b and not is_slot else None for s, b in sides.items()
                    },
                    "diff": diff,
                }

    def _diff(self, old: _Text | None, new: _Text | None) -> str:
        """Of the form nearest to the source in which the change can be seen."""
        if not (old and new):
            return line_diff(old and old.forms[0], new and new.forms[0])
        forms = list(zip(old.forms, new.forms, strict=False))
        if old.body.template is not None or new.body.template is not None:
            is_changed = self._comparer.differ(old.body, new.body) or self._shows_new_default(
                old.body
            )
            forms = forms if is_changed else forms[:1]
        return next((line_diff(was, now) for was, now in forms if was != now), "")

    def _shows_new_default(self, body: Body) -> bool:
        return self._compiled(body.template or [], self._old) != self._compiled(
            body.template or [], self._new
        )

    def _texts(self, edition: Edition | None, side: Side) -> dict[str, _Text]:
        if edition is None:
            return {}
        texts = {}
        line = {INDEX_LINE: edition.index_line} if edition.index_line else {}
        for part, body in (edition.bodies | line).items():
            if body.template is None:
                forms = [self._filled(body.parts, side, mark) for mark in (False, True)]
            else:
                forms = [body.source or "", self._compiled(with_item_names(body.template), side)]
            texts[part] = _Text(body, forms)
            for name, fills in body.slots.items():
                forms = [
                    "\n".join(self._entry(f, side, mark) for f in fills) for mark in (False, True)
                ]
                texts[f"slot {name}"] = _Text(body, forms)
        return texts

    def _entry(self, fill: Fill, side: Side, mark: bool) -> str:
        when = "otherwise" if fill.when is True else f"when {condition_words(fill.when)}"
        return f"[{when}] {f'use {fill.use}' if fill.use else self._filled(fill.parts, side, mark)}"

    def _filled(self, parts: Parts, side: Side, mark: bool) -> str:
        """With `mark`, placeholders are told apart from text that only looks like one."""
        texts = []
        for part in parts:
            if isinstance(part, Slot | Variable):
                name = f"<the value of {part.name}>" if mark else spell(part.name, side.style)
                texts.append(self._default(part.name, side) or name)
            else:
                texts.append(part if isinstance(part, str) else part.text)
        return "".join(texts)

    def _default(self, name: str, side: Side) -> str:
        return default_text(side.declared["variables"][name]) if name in self._new_defaults else ""

    def _compiled(self, nodes: Iterable[Node], side: Side) -> str:
        """A template as it is after the build has decided all that it can."""
        return "".join(self._node(node, side) for node in nodes)

    def _node(self, node: Node, side: Side) -> str:
        if isinstance(node, str) or node["op"] in ("text", "gap", "join"):
            return text_of(node)
        if node["op"] == "if":
            tags = [
                "else"
                if branch["when"] is True
                else f"{'el' * bool(at)}if {condition_words(branch['when'])}"
                for at, branch in enumerate(node["branches"])
            ]
            texts = [self._compiled(branch["nodes"], side) for branch in node["branches"]]
            return (
                "".join(f"{{% {tag} %}}{t}" for tag, t in zip(tags, texts, strict=True))
                + "{% endif %}"
            )
        if node["op"] == "for":
            otherwise = "{% else %}" * bool(node["otherwise"]) + self._compiled(
                node["otherwise"], side
            )
            body = self._compiled(node["nodes"], side)
            words = loop_words(node["over"], node.get("names", ()))
            return f"{{% {words} %}}{body}{otherwise}{{% endfor %}}"
        if node["op"] == "use" or node["op"] == "body":
            return f'{{% include "{node["id"]}" %}}'
        words = expression_words(node.get("value", node))  # type: ignore[arg-type]
        return self._default(words, side) or f"{{{{ {words} }}}}"
