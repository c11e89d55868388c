"""Holds a prompt against its budget, where its bytes alone do not show that it fits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from promptweld.errors import BudgetError, VariableError
from promptweld.format.scale import limits_of, scaled, scaled_part
from promptweld.runtime.counting import meter_of, printed_values
from promptweld.runtime.details import Details

if TYPE_CHECKING:
    from promptweld.format.plan import Budget

LONGEST_TOKEN = 128  # bytes, in both encodings
_LARGEST_SHOWN = 3


def check_budget(prompt: Details, bound: int) -> None:
    """`bound` is never below the tokens of the prompt's messages and tools."""
    profile, rows, values = prompt.profile, prompt.rows, prompt.values
    bound += profile.plan.get("output_schema_tokens", 0)
    budget, meter = profile.plan["budget"], meter_of(profile.release)
    locale = prompt.locale()
    limits = limits_of(budget, locale)
    if bound <= min(limits["warn"], limits["error"]):  # only another locale's limit was passed
        return
    if profile.enforce and budget["enforce"] and bound > limits["error"]:
        # Counting megabytes would take seconds, and their length alone settles it.
        length = sum(row.length for row in rows)
        length += sum(len(values[name]) for row in rows for name, _ in row.values)
        least = length // LONGEST_TOKEN
        if least > limits["error"] or prompt.total_tokens() > limits["error"]:
            printed = printed_values(rows, values, prompt.evaluation)
            if least > limits["error"]:
                raise _refusal(prompt, budget, least, printed, _least_tokens, "at least ")
            raise _refusal(prompt, budget, prompt.total_tokens(), printed, meter.count)
    if meter.throttle.is_quiet(profile.name):
        return
    try:
        tokens, qualifier = prompt.total_tokens(), ""
    except VariableError:  # a warning must not fail a render that may go through
        tokens, qualifier = bound, "up to "
    tokens = scaled(budget, locale, tokens)
    limit = budget["error"] if tokens > budget["error"] else budget["warn"]
    if tokens > limit:
        meter.throttle.warn(
            profile.name,
            "prompt.budget.warn: profile %r came to %s%d %s, over its budget of %d",
            *(profile.name, qualifier, tokens, _unit(budget), limit),
            extra={"profile": profile.name, "tokens": tokens, "limit": limit},
        )


def _least_tokens(text: str) -> int:
    return len(text) // LONGEST_TOKEN


def _unit(budget: Budget) -> str:
    return "of the model's tokens" if "scale" in budget else "tokens"


def _refusal(
    prompt: Details,
    budget: Budget,
    tokens: int,
    printed: Sequence[tuple[str, str]],
    count: Callable[[str], int],
    qualifier: str = "",
) -> BudgetError:
    sizes: Counter[str] = Counter()
    for (name, text), times in Counter(printed).items():
        sizes[name] += times * count(text)
    largest = [
        (name, scaled_part(budget, prompt.locale(), size))
        for name, size in (+sizes).most_common(_LARGEST_SHOWN)
    ]
    tokens, limit = scaled(budget, prompt.locale(), tokens), budget["error"]
    message = (
        f'profile "{prompt.profile.name}" came to {qualifier}{tokens:,} {_unit(budget)}, '
        f"over its budget of {limit:,}"
    )
    if largest:
        message += "; the largest values are " + ", ".join(
            f"{name} ({qualifier}{size:,} token{'s' * (size != 1)})" for name, size in largest
        )
    return BudgetError(message, tokens, limit, largest)
