"""From sources to a build's files and its diagnostics."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from promptweld.assemble.catalog import Catalog
from promptweld.assemble.checks.expectations import check_expected_names
from promptweld.assemble.fragments import FragmentCompiler
from promptweld.assemble.index import ProfileRecord, record_profile, write_index
from promptweld.assemble.lints import lint
from promptweld.assemble.profile import CompiledProfile, ProfileCompiler
from promptweld.assemble.select import Selection, select
from promptweld.assemble.slots import check_slots
from promptweld.diagnostics import Diagnostic, Refusal, has_errors, in_order
from promptweld.format import INDEX_FILE, digest_of
from promptweld.sources.mapper import Mapper
from promptweld.sources.profiles import Profile
from promptweld.sources.project import Sources
from promptweld.text.cuts import TextCounter

# These fail a build, but leave bundles that people need to look at in order to mend it.
VERDICTS = ("over-budget", "expectation-failed")

# Gives an earlier build's record of a profile that reaches these fragments, if it still holds.
Recall: TypeAlias = Callable[[Catalog, Profile, set[str]], ProfileRecord | None]


class Assembly(NamedTuple):
    catalog: Catalog
    fragments: FragmentCompiler
    selections: dict[str, Selection]
    profiles: dict[str, CompiledProfile]
    records: dict[str, ProfileRecord]
    # Each in pieces. All but the vocabulary; none if there is an error beyond VERDICTS.
    files: dict[str, list[bytes]]
    diagnostics: list[Diagnostic]

    @property
    def digest(self) -> str | None:
        return digest_of(*self.files[INDEX_FILE]) if self.files else None


class _Job(NamedTuple):
    profile: Profile
    selection: Selection
    reached: set[str]


class _Built(NamedTuple):
    """What came of one profile."""

    diagnostics: list[Diagnostic]
    record: ProfileRecord | None = None
    files: Mapping[str, list[bytes]] = {}
    compiled: CompiledProfile | None = None


def assemble(
    sources: Sources,
    counter: TextCounter,
    tag_filter: bool = True,
    on_profile: Callable[[int, int], None] | None = None,
    recall: Recall | None = None,
    only: Collection[str] | None = None,
    mapper: Mapper | None = None,
) -> Assembly:
    """Profiles that are recalled, or compiled through a `mapper`, are only among the `records`.

    With `only` some profiles, the warnings that need the whole project are left out.
    """
    catalog = Catalog(sources)
    slots = check_slots(catalog)
    fragments = FragmentCompiler(catalog, slots, counter)
    compiler = ProfileCompiler(catalog, fragments, counter)
    wanted = {name: p for name, p in sources.profiles.items() if only is None or name in only}
    filtering = tag_filter and catalog.settings.filter_by_tags
    selections = {name: select(p, catalog, filtering) for name, p in wanted.items()}

    def build(job: _Job) -> _Built:
        compiled, found = compiler.compile(*job)
        if compiled is None:
            return _Built(found)
        return _Built(found, *record_profile(compiled, found), None if mapper else compiled)

    # What needs no counts comes first, while they may still be under way.
    built: dict[str, _Built] = {}
    jobs: list[_Job] = []
    for name, profile in wanted.items():
        reached = fragments.reached(placement.id for placement in selections[name].placements)
        if failure := compiler.check(profile, selections[name], reached):
            built[name] = _Built(failure.diagnostics)
        elif recall and (record := recall(catalog, profile, reached)):
            built[name] = _Built(record.diagnostics, record)
        else:
            jobs.append(_Job(profile, selections[name], reached))
    if mapper:  # or else each process would do this for the fragments that they share
        for id in sorted(set().union(*(job.reached for job in jobs))):
            with suppress(Refusal):  # it is reported for the profiles that hold it
                fragments.fragment(id, False)
    for job, result in zip(jobs, (mapper or map)(build, jobs), strict=True):
        built[job.profile.name] = result
        if on_profile:
            on_profile(len(built), len(wanted))

    diagnostics = [*sources.diagnostics, *slots.diagnostics, *catalog.scales.diagnostics]
    for name, profile in wanted.items():
        diagnostics += selections[name].diagnostics
        diagnostics += [*check_expected_names(profile, catalog), *built[name].diagnostics]
    records = {name: record for name in wanted if (record := built[name].record)}
    profiles = {name: compiled for name in wanted if (compiled := built[name].compiled)}
    files = {path: file for each in built.values() for path, file in each.files.items()}
    if has_errors(found for found in diagnostics if found.code not in VERDICTS):
        files = {}
    else:
        diagnostics += lint(catalog, records.values()) if only is None else ()
        files[INDEX_FILE] = [write_index(catalog, records)]
    diagnostics = in_order(found for found in diagnostics if not sources.is_follow_on(found))
    return Assembly(catalog, fragments, selections, profiles, records, files, diagnostics)
