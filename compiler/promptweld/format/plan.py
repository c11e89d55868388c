"""The plan: a profile as text, values, tests and loops, with every other decision already made.

These types are the JSON of a bundle file. The proof, the reviews and every runtime read them.
Modules that a render imports name them only in annotations, so this one is never loaded there.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal, NotRequired, TypeAlias, final

from annotated_types import Ge, Len, MinLen
from typing_extensions import TypeAliasType, TypedDict

from promptweld.format.expressions import Expression, Items

Count: TypeAlias = Annotated[int, Ge(0)]
Encoding: TypeAlias = Literal["o200k_base", "cl100k_base"]
Kind: TypeAlias = Literal["body", "index"]

# A condition. Operands are evaluated from left to right, and only as far as needed.
#   true, false
#   {"mode": ["a", "b"]}      the axis has one of these values
#   ["all", …], ["any", …], ["not", …]
#   ["shows", ID]             that fragment's text is not blank
#   ["test", EXPRESSION]      the expression is true; only in templates
# Besides the declared axes there are "given" (the variables that have a value), ":locale", and
# "variant:ID" for each experiment.
When: TypeAlias = (
    bool | Annotated[dict[str, list[str]], Len(1, 1)] | Annotated[list[Any], MinLen(2)]
)


class Text(TypedDict):
    """Text between two cuts, so its count holds whatever is written around it."""

    op: Literal["text"]
    text: str
    tokens: Count


class Variable(TypedDict):
    """Writes a declared variable, as a plain fragment's placeholder does."""

    op: Literal["variable"]
    name: str


class Branch(TypedDict):
    when: When
    nodes: list[Node]
    # Names a slot's entry or a template's branch, uniquely in its body. White space has none.
    label: NotRequired[str]
    place: NotRequired[str]  # for people, where a template's branch is: "line 12"


class Choice(TypedDict):
    """Writes the first branch whose condition holds, if there is one."""

    op: Literal["if"]
    branches: list[Branch]


class Use(TypedDict):
    """Writes another fragment of the bundle, or the tenant's override of it."""

    op: Literal["use"]
    id: str


class Join(TypedDict):
    """Writes its nodes, but a gap only if one of its texts, variables or uses is on either side."""

    op: Literal["join"]
    nodes: list[Node]


class Gap(TypedDict):
    op: Literal["gap"]
    text: str


# By variable, what a node writes where the caller gives no value: each text after its filters, and
# how often. A print of just a variable has none, since it writes the declared default as it is.
Defaults: TypeAlias = dict[str, dict[str, Count]]


class Print(TypedDict):
    """Writes a template's expression."""

    op: Literal["print"]
    value: Expression
    variables: list[str]  # whose reserves pay for it; not those that a loop around it pays for
    fixed_bytes: Count  # the most that it writes besides their text, such as a loop's index
    times: NotRequired[dict[str, Count]]  # how often it writes each of `variables`, if not once
    defaults: NotRequired[Defaults]


class Loop(TypedDict):
    """Writes `nodes` for each item, or `otherwise` if there is none."""

    op: Literal["for"]
    over: Items
    nodes: list[Node]
    otherwise: list[Node]
    label: str
    place: NotRequired[str]
    names: NotRequired[list[str]]  # for people: what the template calls the item, or its parts
    variables: list[str]  # whose reserves pay, once, for all that the items print
    defaults: NotRequired[Defaults]
    default_items: NotRequired[Count]  # it is planned for so many, where `over` has no `most`


class Slot(TypedDict):
    """A slot in a body as it was written. It is never among the nodes that are rendered."""

    op: Literal["slot"]
    name: str


class FilledConstant(TypedDict):
    """A constant in a text as it was written. The nodes that are rendered hold only its text."""

    op: Literal["constant"]
    name: str
    text: str


WrittenPart: TypeAlias = str | Variable | Slot | FilledConstant


class SlotEntry(TypedDict):
    when: When
    nodes: list[Node]
    parts: NotRequired[list[WrittenPart]]  # where it has constants: before they were filled


class Body(TypedDict):
    """Writes its nodes: one text of a fragment, which receipts list."""

    op: Literal["body"]
    id: str
    version: str
    locale: str
    variant: str | None
    tokens: Count  # of the text as it was written, with a plain one's constants filled
    digest: str  # of the text as it was written, whatever its constants are
    nodes: list[Node]
    # The rest is for editors and reviews, and is not needed to render.
    own: NotRequired[bool]  # it is the body of the fragment's own file
    source: NotRequired[str]  # the text as it was written, where the nodes cannot give it back
    parts: NotRequired[list[WrittenPart]]  # where it has slots or constants: before lowering
    slots: NotRequired[dict[str, list[SlotEntry]]]


# A bare string is text whose count depends on its neighbours.
Node = TypeAliasType(
    "Node", "str | Text | Variable | Choice | Use | Join | Gap | Print | Loop | Body"
)


class Overridable(TypedDict):
    label: str
    description: str
    require: list[str]
    review: bool
    placeholders: str
    variable_descriptions: dict[str, str]


class Fragment(TypedDict):
    nodes: list[Node]  # they choose a body by locale and arm
    index_line: NotRequired[list[Node]]  # the same for its line in an index
    # A template's text loses its leading blank lines and trailing white space, and shows if any is
    # left. A plain fragment shows if `visible` holds, which it always does by default.
    template: NotRequired[bool]
    visible: NotRequired[When]
    dynamic: NotRequired[bool]  # it is a template or uses one, so values can choose its text
    reads: NotRequired[dict[str, list[str]]]  # the values, by axis, that its text depends on
    # Present if an override can change its text: the variables that the text may then hold.
    editable: NotRequired[list[str]]
    overridable: NotRequired[Overridable]


class Tool(TypedDict):
    name: str
    parameters: str  # a JSON Schema as compact text, so that its keys keep their order
    tokens: Count  # all that it costs but its description: its name, its schema and an allowance


class Section(TypedDict):
    """A fragment at its place in a message. It is included if `when` holds and its text shows.

    If `when` holds and the text does not show, its variables must still have values.
    """

    id: str
    kind: Kind
    layer: str
    block: Count  # how many cache breakpoints come before it
    when: When
    dynamic: NotRequired[bool]  # its fragment is, or one that `when` asks about
    # Only in a plan's `tools`. It is sent if `when` holds, and its text is its description, which
    # is empty where it does not show.
    tool: NotRequired[Tool]


class Example(TypedDict):
    user: list[Section]
    assistant: list[Section]


@final
class OneOf(TypedDict):
    one_of: Annotated[list[str], MinLen(1)]
    default: str | None
    optional: bool


@final
class AnyOf(TypedDict):
    any_of: Annotated[list[str], MinLen(1)]
    open: NotRequired[bool]  # a caller's values that are not declared are ignored


class VariableDeclaration(TypedDict):
    reserve: Count | None
    stable: bool
    default: str | list[str] | None
    list: Literal["numbered", "bullets"] | None
    item_chars: Count | None
    max_items: NotRequired[Count | None]


class Arm(TypedDict):
    id: str
    weight: Count


class Declarations(TypedDict):
    locales: Annotated[list[str], MinLen(1)]  # the first is the default
    axes: dict[str, OneOf | AnyOf]
    variables: dict[str, VariableDeclaration]
    experiments: dict[str, Annotated[list[Arm], MinLen(1)]]  # by fragment


class Scale(TypedDict):
    """n of the build's tokens are ceil(n * thousandths / 1000) + overhead of the model's."""

    thousandths: Annotated[int, Ge(1)]
    overhead: Count
    # The most of the build's tokens that stay within each limit; -1 if the overhead alone is over.
    warn: Annotated[int, Ge(-1)]
    error: Annotated[int, Ge(-1)]
    # From `budget.scale`, from the lock file, or from another locale or profile for want of either.
    source: Literal["written", "measured", "borrowed"]
    model: str | None  # what it was measured on


class Budget(TypedDict):
    warn: Count  # this and `error` are in the model's tokens, where there is a scale
    error: Count
    reserve: Count
    enforce: bool
    scale: NotRequired[dict[str, Scale]]  # for every locale of the build


class Cache(TypedDict):
    after: list[str]  # the layers that end a cached prefix
    ttl: Literal["5m", "1h"]


class Header(TypedDict):
    profile: str
    tokenizer: Encoding
    placeholders: str
    budget: Budget
    cache: Cache
    always: list[str]  # the ids of `expect.always`, which overrides must keep
    always_when: NotRequired[
        dict[str, When]
    ]  # those of them that are needed only under a condition
    output_schema: str | None  # JSON as text, so that its keys keep their order in any language
    output_schema_tokens: NotRequired[Count]  # what the budget holds for it; nothing in format 1
    meta: NotRequired[str]  # a JSON object as text, which also keeps its big numbers


class Plan(Header, Declarations):
    """A bundle file. It declares only the axes, variables and experiments that it uses."""

    format: Literal[2]
    tools: NotRequired[list[Section]]  # each is counted alone, as a message is
    system: list[Section]
    examples: list[Example]
    user: list[Section]
    fragments: dict[str, Fragment]
