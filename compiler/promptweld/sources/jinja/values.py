"""What the compiler knows of a value or a test. A whole template is one value: its text.

A name is replaced by its value wherever it is read, so these form a graph with shared parts. Each
knows how large it would be if written out, and refuses to pass the limits.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from jinja2 import Undefined

from promptweld import limits
from promptweld.diagnostics import Place
from promptweld.sources.jinja.axes import TypedAxis
from promptweld.sources.jinja.effort import LimitPassed

if TYPE_CHECKING:
    from promptweld.format.plan import Body

_CHARACTERS_IN_A_PART = 40


class Blank(Undefined):
    """The result of `a if b` when `b` is false: the one undefined value that may be written."""

    __slots__ = ()


@dataclass(slots=True)
class Term:
    size: int = field(init=False, default=1)
    depth: int = field(init=False, default=0)

    def _measure(self, parts: Iterable[Term | bool]) -> None:
        terms = [part for part in parts if isinstance(part, Term)]
        self.size = 1 + sum(term.size for term in terms)
        self.depth = 1 + max((term.depth for term in terms), default=0)
        if self.size > limits.TEMPLATE_PARTS:
            raise LimitPassed(f"{limits.TEMPLATE_PARTS:,} parts")
        if self.depth > limits.TEMPLATE_DEPTH:
            raise LimitPassed(f"{limits.TEMPLATE_DEPTH} levels of nesting")


@dataclass(slots=True)
class OneOf(Term):
    """A `one_of` axis has one of the values whose bits are in `mask`."""

    axis: TypedAxis
    mask: int


@dataclass(slots=True)
class Has(Term):
    """Any other axis has at least one of these values."""

    axis: str
    values: tuple[str, ...]


@dataclass(slots=True)
class Test(Term):
    """A run-time value is true."""

    value: Value

    def __post_init__(self) -> None:
        self._measure([self.value])


@dataclass(slots=True)
class Logic(Term):
    operator: Literal["all", "any", "not"]
    operands: tuple[Condition, ...]

    def __post_init__(self) -> None:
        self._measure(self.operands)


Condition: TypeAlias = bool | OneOf | Has | Test | Logic


@dataclass(slots=True)
class Value(Term):
    # How many different values it can have, at most; 0 if the build cannot list them.
    outcomes: int = field(init=False, default=0)


@dataclass(slots=True, eq=False)
class Known(Value):
    value: Any
    # What it was made from, if writing that is an error. Testing it is not.
    fault: Known | None = None
    axis: TypedAxis | None = None  # it is an item of this `any_of` axis

    def __post_init__(self) -> None:
        self.outcomes = 1
        if isinstance(self.value, str):
            self.size += len(self.value) // _CHARACTERS_IN_A_PART

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Known) or self.fault is not other.fault:
            return False
        ours, theirs = self.value, other.value  # 1, 1.0 and true differ as text
        is_simple = isinstance(ours, str | int) and type(ours) is type(theirs)
        return ours is theirs or (is_simple and ours == theirs)

    @property
    def fault_as_text(self) -> Known | None:
        is_writable = isinstance(self.value, str | int | float | Blank)
        return self.fault or (None if is_writable else self)


@dataclass(slots=True)
class Failure(Value):
    """Any use of it is an error: it is a field of an undefined value, or a reported mistake."""

    name: str = ""

    def __post_init__(self) -> None:
        self.outcomes = 1


@dataclass(slots=True)
class Operation(Value):
    """One of the plan's expressions, with its other keys in `settings`."""

    op: str
    operands: tuple[Value, ...]
    settings: Mapping[str, Any]
    place: Place = field(compare=False)

    def __post_init__(self) -> None:
        self._measure(self.operands)
        if self.op in ("sequence", "mapping"):
            self.outcomes = prod(operand.outcomes for operand in self.operands)


class Case(NamedTuple):
    when: Condition
    value: Value
    label: str | None = None


@dataclass(slots=True)
class Choice(Value):
    """The value of the first case that holds. The last always does."""

    cases: tuple[Case, ...]
    axis: TypedAxis | None = None  # it is the value of this `one_of` axis
    as_text: Value | None = field(default=None, compare=False)  # a shorter form, if it has one

    def __post_init__(self) -> None:
        self._measure(part for case in self.cases for part in (case.when, case.value))
        counts = [case.value.outcomes for case in self.cases]
        self.outcomes = sum(counts) if all(counts) else 0


@dataclass(slots=True)
class Text(Value):
    """Its pieces, each as text, one after another."""

    pieces: tuple[Value, ...]

    def __post_init__(self) -> None:
        self._measure(self.pieces)
        self.outcomes = prod(piece.outcomes for piece in self.pieces)


@dataclass(slots=True, eq=False)
class Loop:
    """A loop over a run-time value. It gets its depth only where it is written."""

    over: Value
    unpack: int | None
    place: Place
    names: tuple[str, ...] = ()  # of the item, or of each of its parts


@dataclass(slots=True)
class Repeat(Value):
    loop: Loop
    body: Value
    otherwise: Value

    def __post_init__(self) -> None:
        self._measure([self.loop.over, self.body, self.otherwise])


@dataclass(slots=True)
class Included(Value):
    """The text of another template."""

    header: Body  # with no nodes yet
    text: Value

    def __post_init__(self) -> None:
        self._measure([self.text])


@dataclass(slots=True)
class Used(Value):
    """The text of a plain fragment."""

    id: str
    place: Place


EMPTY = Known("")
TRUE = Known(True)
FALSE = Known(False)


def is_operation(value: Value, *ops: str) -> bool:
    return isinstance(value, Operation) and value.op in ops


def text_of(values: Iterable[Value]) -> Value:
    pieces: list[Value] = []
    run: list[Known] = []
    for value in values:
        for piece in pieces_of(value):
            if isinstance(piece, Known):
                run.append(piece)
            elif run:
                pieces += [*_merged(run), piece]
                run = []
            else:
                pieces.append(piece)
    if not pieces:
        return next(iter(_merged(run)), EMPTY)
    return Text((*pieces, *_merged(run)))


def pieces_of(value: Value) -> tuple[Value, ...]:
    if isinstance(value, Choice) and value.as_text:
        value = value.as_text
    return value.pieces if isinstance(value, Text) else (value,)


def _merged(run: list[Known]) -> list[Known]:
    fault = next(filter(None, (piece.fault_as_text for piece in run)), None)
    texts: list[str] = []
    length = 0
    for piece in run:
        texts.append(str(piece.value))
        length += len(texts[-1])
        if length > limits.TEMPLATE_PARTS * _CHARACTERS_IN_A_PART:
            raise LimitPassed(f"{limits.TEMPLATE_PARTS:,} parts")
    return [Known("".join(texts), fault)] if length or fault else []


def choice_of(cases: Iterable[Case]) -> Value:
    *earlier, last = [case for case in cases if case.when is not False]
    if isinstance(last.value, Choice) and earlier:
        *more, last = last.value.cases
        earlier += more
    while earlier and earlier[-1].value == last.value:
        earlier.pop()
    return Choice((*earlier, last._replace(when=True))) if earlier else last.value


def boolean_of(condition: Condition, label: str | None = None) -> Value:
    if isinstance(condition, bool):
        return TRUE if condition else FALSE
    return Choice((Case(condition, TRUE, label), Case(True, FALSE, label)))


def merge_assignments(cases: list[Case]) -> Value:
    """A name's value after an `if`.

    A start that all cases share is taken out, so that adding to a text in many `if` blocks
    does not double it each time.
    """
    rows = [pieces_of(case.value) for case in cases]
    shared = 0
    for first, *others in zip(*rows, strict=False):
        if any(other is not first for other in others):
            break
        shared += 1
    if not shared:
        return choice_of(cases)
    rests = [c._replace(value=text_of(row[shared:])) for c, row in zip(cases, rows, strict=True)]
    text = text_of([*rows[0][:shared], choice_of(rests)])
    if all(_is_text(case.value) for case in cases):
        return text
    merged = choice_of(cases)  # where nothing was added, it may be a number, a list or undefined
    return Choice(merged.cases, merged.axis, text) if isinstance(merged, Choice) else merged


def _is_text(value: Value) -> bool:
    if isinstance(value, Choice):
        return all(_is_text(case.value) for case in value.cases)
    return isinstance(value, Text) or (isinstance(value, Known) and type(value.value) is str)
