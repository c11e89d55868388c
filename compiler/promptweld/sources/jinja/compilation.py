"""The state that the parts of the compiler share while they work on one template."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from promptweld import limits
from promptweld.diagnostics import Diagnostic, Place, diagnose
from promptweld.sources.jinja.conditions import Reach
from promptweld.sources.jinja.effort import Effort, LimitPassed
from promptweld.sources.jinja.names import Names
from promptweld.sources.jinja.sandbox import Sandbox
from promptweld.sources.jinja.values import (
    Case,
    Choice,
    Condition,
    Failure,
    Known,
    Operation,
    Text,
    Value,
    choice_of,
    pieces_of,
    text_of,
)

_MOST_REPORTED = 50


class Compilation:
    def __init__(self, names: Names, place: Place) -> None:
        self.names = names
        self.place = place  # of what is being compiled
        self.includers: list[Place] = []  # the `include` tags that led there
        self.effort = Effort()
        self.reach = Reach()
        self.last_refused: Value | None = None  # what `not_at_run_time` last gave
        self.undeclared: dict[str, Place] = {}
        self.diagnostics: dict[tuple[Place, str], Diagnostic] = {}

    @cached_property
    def sandbox(self) -> Sandbox:
        return Sandbox(self.effort)

    @property
    def label(self) -> str:
        return f"line {self.place.line}"

    def report(self, code: str, message: str, hint: str) -> Failure:
        """Compilation goes on with the result, which causes no further reports."""
        if len(self.diagnostics) < _MOST_REPORTED or code == "limit-exceeded":
            related = [(place, "included from here") for place in reversed(self.includers)]
            found = diagnose(code, message, self.place, hint, *related)
            self.diagnostics.setdefault((self.place, code), found)
        return Failure()

    def unsupported(self, message: str, hint: str) -> Failure:
        return self.report("unsupported-template", message, hint)

    def not_at_run_time(self, message: str, hint: str) -> Value:
        """For what the caller is to compute and pass instead.

        The result is taken as such a variable, so that what is done with it is checked too.
        """
        self.unsupported(message, hint)
        name = f"the value at {self.place}"
        self.last_refused = Operation("variable", (), {"name": name}, self.place)
        return self.last_refused

    def text(self, values: Iterable[Value]) -> Value:
        """They are joined, and the effort is accounted for."""
        text = text_of(values)
        pieces = pieces_of(text)
        self.effort.produce(sum(len(piece.value) for piece in pieces if isinstance(piece, Known)))
        return text

    def choose(self, cases: Iterable[tuple[Condition, Callable[[], Value]]]) -> Value:
        """Evaluates only the cases that can be reached."""
        label = self.label
        reached = self.reach.branches(cases)
        return choice_of([Case(when, evaluate(), label) for when, evaluate in reached])

    def for_each_case(
        self,
        operands: Sequence[Value],
        apply: Callable[[Sequence[Value]], Value],
        *,
        expand: bool = False,
    ) -> Value:
        """Turns `f(a if t else b)` into `f(a) if t else f(b)`, so that `apply` sees no choice.

        With `expand` it also looks into texts, lists and mappings that hold only such choices.
        """
        place, combinations = self.place, 0

        def split(operands: Sequence[Value]) -> Value:
            nonlocal combinations
            self.effort.step()
            for at, operand in enumerate(operands):
                if expand and isinstance(operand, Text | Operation) and operand.outcomes:
                    return split([*operands[:at], self._expanded(operand), *operands[at + 1 :]])
                if isinstance(operand, Choice):
                    reached = self.reach.branches((case.when, case) for case in operand.cases)
                    return choice_of(
                        Case(
                            when,
                            split([*operands[:at], case.value, *operands[at + 1 :]]),
                            case.label or f"line {place.line}",
                        )
                        for when, case in reached
                    )
            combinations += 1
            self.place = place
            if combinations > limits.TEMPLATE_COMBINATIONS:
                raise LimitPassed(f"{limits.TEMPLATE_COMBINATIONS:,} combinations in an expression")
            failure = next((value for value in operands if isinstance(value, Failure)), None)
            return failure or apply(operands)

        return split(operands)

    def _expanded(self, whole: Text | Operation) -> Value:
        """A choice between all its outcomes."""
        if isinstance(whole, Text):
            return self.for_each_case(whole.pieces, self.text, expand=True)

        def collect(values: Sequence[Value]) -> Value:
            known = [value for value in values if isinstance(value, Known)]
            items = [item.value for item in known]
            collection: object = tuple(items) if whole.settings.get("is_tuple") else items
            if whole.op == "mapping":
                collection = dict(zip(whole.settings["keys"], items, strict=True))
            fault = next((item.fault for item in known if item.fault), None)
            return Known(self.sandbox.collect(collection), fault)

        return self.for_each_case(whole.operands, collect, expand=True)
