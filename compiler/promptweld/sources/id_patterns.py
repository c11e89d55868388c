"""The one syntax for patterns of ids, in profiles and in rules: `*` is any text, dots included."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from fnmatch import translate

from promptweld.diagnostics import Diagnostic, Place, diagnose
from promptweld.diagnostics.suggest import Speller
from promptweld.sources.settings import LoadedSettings
from promptweld.sources.unread import Unread

AXIS_PART = re.compile(r"\$([\w-]*)")  # in a profile, it stands for each value of that axis
_OTHER_WILDCARD = re.compile(r"[?[]")


def id_matcher(pattern: str) -> Callable[[str], object]:
    return re.compile(translate(_OTHER_WILDCARD.sub(r"[\g<0>]", pattern))).match


def usual_patterns(ids: Collection[str]) -> set[str]:
    """What a mistyped pattern may have been meant as."""
    return {id.rpartition(".")[0] + ".*" for id in ids if "." in id}


def other_wildcard(pattern: str, place: Place) -> Diagnostic | None:
    """No id has these signs, so such a pattern could never match."""
    if sign := _OTHER_WILDCARD.search(pattern):
        message = f'"{sign[0]}" is not a wildcard, so "{pattern}" can match nothing'
        return diagnose("invalid-value", message, place, "write * for any text, or list the ids")
    return None


def check_rule_patterns(
    settings: LoadedSettings, ids: Collection[str], unread: Unread
) -> Iterator[Diagnostic]:
    """A rule that applies to nothing would be off, unnoticed."""
    for pattern in settings.values.rules:
        place = settings.origin.key_place("rules", pattern)
        if mistake := other_wildcard(pattern, place):
            yield mistake
        elif not (unread.hides_ids or any(map(id_matcher(pattern), ids))):
            speller = Speller(usual_patterns(ids) if "*" in pattern else ids)
            hint = speller.did_you_mean(pattern, "correct the pattern, or remove the rule")
            message = f'no fragment matches "{pattern}", so this rule checks nothing'
            yield diagnose("empty-selection", message, place, hint)
