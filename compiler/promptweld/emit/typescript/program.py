"""A release as the module's data, with a function for each fragment. js/program.d.ts types it."""

from __future__ import annotations

import hashlib
import json
import marshal
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from promptweld import limits
from promptweld.emit.plans import each_plan
from promptweld.emit.typescript.fragments import FragmentWriter
from promptweld.emit.typescript.scope import Names
from promptweld.emit.typescript.source import Code, braced, code, joined, present
from promptweld.format import LOCALE, VARIANT
from promptweld.format.scale import UNIT, limits_of, scale_of
from promptweld.format.walk import axes_read, messages_of, request_of, sections_of
from promptweld.runtime.providers import DEFAULT_TTL, schema_name

if TYPE_CHECKING:
    from promptweld.format.files import Index
    from promptweld.format.plan import Budget, Kind, Plan, Section
    from promptweld.runtime import Release

_MOST_COMPARED = 16  # names of variables; with more, looking one up is quicker


def program_of(release: Release) -> dict[str, Any]:
    axes, fragments = _axes(release), _Fragments()
    flags = {
        (a["name"], value): a["first"] + n for a in axes for n, value in enumerate(a["values"])
    }
    names = Names(release.index["variables"], flags)
    writers = (_ProfileWriter(release, plan, names, fragments) for plan in each_plan(release))
    profiles = [writer.write() for writer in writers]
    return {
        "digest": release.digest,
        "longestSpace": limits.WHITESPACE_RUN,
        "axes": axes,
        "variables": _variables(release.index),
        "fragments": [[key, entry] for key, entry in sorted(fragments.entries.items())],
        "profiles": profiles,
    }


def _axes(release: Release) -> list[dict[str, Any]]:
    index, space = release.index, release.space
    axes: list[dict[str, Any]] = []

    def add(name: str, kind: str, **keys: object) -> None:
        bits = space.bits[name]
        first = axes[-1]["first"] + len(axes[-1]["values"]) + 1 if axes else 0
        defaults = [at for at, bit in enumerate(bits.values()) if bit & space.defaults]
        initial = defaults[0] if defaults else len(bits)
        options = {key: value for key, value in keys.items() if value}
        places = {"values": list(bits), "first": first, "initial": initial}
        axes.append({"name": name, "kind": kind, **places, **options})

    for name, declared in index["axes"].items():
        if "one_of" in declared:
            required = declared["default"] is None and not declared["optional"]
            add(name, f"{name} value", required=required)
        else:
            add(name, f"{name} value", many=True, open=declared.get("open"))
    add(LOCALE, "locale")
    for id, arms in index["experiments"].items():
        drawn = sorted((arm for arm in arms if arm["weight"]), key=lambda arm: arm["id"])
        add(VARIANT + id, f"variant of {id}", experiment={"id": id, "arms": drawn})
    return axes


def _variables(index: Index) -> list[dict[str, Any]]:
    return [
        present(
            name=name,
            default=declared["default"],
            list=declared["list"],
            itemChars=declared["item_chars"],
            maxItems=declared.get("max_items"),
        )
        for name, declared in index["variables"].items()
    ]


class _Fragments:
    """Each fragment once, however many profiles hold it."""

    def __init__(self) -> None:
        self.entries: dict[str, Code] = {}
        self.written: dict[bytes, str] = {}  # by digest, the keys of those that read no other
        self._keys: dict[tuple[str, str], str] = {}
        self._forms: Counter[str] = Counter()

    def add(self, name: str, entry: Code) -> str:
        """Its key. One fragment is counted in two ways if only some profiles have it in a slot."""
        if (name, entry.source) not in self._keys:
            self._forms[name] += 1
            key = name if self._forms[name] == 1 else f"{name} {self._forms[name]}"
            self._keys[name, entry.source], self.entries[key] = key, entry
        return self._keys[name, entry.source]


class _ProfileWriter:
    def __init__(self, release: Release, plan: Plan, names: Names, fragments: _Fragments) -> None:
        self._release, self._plan, self._names, self._fragments = release, plan, names, fragments
        self._keys: dict[tuple[str, Kind], str] = {}

    def write(self) -> dict[str, Any]:
        plan = self._plan
        system, *turns, user = messages = [message.sections for message in messages_of(plan)]
        listed = {s["id"]: s for sections in messages for s in sections if s["kind"] == "index"}
        return present(
            name=plan["profile"],
            bundle=self._release.index["profiles"][plan["profile"]]["digest"],
            axes=list(plan["axes"]),
            variablesOf=_variable_check(list(plan["variables"])),
            reads=self._reads(sections_of(plan)),
            readsWithoutUser=self._reads([s for m in request_of(plan)[:-1] for s in m.sections]),
            budgets=[_budget(plan["budget"], locale) for locale in plan["locales"]],
            ttl=None if plan["cache"]["ttl"] == DEFAULT_TTL else plan["cache"]["ttl"],
            meta=plan.get("meta", "{}"),
            schema=self._schema(),
            tools=[self._section(section) for section in plan.get("tools", ())],
            system=[self._section(section, len(plan["cache"]["after"])) for section in system],
            turns=[[self._section(section) for section in sections] for sections in turns],
            user=[self._section(section) for section in user],
            indexed=[self._indexed(id) for id in listed],
        )

    def _reads(self, sections: Sequence[Section]) -> list[str]:
        """The axes with one value that the sections' text depends on, in the order of the index."""
        read = axes_read(sections, self._plan["fragments"])
        return [axis for axis in self._release.space.exclusive if axis in read]

    def _schema(self) -> dict[str, Any] | None:
        if (schema := self._plan["output_schema"]) is None:
            return None
        return {
            "name": schema_name(self._plan),
            "json": json.dumps(json.loads(schema), ensure_ascii=False),  # as Bedrock is sent it
            "tokens": self._plan.get("output_schema_tokens", 0),
        }

    def _indexed(self, id: str) -> dict[str, Any]:
        section: Section = {"id": id, "kind": "body", "layer": "", "block": 0, "when": True}
        return {"section": self._section(section), "reads": self._reads([section])}

    def _section(self, section: Section, breakpoints: int = 0) -> dict[str, Any]:
        return present(
            id=section["id"],
            fragment=self._key(section["id"], section["kind"]),
            kind=section["kind"],
            layer=section["layer"],
            block=section["block"] if section["block"] < breakpoints else None,
            when=None if section["when"] is True else self._writer().test(section["when"]),
            tool=section.get("tool"),
        )

    def _writer(self) -> FragmentWriter:
        return FragmentWriter(self._plan, self._names, self._key)

    def _key(self, id: str, kind: Kind = "body") -> str:
        if (id, kind) not in self._keys:
            self._keys[id, kind] = self._add(id, kind)
        return self._keys[id, kind]

    def _add(self, id: str, kind: Kind) -> str:
        """Each plan has a copy of its fragments, and most were written for an earlier profile."""
        content: Any = (id, kind, self._plan["fragments"][id])
        digest = hashlib.sha256(marshal.dumps(content, 2)).digest()  # version 2 marks no sharing
        if digest in self._fragments.written:
            return self._fragments.written[digest]
        writer = self._writer()
        key = self._fragments.add(id if kind == "body" else f"{id} index", writer.write(id, kind))
        if not writer.reads_others:
            self._fragments.written[digest] = key
        return key


def _variable_check(names: list[str]) -> Code:
    """Each profile has its own, since V8 is quicker where it sees few layouts of an object."""
    others = [code("name !== {}", name) for name in names[:_MOST_COMPARED]]
    check = code("checkDeclared(build, name);")
    lines = [
        code(
            "const variables = given?.constructor === Object ? given : listable(given, {});", names
        ),
        code("for (const name in variables) if ({}) {}", joined(" && ", others or [True]), check),
        code("return variables;"),
    ]
    return code("(given, build) => {}", braced(lines))


def _budget(budget: Budget, locale: str) -> dict[str, Any]:
    held, scale = limits_of(budget, locale), scale_of(budget, locale)
    declared = {key: value for key, value in budget.items() if key != "scale"}
    if scale:
        declared |= {"scale": scale["thousandths"] / UNIT, "overhead": scale["overhead"]}
    return {
        "locale": locale,
        "warn": held["warn"],
        "error": held["error"],
        "thousandths": scale["thousandths"] if scale else UNIT,
        "declared": declared,
    }
