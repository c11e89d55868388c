"""What one build lets tenants edit, and whether an edit keeps the build's rules. No database."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Literal, NamedTuple, TypeAlias

from promptweld import limits
from promptweld.diagnostics import Diagnostic, Place, TextPlaces, diagnose, has_errors
from promptweld.diagnostics.suggest import did_you_mean
from promptweld.errors import OverrideError
from promptweld.format.contexts import ContextSpace, match_locale
from promptweld.format.override import Override
from promptweld.lower.bundle import Fragment
from promptweld.lower.override_checks import (
    allowed_placeholders,
    as_new_text,
    parse_override,
    required_placeholders,
)
from promptweld.lower.override_text import counted_text, default_body, settings_of, written_fragment
from promptweld.overrides.budgets import TenantBudgets, Usage
from promptweld.overrides.headroom import Headrooms
from promptweld.overrides.records import EVERY_LOCALE, Version, replacing
from promptweld.prove.costs import Costs
from promptweld.runtime import Release
from promptweld.runtime.counting import meter_of
from promptweld.text.checks import check_text, normalise_body, with_lf
from promptweld.text.parts import Parts, constants_in, has_fixed_text, slots_in
from promptweld.text.placeholders import Template, as_written, spell

BODY_BYTES = 512 * 2**10
_METERED_PROFILES = 3
_MOST_PROFILES_REPORTED = 5

_Parsed: TypeAlias = tuple[Template | None, list[Diagnostic]]


@dataclass(frozen=True)
class Placeholder:
    name: str
    written: str  # as it is written in the text
    kind: Literal["variable", "slot", "constant"]
    description: str  # for a constant, its text
    required: bool


@dataclass(frozen=True)
class Descriptor:
    """A prompt that tenants may edit."""

    key: str
    label: str
    description: str
    placeholders: list[str]
    placeholder_details: list[Placeholder]
    default_body: str
    default_version: str
    review: bool


class Assessment(NamedTuple):
    """A text as it would be saved, and what would come of activating it."""

    override: Override
    diagnostics: list[Diagnostic]  # lines count from the top of the text as it was given
    parts: Parts = ()
    tokens: int | None = None  # of the text alone
    usage: Sequence[Usage] = ()  # the tightest profile first


class _Editable(NamedTuple):
    fragment: Fragment
    always: frozenset[str]  # `expect.always` of every profile that has the fragment


class Rules:
    def __init__(self, release: Release) -> None:
        self.release = release
        self.locales: list[str] = release.index["locales"]
        self._count = meter_of(release).count
        self._costs = Costs(self._count, release.index["variables"])
        self._profiles: dict[str, list[str]] = defaultdict(list)
        for profile, entry in release.index["profiles"].items():
            for key in entry["overridable"]:
                self._profiles[key].append(profile)
        self.keys = sorted(self._profiles)
        self._editables: dict[str, _Editable] = {}
        self.space = ContextSpace(release.index)
        self._headrooms = Headrooms(release, self._profiles)

    def serves(self, override: Override | Version) -> bool:
        return override.key in self._profiles and override.locale in (None, *self.locales)

    def is_behind(self, version: Version) -> bool:
        """Whether the default has changed since the version was written."""
        return self.serves(version) and version.default_digest != self.default_of(version)[1]

    def default_of(self, override: Override | Version) -> tuple[str, str]:
        """The version and the digest of the text that it replaces."""
        default = default_body(self._editable(override.key).fragment, override.locale)
        return default.version, default.digest

    def locale(self, locale: str | None) -> str | None:
        """Its declared spelling."""
        if locale in (None, EVERY_LOCALE):
            return None
        if declared := match_locale(str(locale), self.locales):
            return declared
        hint = did_you_mean(locale, self.locales)
        raise _refusal("unknown-locale", f'unknown locale "{locale}"', "locale", hint)

    def describe(self, key: str, locale: str | None = None) -> Descriptor:
        fragment, always = self._editable(key)
        settings, default = settings_of(fragment), default_body(fragment, locale)
        style, names = settings["placeholders"], allowed_placeholders(fragment, locale)
        required = required_placeholders(fragment, locale, always)
        constants = constants_in(default.parts)
        kinds: dict[str, Literal["slot", "constant"]] = dict.fromkeys(default.slots, "slot")
        kinds.update(dict.fromkeys(constants, "constant"))
        details = [
            Placeholder(
                name,
                spell(name, style),
                kinds.get(name, "variable"),
                settings["variable_descriptions"].get(name) or constants.get(name, ""),
                name in required,
            )
            for name in names
        ]
        return Descriptor(
            key,
            settings["label"],
            settings["description"],
            names,
            details,
            default.source or as_written(default.parts, style),
            default.version,
            settings["review"],
        )

    def assess(
        self, key: str, text: str, locale: str | None, others: Iterable[Override], metered: bool
    ) -> Assessment:
        """`metered` also counts the profiles with the least room, whether or not they fit."""
        others = list(others)
        if not isinstance(text, str):
            raise OverrideError(f"the body must be text, not {type(text).__name__}")
        body, skipped_lines = normalise_body(with_lf(text.removeprefix("\ufeff")))
        override = Override(key, self.locale(locale), body)
        template, found = None, self._unstorable(override)
        if not found:
            override, found = self._as_new_text(override)
            template, unfit = self._parse(override)
            found += [mistake for mistake in unfit if mistake.code != "unknown-placeholder"]
        found = [
            d._replace(place=d.place._replace(line=d.place.line + skipped_lines)) for d in found
        ]
        if template is None:
            return Assessment(override, found)
        usage: list[Usage] = []
        if not has_errors(found):
            profiles = _METERED_PROFILES if metered else 0
            usage, exceeded = self._prove({override: (template, found)}, others, profiles)
            found += exceeded
        if not has_errors(found) and not has_fixed_text(template.parts):
            found += self._lost_expectations(override, template, others)
        found += self._omissions(override)
        if any(mistake.code == "limit-exceeded" for mistake in found):
            return Assessment(override, found, usage=usage)  # too much to show, or to count
        counted = counted_text(self._editable(key).fragment, override, template)
        return Assessment(override, found, template.parts, self._count(counted), usage)

    def errors(self, chosen: Sequence[Override], others: Iterable[Override]) -> list[Diagnostic]:
        """Why `chosen` cannot be active together with a tenant's `others`."""
        parsed = {override: self._parse(override) for override in chosen}
        found = [d for _, diagnostics in parsed.values() for d in diagnostics]
        found += self._prove(parsed, others, 0)[1]
        return [diagnostic for diagnostic in found if diagnostic.severity == "error"]

    def warnings(self, override: Override) -> list[Diagnostic]:
        """What a stored text that is served would be refused for, if it were saved today."""
        _, found = self._as_new_text(override)
        return [d._replace(severity="warning") for d in found if d.severity == "error"]

    def _as_new_text(self, override: Override) -> tuple[Override, list[Diagnostic]]:
        fragment = self._editable(override.key).fragment
        return as_new_text(fragment, override, self.release.index)

    def _editable(self, key: str) -> _Editable:
        if key not in self._editables:
            if key not in self._profiles:
                message = f'"{key}" is not a prompt that can be overridden'
                raise _refusal("not-overridable", message, "key", did_you_mean(key, self.keys))
            plans = [self.release.plan(profile) for profile in self._profiles[key]]
            always = frozenset(id for plan in plans for id in plan["always"])
            fragment = written_fragment(key, plans[0]["fragments"][key])
            self._editables[key] = _Editable(fragment, always)
        return self._editables[key]

    def _unstorable(self, override: Override) -> list[Diagnostic]:
        """Why a text cannot be stored or counted."""
        key, body = override.key, override.body
        self._editable(key)  # an unknown key is refused first
        if len(body) > BODY_BYTES or len(body.encode(errors="replace")) > BODY_BYTES:
            message = f"the text passes the limit of {BODY_BYTES // 2**10} KiB"
            return [diagnose("limit-exceeded", message, Place(key), "shorten it")]
        found = check_text(body, key)
        if "\0" in body:
            place = TextPlaces(key, body).at(body.index("\0"))
            found.append(diagnose("hidden-unicode", "hidden character U+0000", place, "delete it"))
        return found

    def _parse(self, override: Override) -> _Parsed:
        """As the runtime reads a stored text. No template for one that is unstorable."""
        if found := self._unstorable(override):
            return None, found
        key = override.key
        fragment, always = self._editable(key)
        template, found = parse_override(
            fragment, override, self.release.index, always, self.locales
        )
        if len(slots_in(template.parts)) > limits.SLOT_USES:
            message = f"the text passes the limit of {limits.SLOT_USES:,} uses of slots"
            found.append(diagnose("limit-exceeded", message, Place(key), "use fewer"))
        return template, found

    def _omissions(self, override: Override) -> Iterator[Diagnostic]:
        for placeholder in self.describe(override.key, override.locale).placeholder_details:
            if not placeholder.required and placeholder.name not in override.placeholders:
                what = "data" if placeholder.kind == "variable" else "text"
                yield diagnose(
                    "omitted-placeholder",
                    f'"{placeholder.written}" is left out, so its {what} will not be sent',
                    Place(override.key),
                    "that is allowed; put it back if the model needs it",
                )

    def _lost_expectations(
        self, override: Override, template: Template, others: Iterable[Override]
    ) -> list[Diagnostic]:
        """A text that can come out blank may take a heading, or the other half of an example."""
        budgets = self._budgets({override: (template, [])}, others)
        profiles = self._profiles[override.key]
        return list(
            islice((d for p in profiles for d in budgets.lost_expectations(p, override.key)), 1)
        )

    def _budgets(
        self, chosen: Mapping[Override, _Parsed], others: Iterable[Override]
    ) -> TenantBudgets:
        """What cannot be served costs nothing."""
        active = filter(self.serves, replacing(others, *chosen))
        parsed = [(o, *(chosen.get(o) or self._parse(o))) for o in active]
        fitting = [
            (o, template) for o, template, found in parsed if template and not has_errors(found)
        ]
        return TenantBudgets(self.release, self.space, fitting, self._costs)

    def _prove(
        self, chosen: Mapping[Override, _Parsed], others: Iterable[Override], metered: int
    ) -> tuple[list[Usage], list[Diagnostic]]:
        """Proves the profiles that hold any of `chosen`."""
        budgets = self._budgets(chosen, others)
        reach = self._headrooms.reach(tuple(o.key for o in chosen), budgets.keys)
        doubtful = {e.profile: e for e in reach.tightest_first[:metered]}
        for alike in reach.enforced_alike:
            doubtful |= {e.profile: e for e in takewhile(budgets.may_exceed, alike)}
        usage: list[Usage] = []
        found: list[Diagnostic] = []
        for headroom in sorted(doubtful.values(), key=lambda e: e.tokens):
            used, diagnostics = budgets.prove(headroom.profile, reach.keys[headroom.profile])
            usage += [used] if used else []
            found += diagnostics
            if diagnostics and sum(d.severity == "error" for d in found) >= _MOST_PROFILES_REPORTED:
                break
        return sorted(usage, key=lambda used: used.error - used.tokens), found


def refuse_errors(what: str, diagnostics: Iterable[Diagnostic]) -> None:
    if errors := [found for found in diagnostics if found.severity == "error"]:
        first = errors[0].message.partition("\n")[0]
        more = f" (and {len(errors) - 1:,} more)" if len(errors) > 1 else ""
        raise OverrideError(f"{what}: {first}; {errors[0].hint}{more}", errors)


def _refusal(code: str, message: str, field: str, hint: str) -> OverrideError:
    return OverrideError(f"{message}; {hint}", [diagnose(code, message, Place(field), hint)])
