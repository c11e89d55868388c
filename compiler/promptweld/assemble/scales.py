"""Gives each profile its scale in each locale: written, or else measured, or else the largest."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

from promptweld.assemble.fingerprint import fingerprint, share_changed
from promptweld.diagnostics import Diagnostic, diagnose
from promptweld.diagnostics.suggest import did_you_mean, listing
from promptweld.format.contexts import match_locale
from promptweld.format.plan import Budget, Scale
from promptweld.format.scale import UNIT, unscaled_limit
from promptweld.prove.proof import Proof
from promptweld.sources.lock import Calibration
from promptweld.sources.profiles import Profile
from promptweld.sources.project import Sources

_STALE_SHARE = 0.25


class _Ratio(NamedTuple):
    thousandths: int
    overhead: int
    source: Literal["written", "measured", "borrowed"]
    model: str | None = None


class Scales:
    def __init__(self, sources: Sources) -> None:
        self._settings, self._lock = sources.settings, sources.lock
        self._locales = sources.settings.values.locales
        self.diagnostics: list[Diagnostic] = []
        # The lock's other profiles count too, or renaming one would silently drop its scale.
        self._own = {name: self._measured(entry) for name, entry in self._lock.profiles.items()}
        for name, profile in sources.profiles.items():
            written, mistakes = self._written(profile)
            self._own[name] = self._own.get(name, {}) | written
            self.diagnostics += mistakes
        self._largest = _largest([ratio for own in self._own.values() for ratio in own.values()])
        if self._largest and not self._lock.diagnostics and not self.diagnostics:
            for profile in sources.profiles.values():
                self.diagnostics += self._check_complete(profile)

    def budget_of(self, profile: Profile) -> Budget:
        written = profile.budget
        budget: Budget = {
            "warn": written["warn"],
            "error": written["error"],
            "reserve": written["reserve"],
            "enforce": written["enforce"],
        }
        if fallback := self._fallback(profile):
            own = self._own[profile.name]
            budget["scale"] = {
                locale: _scale(own.get(locale, fallback), budget) for locale in self._locales
            }
        return budget

    def check_freshness(self, proof: Proof) -> Iterator[Diagnostic]:
        """Warns if a measured scale is in use, and the profile is no longer what was measured."""
        name = proof.plan["profile"]
        calibration = self._lock.profiles.get(name)
        if calibration and (change := self._change_since(calibration, proof)):
            yield diagnose(
                "stale-scale",
                f'since profile "{name}" was measured on {calibration.model}, {change}',
                self._lock.origin.key_place("profiles", name),
                f"run `promptweld calibrate {name}` with that model again",
            )

    def _change_since(self, calibration: Calibration, proof: Proof) -> str | None:
        plan = proof.plan
        own = self._own[plan["profile"]]
        measured = [locale for locale, ratio in own.items() if ratio.source == "measured"]
        if measured and calibration.encoding != plan["tokenizer"]:
            return f"`tokenizer` has changed from {calibration.encoding} to {plan['tokenizer']}"
        if measured and plan.get("tools") and not calibration.tools:
            return "it has gained tools, for which a provider may add tokens of its own"
        for locale in measured:
            now = fingerprint(proof.reach_in(locale))
            share = share_changed(calibration.locales[locale].fingerprint, now)
            if share > _STALE_SHARE:
                where = f" in {locale}" if len(self._locales) > 1 else ""
                return f"about {round(share, 1):.0%} of its text{where} has changed"
        return None

    def _measured(self, calibration: Calibration) -> dict[str, _Ratio]:
        return {
            locale: _Ratio(measured.scale, measured.overhead, "measured", calibration.model)
            for locale, measured in calibration.locales.items()
            if locale in self._locales
        }

    def _written(self, profile: Profile) -> tuple[dict[str, _Ratio], list[Diagnostic]]:
        scale: int | Mapping[str, int] | None = profile.budget["scale"]
        if scale is None:
            return {}, []
        if isinstance(scale, int):
            return dict.fromkeys(self._locales, _Ratio(scale, 0, "written")), []
        origin = profile.budget_origins.get("scale", self._settings.origin.inner("budget", "scale"))
        ratios: dict[str, _Ratio] = {}
        mistakes: list[Diagnostic] = []
        for spelled, thousandths in scale.items():
            locale = match_locale(spelled, self._locales)
            if locale is None:
                message = f'"{spelled}" is not one of the locales'
                hint = did_you_mean(spelled, self._locales, "or add it to `locales`")
                found = diagnose("unknown-locale", message, origin.key_place(spelled), hint)
                mistakes += [] if "locales" in self._settings.doubtful else [found]
            elif locale in ratios:
                message = f'the locale "{locale}" has two scales'
                place = origin.key_place(spelled)
                mistakes.append(diagnose("duplicate-key", message, place, "keep one"))
            else:
                ratios[locale] = _Ratio(thousandths, 0, "written")
        return ratios, mistakes

    def _fallback(self, profile: Profile) -> _Ratio | None:
        return _largest(self._own[profile.name].values()) or self._largest

    def _check_complete(self, profile: Profile) -> Iterator[Diagnostic]:
        own, fallback = self._own[profile.name], self._fallback(profile)
        missing = [locale for locale in self._locales if locale not in own]
        if not missing or not fallback or profile.broken:
            return
        where, others = (f" in {listing(missing)}", "its other locales") if own else ("", "")
        yield diagnose(
            "missing-scale",
            f'profile "{profile.name}" has no scale{where}, so it takes '
            f"{fallback.thousandths / UNIT:g}, the largest of {others or 'the other profiles'}",
            profile.budget_origins.get("scale", profile.origin).place(),
            f"run `promptweld calibrate {profile.name}` with your model, or write `budget.scale` "
            "(1 if the model counts as the build does)",
        )


def _largest(ratios: Collection[_Ratio]) -> _Ratio | None:
    if not ratios:
        return None
    thousandths = max(ratio.thousandths for ratio in ratios)
    return _Ratio(thousandths, max(ratio.overhead for ratio in ratios), "borrowed")


def _scale(ratio: _Ratio, budget: Budget) -> Scale:
    return {
        "thousandths": ratio.thousandths,
        "overhead": ratio.overhead,
        "warn": unscaled_limit(budget["warn"], ratio.thousandths, ratio.overhead),
        "error": unscaled_limit(budget["error"], ratio.thousandths, ratio.overhead),
        "source": ratio.source,
        "model": ratio.model,
    }
