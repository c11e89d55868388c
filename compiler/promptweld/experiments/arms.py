"""The arms of each experiment, and the tables that `experiments` prints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import floor, log10
from typing import Any

from promptweld.diagnostics.suggest import listing
from promptweld.driver.on_demand import Assembled
from promptweld.format.plan import Arm, Body, Plan
from promptweld.format.walk import bodies_held
from promptweld.printing.table import format_table
from promptweld.printing.terminal import printable
from promptweld.runtime import Release

_PROFILES_SHOWN = 3


def list_experiments(release: Release, only: str | None) -> list[dict[str, Any]]:
    """With `only`, those of one profile."""
    listed = []
    for fragment, arms in release.index["experiments"].items():
        profiles = [name for name in _holders(release, fragment) if only in (None, name)]
        if profiles or not only:
            bodies = list(_served(fragment, release.plan(profiles[0]))) if profiles else []
            described = [_arm(arm, arms, bodies) for arm in arms]
            listed.append({"fragment": fragment, "profiles": profiles, "arms": described})
    return listed


def _arm(arm: Arm, arms: Sequence[Arm], bodies: Sequence[tuple[str, Body]]) -> dict[str, Any]:
    """`tokens` has the locales that take part. It is empty where no profile has the fragment."""
    tokens = {locale: body["tokens"] for locale, body in bodies if body["variant"] == arm["id"]}
    return {**arm, "share": arm["weight"] / sum(each["weight"] for each in arms), "tokens": tokens}


def _holders(release: Release, fragment: str) -> list[str]:
    if isinstance(release, Assembled):
        return release.holders([fragment])
    return [name for name in release.profiles if fragment in release.plan(name)["experiments"]]


def _served(id: str, plan: Plan) -> Iterator[tuple[str, Body]]:
    """Each locale, with each body that it gets. An included template is inside its includers."""
    fragments = plan["fragments"]
    held = [each for f in fragments.values() for each in bodies_held(f["nodes"], fragments)]
    bodies = [body for body, _ in held if body["id"] == id]
    for locale in plan["locales"]:
        served = locale if any(body["locale"] == locale for body in bodies) else plan["locales"][0]
        yield from ((locale, body) for body in bodies if body["locale"] == served)


def arms_table(experiments: Sequence[Mapping[str, Any]], locales: Sequence[str]) -> str:
    if not experiments:
        return "no fragment has variants"
    counts = [f"tokens ({locale})" for locale in locales] if len(locales) > 1 else ["tokens"]
    rows = [["fragment", "arm", "weight", "share", *counts, "profiles"]]
    for experiment in experiments:
        fragment = experiment["fragment"]
        profiles = printable(listing(experiment["profiles"], _PROFILES_SHOWN)) or "none"
        for arm in experiment["arms"]:
            tokens = [f"{arm['tokens'][at]:,}" if at in arm["tokens"] else "-" for at in locales]
            share = f"{100 * arm['share']:.3g}%"
            rows.append([fragment, arm["id"], f"{arm['weight']:,}", share, *tokens, profiles])
            fragment = profiles = ""
    return format_table(rows, right=range(2, 4 + len(locales)))


def comparison_text(report: Mapping[str, Any]) -> str:
    blocks = [_comparison(experiment, report["confidence"]) for experiment in report["experiments"]]
    skipped = report["skipped"]
    total = f"used {report['lines'] - sum(skipped.values()):,} of {report['lines']:,} lines"
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items())
    return "\n\n".join([*blocks, f"{total}; left out {reasons}" if skipped else total])


def _comparison(experiment: Mapping[str, Any], confidence: float) -> str:
    arms = experiment["arms"]
    digits = _decimals(arms)
    interval = f"{confidence:.0%} interval"
    rows = [["arm", "weight", "tenants", "calls", "mean", "difference", interval, "verdict"]]
    for arm in arms:
        rows.append(
            [
                printable(arm["id"]),
                *(_cell(arm[key], ",") for key in ("weight", "tenants", "calls")),
                _cell(arm["mean"], f",.{digits}f"),
                _cell(arm["difference"], f"+,.{digits}f"),
                " to ".join(_cell(end, f"+,.{digits}f") for end in arm["interval"] or [None]),
                _verdict(arm, experiment["control"]),
            ]
        )
    notes = [f"warning[{w['code']}]: {printable(w['message'])}" for w in experiment["warnings"]]
    table = format_table(rows, right=range(1, 7))
    return "\n".join([printable(experiment["fragment"]), table, *notes])


def _cell(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _decimals(arms: Sequence[Mapping[str, Any]]) -> int:
    """Enough for two digits of the narrowest interval, whether outcomes are cents or seconds."""
    widths = [arm["interval"][1] - arm["interval"][0] for arm in arms if arm["interval"]]
    scale = min(filter(None, widths or [abs(arm["mean"] or 0) / 10 for arm in arms]), default=0.01)
    return min(max(1 - floor(log10(scale)), 0), 12)


def _verdict(arm: Mapping[str, Any], control: str | None) -> str:
    if arm["id"] == control:
        return "control"
    if arm["significant"]:
        return "higher" if arm["difference"] > 0 else "lower"
    return "no clear difference" if arm["interval"] else "too little data"
