"""Reads logged outcomes, one JSON object a line, and averages them by arm and tenant."""

from __future__ import annotations

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from promptweld.diagnostics.suggest import did_you_mean
from promptweld.errors import SetupError

LARGEST_OUTCOME = 1e100  # so that sums of squares stay finite
_EXACT_FLOATS = 2**53  # from here on, neighbouring integers share a float
_BOOLEANS = {"true": 1.0, "false": 0.0}
_SURROGATE = re.compile("[\ud800-\udfff]")
_TRAILING_COMMA = re.compile(r",[ }\]]*+$")
_SHAPE = 'write one object a line: {"receipt": {…}, "outcome": 1}'


@dataclass
class Trial:
    """One fragment's calls."""

    # By arm and tenant: the calls, and their mean outcome.
    arms: dict[str, dict[str, list[float]]] = field(default_factory=lambda: defaultdict(dict))
    versions: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by locale
    unassigned: int = 0  # calls whose arm was forced


class OutcomeLog:
    """It keeps two numbers for each tenant and fragment, however long the log is."""

    def __init__(self, outcome_key: str = "outcome", profile: str | None = None) -> None:
        self._outcome_key = outcome_key
        self._profile = profile
        self._searched: set[tuple[Any, ...]] = set()
        self._keys: dict[str, None] = {}
        self.trials: dict[str, Trial] = defaultdict(Trial)
        self.lines = 0
        self.skipped: Counter[str] = Counter()  # by the reason

    def read(self, name: str, lines: Iterable[str]) -> None:
        for number, line in enumerate(lines, 1):
            # Files that were joined end to end have a byte-order mark in the middle.
            if text := line.lstrip("\ufeff").strip():
                self.lines += 1
                try:
                    if reason := self._add_line(text, may_be_cut=number > 1 and line[-1] != "\n"):
                        self.skipped[reason] += 1
                except ValueError as error:
                    raise SetupError(f"{name}:{number}: {error}") from None

    def why_empty(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.most_common())
        hint = _SHAPE
        if self._keys:
            hint = did_you_mean(self._outcome_key, self._keys, "name its key with --outcome")
        return f"no line can be compared ({reasons or 'the log is empty'}); {hint}"

    def _add_line(self, text: str, may_be_cut: bool) -> str | None:
        """Returns the reason if the line is left out."""
        try:
            record = json.loads(text)
        except (ValueError, RecursionError) as error:
            if may_be_cut:
                return "cut short"  # the log is still being written
            raise ValueError(f"not JSON ({_cause(text, error)}); {_SHAPE}") from None
        if not isinstance(record, dict):
            raise ValueError(f"not a JSON object; {_SHAPE}")
        receipt = record.get("receipt", record)
        if _is_missing(receipt) or (receipt is record and _is_missing(record.get("variants"))):
            return "without a receipt"
        try:
            if isinstance(receipt, str):  # as a database's text column is exported
                with suppress(ValueError, RecursionError):
                    receipt = json.loads(receipt)
            return self._add(record, receipt)
        except (AttributeError, LookupError, TypeError):
            raise ValueError("the receipt is damaged; log `prompt.receipt` as it is") from None

    def _add(self, record: dict[str, Any], receipt: dict[str, Any]) -> str | None:
        if self._profile is not None and self._profile != _name(receipt.get("profile"), "profile"):
            return "from another profile"
        # A table gives every row the same keys, with null for the experiments that it was not in.
        variants = receipt["variants"] or {}
        variants = {key: arm for key, arm in variants.items() if not _is_missing(arm)}
        if not variants:
            return "in no experiment"
        tenant = _name(receipt.get("tenant"), "tenant")
        if not tenant:
            return "without a tenant"
        outcome = _number(_look_up(record, self._outcome_key))
        if outcome is None:
            self._keys = self._keys or dict.fromkeys(filter(str.isprintable, record))
            return f'without "{self._outcome_key}"'
        used = False
        for fragment, arm in variants.items():
            trial = self.trials[_name(fragment, "fragment")]
            if arm["source"] != "hashed":
                trial.unassigned += 1
                continue
            used = True
            if not (arm_id := _name(arm["variant"], "arm")):
                raise LookupError("variant")
            totals = trial.arms[arm_id].setdefault(tenant, [0, 0.0])
            totals[0] += 1
            totals[1] += (outcome - totals[1]) / totals[0]  # unlike a sum, exact if all are equal
            self._note_version(fragment, receipt)
        return None if used else "with a forced arm"

    def _note_version(self, fragment: str, receipt: dict[str, Any]) -> None:
        where = (fragment, receipt.get("build"), receipt.get("locale"))
        if where not in self._searched:
            self._searched.add(where)
            for section in receipt.get("sections") or ():
                if section["id"] == fragment:
                    version = _name(str(section["version"]), "version")
                    self.trials[fragment].versions[section["locale"]].add(version)


def _cause(text: str, error: Exception) -> str:
    if text.startswith("```"):
        return "this is a Markdown code fence"
    if text.startswith(("#", "//", "/*")):
        return "JSON has no comments"
    if text == "{" or text.startswith("["):
        return "this is an array or an indented object, which `jq -c` can turn into lines"
    if _TRAILING_COMMA.search(text):
        return "nothing follows a comma"
    return str(getattr(error, "msg", error))


def _is_missing(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def _name(value: Any, what: str) -> str:
    """An id as the receipt had it, or "" for none. Data frames turn "7" into 7, or into 7.0."""
    if _is_missing(value):
        return ""
    if isinstance(value, dict | list):
        raise TypeError(what)
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise ValueError(f"the {what} {json.dumps(value)[:60]} has half of a character")
        return value
    if isinstance(value, float) and abs(value) >= _EXACT_FLOATS:
        raise ValueError(f"the {what} {value} lost digits when it became a float; keep ids as text")
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def _look_up(record: dict[str, Any], key: str) -> Any:
    if key in record:
        return record[key]
    value: Any = record
    for step in key.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _number(value: Any) -> float | None:
    """None where the outcome is not known, which data frames write as NaN."""
    if isinstance(value, str):
        value = _BOOLEANS.get(value.strip().lower(), value.strip() or None)
    if value is None:
        return None
    with suppress(OverflowError, TypeError, ValueError):
        number = float(value)
        if math.isnan(number):
            return None
        if abs(number) <= LARGEST_OUTCOME:
            return number
    shown = json.dumps(value, ensure_ascii=False)[:60].encode(errors="backslashreplace").decode()
    raise ValueError(
        f"the outcome {shown} is not true, false or a number "
        f"up to {LARGEST_OUTCOME:g}; log null if unknown, or name another key with --outcome"
    )
