"""What changed between two builds. `as_json` gives what `diff --format json` prints."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from promptweld.driver.on_demand import Assembled
from promptweld.format.files import Manifest
from promptweld.format.plan import Plan, When
from promptweld.format.walk import bodies_held, nodes_of, request_of
from promptweld.printing.summary import budget_status
from promptweld.review import Json
from promptweld.review.breaking import breaking_changes
from promptweld.review.compare.builds import Builds
from promptweld.review.compare.calls import common_declarations
from promptweld.review.compare.differences import Search
from promptweld.review.compare.pieces import Piece, readable, written
from promptweld.review.diff.fragment_changes import INDEX_LINE, FragmentChanges, Side
from promptweld.review.diff.settings import differences, profile_changes, project_changes
from promptweld.review.diff.unified import line_diff
from promptweld.review.editions import Editions, add_plan
from promptweld.review.prefixes import cache_change
from promptweld.runtime import Release


class _Profile(NamedTuple):
    plan: Plan
    manifest: Manifest


class _Key(NamedTuple):
    """What makes a section the same one in both builds."""

    message: str
    id: str
    kind: str  # "body", "index" or "slot"
    via: str | None  # the fragment whose slot or include brings it in


def compare(before: Release | None, after: Assembled, base: str, note: str | None = None) -> Json:
    """`before` is None where the base has no project.

    The `diff` of each whole prompt is a function, since it is slow and seldom shown.
    """
    was, now = _digests(before), _digests(after)
    # Only these are read. Their files differ, which a new format or compiler alone can cause.
    suspects = sorted(name for name in was | now if was.get(name) != now.get(name))
    old, new = _profiles(before, suspects), _profiles(after, suspects)
    fragments = _fragment_changes(before, after, suspects)
    pair = _Pair(before, after) if before else None
    profiles = []
    for name in suspects:
        profile = _compare_profile(name, old.get(name), new.get(name), pair, fragments)
        if profile["change"] != "changed" or _has_news(profile, old[name].plan, new[name].plan):
            profiles.append(profile)
    listed = {profile["profile"] for profile in profiles}
    settings = project_changes(before.index, after.index) if before else []
    breaks = breaking_changes(before, after, pair.builds) if before and pair else []
    return {
        "base": base,
        "note": note,
        "digest": {"before": before and before.digest, "after": after.digest},
        "changed": bool(profiles or settings or fragments),
        "breaking": [found._asdict() for found in breaks],
        "settings": settings,
        "profiles": profiles,
        "unchanged": [name for name in after.profiles if name not in listed],
        "fragments": list(fragments.values()),
    }


def as_json(comparison: Json) -> Json:
    def worked_out(differs: Json | None) -> Json | None:
        return differs and differs | {"diff": differs["diff"]()}

    profiles = [each | {"differs": worked_out(each["differs"])} for each in comparison["profiles"]]
    return comparison | {"profiles": profiles}


def _digests(release: Release | None) -> dict[str, tuple[str, str]]:
    entries = release.index["profiles"] if release else {}
    return {name: (entry["digest"], entry["manifest_digest"]) for name, entry in entries.items()}


def _profiles(release: Release | None, names: Iterable[str]) -> dict[str, _Profile]:
    if release is None:
        return {}
    held = [name for name in names if name in release.index["profiles"]]
    return {name: _Profile(release.plan(name), release.manifest(name)) for name in held}


def _has_news(profile: Json, old: Plan, new: Plan) -> bool:
    is_replanned = profile["tokens"]["change"] and (
        old["tokenizer"] != new["tokenizer"] or any(differences(old["variables"], new["variables"]))
    )
    is_invalidated = profile["cache"] and profile["cache"]["invalidated"]
    return any(
        [profile["differs"], profile["sections"], profile["settings"], is_replanned, is_invalidated]
    )


def _fragment_changes(
    before: Release | None, after: Assembled, suspects: list[str]
) -> dict[str, Json]:
    old: Editions = {}
    new: Editions = {}
    holders: dict[str, dict[str, None]] = {}
    styles = {}
    for release, editions in ((before, old), (after, new)):
        for name, (plan, manifest) in _profiles(release, suspects).items():
            add_plan(editions, plan)
            styles[release] = plan["placeholders"]
            for id in [*plan["fragments"], *(row["id"] for row in manifest["sections"])]:
                holders.setdefault(id, {})[name] = None
    # A fragment that one profile gained or lost is not new or gone if another one has it all along.
    ids = sorted(old.keys() | new.keys())
    for name in after.holders(old.keys() ^ new.keys()):
        if name not in suspects and (old.keys() ^ new.keys()).intersection(
            row["id"] for row in after.manifest(name)["sections"]
        ):
            add_plan(old, after.plan(name))
            add_plan(new, after.plan(name))
    style = next(iter(styles.values()), "")
    was = Side(before.index, old, styles.get(before, style)) if before else None
    changes = FragmentChanges(was, Side(after.index, new, styles.get(after, style)))
    return {
        id: change | {"profiles": sorted(holders.get(id, ()))}
        for id in ids
        if (change := changes.of(id))
    }


class _Pair:
    """The two builds, under each set of calls that a question needs."""

    def __init__(self, before: Release, after: Release) -> None:
        self._declared = before.index, after.index
        self.builds = Builds(*self._declared)

    @cached_property
    def _with_one_sided_calls(self) -> Builds:
        return Builds(*self._declared, either=True)

    @cached_property
    def _without_defaults(self) -> Builds:
        common = common_declarations(*self._declared, every_value=True)
        return Builds(common, common)

    def difference(self, old: Plan, new: Plan, is_edited: bool) -> Json | None:
        """A call whose request differs, and that works against both builds.

        Failing that, an edited profile may differ for a value that only one build declares.
        """
        for builds in [self.builds, self._with_one_sided_calls] if is_edited else [self.builds]:
            texts = builds.old.request(old), builds.new.request(new)
            if found := builds.search(old, new).difference(*texts):
                diff = partial(_prompt_diff, builds, old, new, found.example(builds.space))
                return builds.calls.describe(found, [old, new]) | {"diff": diff}
        return None

    def conditions_differ(self, old: Plan, was: When, new: Plan, now: When) -> bool:
        if was == now:
            return False
        builds = self._without_defaults
        whens = builds.old.condition(old, was), builds.new.condition(new, now)
        return Search(builds.space).difference(*([Piece(when, "x")] for when in whens)) is not None


def _prompt_diff(builds: Builds, old: Plan, new: Plan, call: int) -> str:
    texts = builds.old.request(old), builds.new.request(new)
    was, now = (readable(written(text, call)).lstrip("\n") for text in texts)
    return line_diff(was, now)


def _compare_profile(
    name: str,
    old: _Profile | None,
    new: _Profile | None,
    pair: _Pair | None,
    fragments: dict[str, Json],
) -> Json:
    counts: list[Any] = [side and dict(side.manifest["tokens"]) for side in (old, new)]
    unit = "scaled" if all("scaled" in tokens for tokens in counts if tokens) else "max"
    was, now = (tokens and tokens[unit] for tokens in counts)
    places = [_places(side.plan) if side else {} for side in (old, new)]
    profile: Json = {
        "profile": name,
        "change": "changed" if old and new else "added" if new else "removed",
        "tokens": {"before": was, "after": now, "change": (now or 0) - (was or 0)},
        "budget": new and new.manifest["budget"],
        "status": new and budget_status(dict(new.manifest)),
        "differs": None,
        "settings": [],
        "cache": None,
    }
    new_conditions = set()
    if old and new and pair:
        profile["settings"] = profile_changes(old, new)
        profile["cache"] = cache_change(old, new, pair.builds)
        new_conditions = {
            key
            for key in places[0].keys() & places[1].keys()
            if pair.conditions_differ(
                old.plan, places[0][key]["when"], new.plan, places[1][key]["when"]
            )
        }
    profile["sections"] = list(_section_changes(fragments, new_conditions, *places))
    if old and new and pair:
        profile["differs"] = pair.difference(old.plan, new.plan, bool(profile["sections"]))
    return profile


def _places(plan: Plan) -> dict[_Key, Json]:
    """In order. A fragment in a slot or an include follows the section that it is in."""
    places = {}
    turns = 0
    *_, user = request = request_of(plan)
    for message in request:
        name: str = message.role
        if name in ("user", "assistant") and message is not user:
            name, turns = f"example {turns // 2 + 1} {name}", turns + 1
        for section in message.sections:
            for body, via in bodies_held(nodes_of(section, plan["fragments"]), plan["fragments"]):
                key = _Key(name, body["id"], "slot" if via else section["kind"], via)
                places[key] = {"layer": section["layer"], "when": section["when"]}
    return places


def _section_changes(
    fragments: dict[str, Json],
    new_conditions: set[_Key],
    old: dict[_Key, Json],
    new: dict[_Key, Json],
) -> Iterator[Json]:
    stayed = [key for key in new if key in old and old[key]["layer"] == new[key]["layer"]]
    reordered = _out_of_order([key for key in stayed if key.kind != "slot"], list(old))
    for key in new | old:
        before, after = old.get(key), new.get(key)
        changes = []
        if not (before and after):
            changes.append("added" if after else "removed")
        elif key.kind != "slot":  # its place and its condition are its section's
            if key in reordered or before["layer"] != after["layer"]:
                changes.append("moved")
            if key in new_conditions:
                changes.append("condition")
        if before and after and key.id in fragments:
            changes += _fragment_aspects(fragments[key.id], key.kind)
        if changes:
            yield {
                "id": key.id,
                "message": key.message,
                "as": key.kind,
                "via": key.via,
                "changes": changes,
                "before": before,
                "after": after,
            }


def _fragment_aspects(change: Json, kind: str) -> Iterator[str]:
    parts = {text["part"] for text in change["texts"]}
    if kind == "index" and INDEX_LINE in parts:
        yield "text"
    if parts - {INDEX_LINE}:
        yield "loadable text" if kind == "index" else "text"
    yield from sorted({re.split("[ .]", setting["name"])[0] for setting in change["settings"]})


def _out_of_order(keys: list[_Key], old_order: list[_Key]) -> set[_Key]:
    """The fewest to call moved: all but a longest run that kept its order."""
    positions = {key: position for position, key in enumerate(old_order)}
    ends: list[int] = []  # the lowest position that ends a run of each length
    previous: dict[int, int] = {}
    for position in (positions[key] for key in keys):
        length = bisect_left(ends, position)
        previous[position] = ends[length - 1] if length else -1
        ends[length : length + 1] = [position]
    moved = set(keys)
    position = ends[-1] if ends else -1
    while position >= 0:
        moved.remove(old_order[position])
        position = previous[position]
    return moved
