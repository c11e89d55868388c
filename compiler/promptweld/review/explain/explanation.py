"""Why each fragment is in a profile or not, from the decisions that the selection recorded."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from promptweld.assemble.catalog import Catalog
from promptweld.assemble.project import Assembly
from promptweld.assemble.select import Decision
from promptweld.diagnostics import Place, Refusal
from promptweld.diagnostics.suggest import listing
from promptweld.driver.on_demand import Assembled
from promptweld.format.conditions import ALWAYS, NEVER, any_of
from promptweld.format.describe import condition_words
from promptweld.format.plan import Body, Fragment, Plan
from promptweld.format.walk import bodies_held, own_bodies
from promptweld.lower.bundle import Bundle
from promptweld.lower.profile import Lowering
from promptweld.printing.summary import budget_status
from promptweld.review import Json
from promptweld.review.evaluation import with_item_names
from promptweld.review.explain.branches import BranchLister
from promptweld.review.explain.reserved import reserved_parts
from promptweld.review.inclusion import Inclusion, inclusions, longest, status_of
from promptweld.runtime.arguments import unknown_name
from promptweld.runtime.counting import meter_of
from promptweld.sources.families import Family


def explain_profile(assembly: Assembly, name: str, pattern: str | None = None) -> Json:
    """The fragments that are included come first, in the order of the prompt."""
    catalog = assembly.catalog
    if name not in assembly.profiles:
        raise unknown_name("profile", name, assembly.profiles)
    ids = sorted({*catalog.families, *catalog.sources.unread.skipped.values()})
    wanted = set(ids if pattern is None else catalog.matching(pattern))
    if not wanted:
        raise unknown_name("fragment", pattern, ids)
    profile = assembly.profiles[name]
    profile = profile._replace(plan=_with_names(profile.plan))
    space = profile.space
    ways: dict[str, list[Inclusion]] = defaultdict(list)
    for inclusion in inclusions(profile.plan, space):
        ways[inclusion.id].append(inclusion)
    tools = {section["id"]: section["tool"] for section in profile.plan.get("tools", ())}
    reasons: dict[str, list[Json]] = defaultdict(list)
    for decision in assembly.selections[name].decisions:
        for id, reason in _entry_reasons(decision, catalog, wanted):
            if reason["selects"] and id in tools:
                reason["reason"] += f", as the tool {tools[id]['name']}"
            elif reason["selects"] and decision.kind != "index" and _may_be_blank(profile.plan, id):
                reason["reason"] += "; left out where it is blank"
            reasons[id].append(reason)
    hosts = _hosts(profile.plan)
    texts = _texts(profile.plan)
    release = Assembled(assembly) if pattern else None  # only details need a tokenizer

    def reserved(section: str | None) -> list[Json]:
        return [part._asdict() for part in reserved_parts(profile.plan, profile.worst, section)]

    def explained(id: str) -> Json:
        if id not in catalog.families:  # it was not read, since the profile does not name it
            return {"id": id, "status": "out", "reasons": []}
        own = ways.get(id, [])
        when = any_of(*(way.when for way in own))
        status = status_of(when, space)
        plan = profile.plan if id in texts else _plan_of_one(id, assembly, profile.plan)
        bodies = (texts if id in texts else _texts(plan)).get(id, [])
        tokens = max((way.tokens for way in own), default=longest(bodies) if bodies else None)
        in_worst = [cost.tokens for cost in profile.worst.costs if cost.section["id"] == id]
        return {
            "id": id,
            "file": catalog.families[id].source.path,
            "version": catalog.families[id].source.meta.version,
            "status": status,
            "when": space.encode(when) if status == "conditional" else status == "in",
            "tokens": (tokens or 0) + tools[id]["tokens"] if id in tools else tokens,
            "worst_tokens": sum(in_worst),
            "reserved": reserved(id),
            "tool": tools.get(id) and {key: dict(tools[id])[key] for key in ("name", "tokens")},
            "sections": [{"as": way.kind, "layer": way.section["layer"]} for way in own],
            "texts": [
                _text(body, BranchLister(plan, meter_of(release).count) if release else None)
                for body in bodies
            ],
            "reasons": sorted(
                [*reasons.get(id, ()), *_host_reasons(id, hosts.get(id, ()), catalog)],
                key=lambda reason: not reason["selects"],
            ),
        }

    manifest = dict(profile.manifest)
    return {
        **{key: manifest[key] for key in ("profile", "description", "budget", "tokens", "worst")},
        "status": budget_status(manifest),
        "reserved": reserved(None),
        "unlimited_loop": "unlimited_loop" in manifest,
        "tools": [tool["name"] for tool in tools.values()],
        "fragments": [explained(id) for id in dict.fromkeys([*ways, *ids]) if id in wanted],
    }


def _with_names(plan: Plan) -> Plan:
    templates: dict[str, Fragment] = {
        id: with_item_names(f) for id, f in plan["fragments"].items() if "template" in f
    }
    return plan | {"fragments": plan["fragments"] | templates}


def _texts(plan: Plan) -> dict[str, list[Body]]:
    """Each fragment's bodies."""
    included: dict[str, dict[tuple[str, str | None], Body]] = defaultdict(dict)
    for fragment in (f for f in plan["fragments"].values() if "template" in f):
        for body, _ in bodies_held(fragment["nodes"], plan["fragments"]):
            included[body["id"]].setdefault((body["locale"], body["variant"]), body)
    texts = {id: list(bodies.values()) for id, bodies in included.items()}
    return texts | {id: own_bodies(f["nodes"]) for id, f in plan["fragments"].items()}


def _plan_of_one(id: str, assembly: Assembly, like: Plan) -> Plan:
    """For a fragment that is out of the profile. It is empty if the fragment passes a limit."""
    compiler = assembly.fragments
    try:
        fragments = {held: compiler.fragment(held, False) for held in compiler.reached([id])}
    except Refusal:
        fragments = {}
    bundle = Bundle(like, assembly.catalog.declared, [], [], [], fragments)
    return _with_names(Lowering(None).lower(bundle))


def _text(body: Body, lister: BranchLister | None) -> Json:
    text: Json = {"locale": body["locale"], "variant": body["variant"], "tokens": body["tokens"]}
    return text | {"branches": [branch._asdict() for branch in lister.of(body)]} if lister else text


def _may_be_blank(plan: Plan, id: str) -> bool:
    return "visible" in plan["fragments"].get(id, ())


def _reason(place: Place, selects: bool, text: str) -> Json:
    where = {"file": place.file, "line": place.line, "source": place.source}
    return {"selects": selects, "reason": text, **where}


def _entry_reasons(
    decision: Decision, catalog: Catalog, wanted: set[str]
) -> Iterator[tuple[str, Json]]:
    origin, entry, pattern = decision.origin, decision.entry, decision.pattern
    tagged, kept = set(decision.tagged), set(decision.kept)
    key = {"heading": ["heading"], "example": []}.get(decision.kind, ["use"])
    place = origin.place(*key)
    filtered = entry is not None and entry.tags and decision.tagged is not decision.named
    for id in (id for id in decision.named if id in wanted):
        tags = catalog.families[id].source.meta.tags
        if entry and id not in tagged:
            text = f"{pattern} needs one of the tags {listing(entry.tags or [])}; "
            text += f"it has {listing(tags) or 'none'}"
            yield id, _reason(origin.place("tags"), False, text)
        elif entry and id not in kept:
            names = [at for at, name in enumerate(entry.exclude) if id in catalog.matching(name)]
            if names:
                yield (
                    id,
                    _reason(origin.place("exclude", names[0]), False, f"excluded from {pattern}"),
                )
        elif decision.when == NEVER:
            yield id, _reason(place, False, "the entry's condition can never hold")
        else:
            shared = (
                [tag for tag in tags if entry and tag in (entry.tags or ())] if filtered else []
            )
            yield id, _reason(place, True, _selection_words(decision, shared, catalog))


def _selection_words(decision: Decision, tags: list[str], catalog: Catalog) -> str:
    written = decision.entry and decision.entry.use
    if decision.kind == "heading":
        words = "heads a group, and is included when a member is"
    elif decision.kind == "example":
        words = "is an example turn"
    elif "*" in decision.pattern:
        words = f"matches {written}"
    else:
        words = "named" if written == decision.pattern else f"named by {written}"
    if tags:
        words += f" with the tag{'s' * (len(tags) > 1)} {listing(tags)}"
    if decision.kind == "index":
        words += ", as an index line"
    if decision.when != ALWAYS:
        words += f", when {condition_words(catalog.space.encode(decision.when))}"
    return words


def _hosts(plan: Plan) -> dict[str, dict[str, None]]:
    """By fragment, those that bring it in: also hosts that are only loaded from an index."""
    hosts: dict[str, dict[str, None]] = defaultdict(dict)
    for fragment in plan["fragments"].values():
        for body, via in bodies_held(fragment["nodes"], plan["fragments"]):
            if via:
                hosts[body["id"]][via] = None
    return hosts


def _host_reasons(id: str, hosts: Iterable[str], catalog: Catalog) -> Iterator[Json]:
    for host in hosts:
        slots: dict[str, Place] = {}  # translations declare the same slots again
        for file in catalog.families[host].files.values():
            for name, fills in file.slots.items():
                for fill in (fill for fill in fills if fill.entry.use == id):
                    slots.setdefault(name, fill.origin.place("use"))
        for name, place in slots.items():
            yield _reason(place, True, f'fills the slot "{name}" of {host}')
        if not slots:
            place = _include_place(catalog.families[host], catalog.families[id])
            yield _reason(place, True, f"included by {host}")


def _include_place(host: Family, included: Family) -> Place:
    """The first tag that names it; where the name is computed, the first that includes anything."""
    body = host.source.arms[0].body
    lines = enumerate(body.text.split("\n"), body.place.line)
    tags = [(number, line) for number, line in lines if re.search(r"{%[-+]?\s*include\b", line)]
    names = included.id, included.source.path.rpartition("/")[2]
    named = [tag for tag in tags if any(name in tag[1] for name in names)]
    places = (body.place._replace(line=number, source=line) for number, line in named + tags)
    return next(places, body.place)
