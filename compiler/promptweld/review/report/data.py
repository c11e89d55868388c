"""The figures and texts that the report shows. page/types.js describes each key."""

from __future__ import annotations

from collections import defaultdict

from promptweld.assemble.profile import CompiledProfile
from promptweld.assemble.project import Assembly
from promptweld.driver.meanwhile import meanwhile
from promptweld.driver.on_demand import Assembled
from promptweld.format.describe import context_words
from promptweld.format.scale import scale_lines
from promptweld.format.walk import TOOLS_LAYER, bodies_held
from promptweld.printing.summary import budget_status
from promptweld.printing.table import count_words
from promptweld.review import Json
from promptweld.review.report.costliest import CostliestWriter
from promptweld.review.report.sharing import sharing
from promptweld.review.report.uses import UseWriter
from promptweld.runtime.counting import meter_of


def report_data(assembly: Assembly) -> Json:
    release = Assembled(assembly)
    # The cache card takes as long as all the rest.
    with meanwhile(lambda: sharing(assembly, meter_of(release).count)) as cache_card:
        return _other_cards(release) | cache_card()


def _other_cards(release: Assembled) -> Json:
    assembly = release.assembly
    settings, families = assembly.catalog.settings, assembly.catalog.families
    numbers = {id: number for number, id in enumerate(families)}
    prompts, uses = CostliestWriter(release, numbers), UseWriter(numbers)
    sizes = _sizes(assembly)
    default = settings.locales[0]
    everything = {
        locale: sum(size.get(locale, size.get(default, 0)) for size in sizes.values())
        for locale in settings.locales
    }
    profiles = [
        {
            **_summary(profile),
            "everything": everything[profile.worst.locale],
            "cells": list(uses.cells(profile)),
            "prompt": prompts.write(profile),
        }
        for profile in assembly.profiles.values()
    ]
    return {
        "digest": assembly.digest,
        "tokenizer": settings.tokenizer,
        "locales": settings.locales,
        "layers": list(dict.fromkeys([TOOLS_LAYER, *settings.layers, "examples", "user"])),
        "fragments": [
            {
                "id": id,
                "version": family.source.meta.version,
                "description": family.source.meta.description,
                "tokens": max(sizes[id].values()) if id in sizes else None,
            }
            for id, family in families.items()
        ],
        "profiles": profiles,
        **uses.shared(),
        **prompts.shared(),
        "diagnostics": [
            {
                "severity": found.severity,
                "code": found.code,
                "place": str(found.place),
                "message": found.message,
            }
            for found in assembly.diagnostics
        ],
    }


def _summary(profile: CompiledProfile) -> Json:
    manifest, budget = profile.manifest, profile.plan["budget"]
    return {
        "name": manifest["profile"],
        "description": manifest["description"],
        "warn": budget["warn"],
        "error": budget["error"],
        "status": budget_status(manifest),
        "scales": scale_lines(budget),
        "cheapest": manifest["tokens"]["min"],
        "contexts": count_words(manifest["contexts"]),
        "worstContext": context_words(manifest["worst"]),
        "unlimitedLoop": "unlimited_loop" in manifest,
        "breakpoints": profile.plan["cache"]["after"],
        "outputSchema": profile.plan["output_schema"],
    }


def _sizes(assembly: Assembly) -> dict[str, dict[str, int]]:
    """For each fragment in use, by locale, the tokens of its longest variant as it was written.

    A tool's include its name and schema.
    """
    fragments = {
        id: fragment
        for profile in assembly.profiles.values()
        for id, fragment in profile.plan["fragments"].items()
    }
    sizes: dict[str, dict[str, int]] = defaultdict(dict)
    for fragment in fragments.values():
        for body, _ in bodies_held(fragment["nodes"], fragments):
            size = sizes[body["id"]]
            size[body["locale"]] = max(size.get(body["locale"], 0), body["tokens"])
    tools = {
        section["id"]: section["tool"]["tokens"]
        for profile in assembly.profiles.values()
        for section in profile.plan.get("tools", ())
    }
    for id, definition in tools.items():
        sizes[id] = {locale: tokens + definition for locale, tokens in sizes[id].items()}
    return sizes
