"""Groups fragment files by id, and holds translations and variants against their source."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from promptweld import limits
from promptweld.diagnostics import Diagnostic, Place, diagnose, has_errors
from promptweld.diagnostics.suggest import Speller, did_you_mean, listing
from promptweld.sources.fields import version_key
from promptweld.sources.fragments import FragmentFile, SourceArm
from promptweld.sources.settings import Settings
from promptweld.sources.suffixes import apparent_locale
from promptweld.sources.tree import FRAGMENTS
from promptweld.sources.unread import Unread
from promptweld.text.parts import constants_in, slots_in, variables_in


@dataclass(slots=True)
class Family:
    """A fragment in all its locales. Its source, in the default locale, comes first."""

    id: str
    source: FragmentFile
    files: dict[str, FragmentFile]
    broken: bool = False
    # Of a template that others include: errors that count only where it is used without them.
    errors_alone: list[Diagnostic] = field(default_factory=list)

    @property
    def included(self) -> set[str]:
        """The ids that its templates include, also through one another."""
        ids: set[str] = set()
        for file in self.files.values():
            for compiled in file.compiled:
                ids |= compiled.included
        return ids

    @property
    def used(self) -> set[str]:
        """The ids that its slots use, and those of the plain fragments that it includes."""
        ids: set[str] = set()
        for file in self.files.values():
            for fills in file.slots.values():
                ids.update(fill.entry.use for fill in fills if fill.entry.use)
            for compiled in file.compiled:
                ids |= compiled.used
        return ids

    def index_description(self, file: FragmentFile) -> str:
        """On one line. A translation with none has its source's."""
        return " ".join((file.meta.description or self.source.meta.description or "").split())

    @property
    def weights(self) -> dict[str, int]:
        arms = self.source.meta.variants
        return {arm.id: 1 if arm.weight is None else arm.weight for arm in arms}


def included_anywhere(families: Mapping[str, Family]) -> set[str]:
    """The ids that some template includes, or would with other constants."""
    files = [file for family in families.values() for file in family.files.values()]
    named = (arm.body.jinja.named for file in files for arm in file.arms if arm.body.jinja)
    return set().union(*named, *(family.included for family in families.values()))


def group_families(
    files: list[FragmentFile], settings: Settings
) -> tuple[dict[str, Family], list[Diagnostic]]:
    """By id, in order of id."""
    diagnostics: list[Diagnostic] = []
    order = {locale: position for position, locale in enumerate(settings.locales)}
    families: dict[str, Family] = {}
    for file in sorted(files, key=lambda f: (f.meta.id, order.get(f.locale, len(order)))):
        family = families.setdefault(file.meta.id, Family(file.meta.id, file, {}))
        first = family.files.setdefault(file.locale, file)
        if first is not file:
            diagnostics.append(_duplicate(first, file))
        family.broken |= file.broken or first is not file
    return families, diagnostics


def check_families(
    families: Mapping[str, Family], settings: Settings, unread: Unread
) -> list[Diagnostic]:
    """Marks those that have errors. Templates must have been compiled."""
    diagnostics: list[Diagnostic] = []
    tags = None if settings.tags is None else Speller(set(settings.tags))
    arms = 0
    for family in families.values():
        is_orphan = family.source.locale != settings.locales[0]
        family.broken |= is_orphan and unread.may_have_id(family.id)
        found = [*(_check_tags(family, tags) if tags else ()), *_check_source(family, settings)]
        if (
            family.source.meta.variants
            and (arms := arms + len(family.weights)) > limits.ALL_VARIANTS
        ):
            message = f"the project passes the limit of {limits.ALL_VARIANTS:,} variants"
            found.append(diagnose("limit-exceeded", message, Place(FRAGMENTS), "end some tests"))
        for file in family.files.values():
            found += _check_arms(file, families) if file.meta.variants else ()
        if len(family.files) > 1 and not (is_orphan or family.source.broken or has_errors(found)):
            for translation in list(family.files.values())[1:]:
                if not translation.broken:
                    found += _check_translation(family, translation, families)
        family.broken |= has_errors(found)
        diagnostics += found
    return diagnostics


def _duplicate(first: FragmentFile, second: FragmentFile) -> Diagnostic:
    hint = "give one of them another id, or another locale"
    if suffix := apparent_locale(second.path) or apparent_locale(first.path):
        hint = f'if "{suffix}" is a locale, declare it in promptweld.yaml; else {hint}'
    return diagnose(
        "duplicate-id",
        f'"{first.meta.id}" ({first.locale}) is defined by both {first.path} and {second.path}',
        second.origin.place("id"),
        hint,
        (first.origin.place("id"), "first defined here"),
    )


def _check_tags(family: Family, declared: Speller) -> Iterator[Diagnostic]:
    for position, tag in enumerate(family.source.meta.tags):
        if tag not in declared.known:
            hint = declared.did_you_mean(tag, "add it to `tags` in promptweld.yaml")
            place = family.source.origin.place("tags", position)
            yield diagnose("unknown-tag", f'the tag "{tag}" is not declared', place, hint)


def _check_source(family: Family, settings: Settings) -> Iterator[Diagnostic]:
    source, default = family.source, settings.locales[0]
    if family.broken:
        return
    if source.locale != default:
        message = f'"{family.id}" is in {source.locale}, and has no source in {default}'
        hint = f"add a file in {default} with this id, or correct the id"
        yield diagnose("orphan-translation", message, source.origin.place("id"), hint)
    if overridable := source.meta.overridable:
        parts = _own_arm(source).body.template.parts
        present = [*variables_in(parts), *slots_in(parts), *constants_in(parts)]
        for position, name in enumerate(overridable.require):
            if name not in present:
                message = f'`require` lists "{name}", which the body does not use'
                place = source.origin.place("overridable", "require", position)
                hint = did_you_mean(name, present, "use it in the body, or remove it here")
                yield diagnose("missing-placeholder", message, place, hint)
    weights = [arm.weight for arm in source.meta.variants]
    if not weights:
        return
    place = source.origin.place("variants")
    if None in weights and any(weight is not None for weight in weights):
        message = "some variants have a weight and some have none"
        yield diagnose("invalid-variants", message, place, "give each one a weight")
    elif set(weights) == {0}:
        yield diagnose("invalid-variants", "every weight is 0", place, "raise at least one")


def _own_arm(file: FragmentFile) -> SourceArm:
    return next((arm for arm in file.arms if arm.own), file.arms[0])


def _variables(file: FragmentFile, arm: SourceArm, families: Mapping[str, Family]) -> set[str]:
    """All that an arm can show, also through the fragments that it uses or includes."""
    names = file.variables(arm)
    slots = set(slots_in(arm.body.template.parts))
    used = {fill.entry.use or "" for slot in slots for fill in file.slots[slot]}
    if arm.body.jinja and arm.body.jinja.compiled:
        used = arm.body.jinja.compiled.used
    for shared in filter(None, map(families.get, used)):
        names.update(*map(shared.source.variables, shared.source.arms))
    return names


def _check_arms(file: FragmentFile, families: Mapping[str, Family]) -> Iterator[Diagnostic]:
    arms = file.meta.variants
    seen: dict[str, int] = {}
    for position, arm in enumerate(arms):
        if seen.setdefault(arm.id, position) != position:
            message = f'the variant "{arm.id}" is listed twice'
            first = (file.origin.place("variants", seen[arm.id], "id"), "first listed here")
            place = file.origin.place("variants", position, "id")
            yield diagnose("invalid-variants", message, place, "rename one", first)
    if all(arm.path for arm in arms):
        message = "every variant has a path, so this file's body would never be used"
        hint = "list a variant with no path; weight 0 retires it"
        yield diagnose("invalid-variants", message, file.origin.place("variants"), hint)
    if file.broken:
        return
    shown = [_variables(file, arm, families) for arm in file.arms]
    used = set().union(*shown)
    for position, variant in enumerate(file.arms):
        if dropped := sorted(used - shown[position]):
            message = f'the variant "{variant.id}" leaves out {listing(dropped)}'
            place = file.origin.place("variants", position, "id")
            hint = "use it there too, or that variant's tenants never get this data"
            yield diagnose("variant-drops-variable", message, place, hint)


def _check_translation(
    family: Family, file: FragmentFile, families: Mapping[str, Family]
) -> Iterator[Diagnostic]:
    source = family.source
    meta, original = file.meta, source.meta

    def against(code: str, key: str, message: str, hint: str) -> Diagnostic:
        related = (source.origin.place(key), "the source")
        return diagnose(code, message, file.origin.place(key), hint, related)

    if original.overridable and file.is_template:
        message = "the source is overridable, so its translation cannot be a template"
        yield against("translation-mismatch", "id", message, "write it as a plain fragment")
    inherit = "remove the key: a translation inherits it"
    if "tags" in meta.model_fields_set and set(meta.tags) != set(original.tags):
        yield against("translation-mismatch", "tags", "the tags differ from the source's", inherit)
    if "overridable" in meta.model_fields_set:
        ours, theirs = meta.overridable, original.overridable
        stated = ours.model_fields_set - {"label"} if ours else set()
        if bool(ours) != bool(theirs) or any(
            getattr(ours, k) != getattr(theirs, k) for k in stated
        ):
            message = "`overridable` differs from the source's"
            yield against("translation-mismatch", "overridable", message, inherit)
    if version_key(meta.version)[:2] != version_key(original.version)[:2]:
        message = f"this translates version {meta.version}, and the source is {original.version}"
        hint = "bring it up to date, and give it the source's first two numbers"
        yield against("stale-translation", "version", message, hint)

    weights = family.weights
    if weights and not meta.variants:
        message = f"this lists no variants, so {file.locale} is outside the experiment"
        yield against("untranslated-variants", "id", message, f"list {listing(weights)}")
    elif {arm.id for arm in meta.variants} != set(weights):
        hint = f"list {listing(weights)}, or none" if weights else "remove them"
        yield against(
            "translation-mismatch", "variants", "these are not the source's variants", hint
        )
        return
    elif any(arm.weight not in (None, weights[arm.id]) for arm in meta.variants):
        message = "the weights differ from the source's"
        yield against(
            "translation-mismatch", "variants", message, "remove them: they are inherited"
        )

    counterparts = {arm.id: arm for arm in source.arms}
    for arm in file.arms:
        counterpart = counterparts.get(arm.id) or _own_arm(source)
        used, expected = _variables(file, arm, families), _variables(source, counterpart, families)
        for verb, names in (("lacks", expected - used), ("adds", used - expected)):
            if names:
                yield diagnose(
                    "translation-mismatch",
                    f"this translation {verb} the variable {listing(sorted(names))}",
                    arm.body.place._replace(source=arm.body.text.partition("\n")[0]),
                    "use the same variables as the source",
                    (counterpart.body.place, "the source"),
                )
