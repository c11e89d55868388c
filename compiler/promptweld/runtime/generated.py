"""Turns a profile that is rendered often into one Python function, which does what `walk` does.

The function looks up plain sections in tables, and calls templates directly. It leaves out each
step that the profile does not need, since every call or test costs a twentieth of a small render.
`source` shows why nothing in a build can become code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from promptweld import runtime
from promptweld.format import GIVEN
from promptweld.format.walk import descendants
from promptweld.runtime import Profile
from promptweld.runtime.details import Details
from promptweld.runtime.dynamic import DynamicSection
from promptweld.runtime.memory import Memory
from promptweld.runtime.source import Code, Program, block, code, joined
from promptweld.runtime.tables import Table
from promptweld.text.values import byte_length

if TYPE_CHECKING:
    import promptweld.runtime.arguments
    import promptweld.runtime.budget  # noqa: F401
    from promptweld.format.plan import Kind, Node, Section
    from promptweld.runtime.rows import Row
    from promptweld.runtime.tenants import TenantView

Prompt = TypeVar("Prompt")
Step: TypeAlias = Table | DynamicSection


def generate(profile: Profile, memory: Memory, prompt_class: type[Prompt]) -> Callable[..., Prompt]:
    tools = [
        step
        for message, tool in enumerate(profile.tools, -len(profile.tools))
        for step in _steps(profile, memory, message, [tool])
    ]
    messages = [_steps(profile, memory, *message) for message in enumerate(profile.messages)]
    return _Generator(profile, tools, messages).function(prompt_class)


def _steps(profile: Profile, memory: Memory, message: int, sections: list[Section]) -> list[Step]:
    steps: list[Step] = []
    for section in sections:
        if "dynamic" in section:
            steps.append(DynamicSection(profile, memory, message, section))
        elif not (steps and isinstance(last := steps[-1], Table) and last.take(section)):
            steps.append(Table(profile, memory, message, section))
    return steps


class _Generator:
    def __init__(self, profile: Profile, tools: list[Step], messages: list[list[Step]]) -> None:
        self._profile, self._tools, self._messages = profile, tools, messages
        self._steps = [step for steps in (tools, *messages) for step in steps]
        self._with_variables = {step for step in self._steps if _may_have_variables(step)}
        dynamic = [step for step in self._steps if isinstance(step, DynamicSection)]
        # An evaluation lets sections share one run of a template, and writes what it includes.
        self._needs_evaluation = len({step.section["id"] for step in dynamic}) < len(
            dynamic
        ) or any(step.includes or not _is_called(step) for step in dynamic)
        self._program = Program(
            {
                **{builtin.__name__: builtin for builtin in (len, str, type)},
                "byte_length": byte_length,
                "declared": frozenset(profile.release.index["variables"]),
                "profile": profile,
                "runtime": runtime,
            }
        )
        self._constant = self._program.constant
        self._results: list[Code] = []  # the local of each step: a row, or a template's result

    def function(self, prompt_class: type[Prompt]) -> Callable[..., Prompt]:
        lines = self._preparation()
        for tool in self._tools:
            lines += self._row(tool, is_first=True)
        texts = [self._program.name("text") if steps else code("''") for steps in self._messages]
        for steps, text in zip(self._messages, texts, strict=True):
            lines += self._message(steps, text) if steps else []

        call = [code("values, bits, tenant, view, forced, evaluation")]
        details: Callable[..., Details] = Details
        if any(map(_is_called, self._steps)):
            call.append(code("variables"))
            details = partial(_details, self._steps)
        arguments = [code("profile"), _tuple(texts), _tuple(self._results), *call]
        check = code("runtime.budget.check_budget(prompt._detailed(), bound)")
        lines += [
            code("prompt = {}()", self._constant(prompt_class)),
            code("prompt.system = {}; prompt.user = {}", texts[0], texts[-1]),
            code("prompt.tenant = tenant"),
            code("prompt._details = {}", _tuple([self._constant(details), *arguments])),
            code("if bound > {}: {}", self._constant(self._profile.warn), check),
            code("return prompt"),
        ]
        parameters = [code("bits, variables, tenant, view, forced")]
        return self._program.load(self._program.define(parameters, lines))

    def _preparation(self) -> list[Code]:
        profile = self._profile
        refusal = code("raise runtime.arguments.unknown_variable(variables, declared)")
        check = block(code("if not declared.issuperset(variables):"), [refusal])
        if self._with_variables or profile.used & profile.space.mask(GIVEN, profile.defaults):
            lines = [
                code("values = {{**{}, **variables}}", self._constant(profile.defaults)),
                *block(code("if len(values) > {}:", self._constant(len(profile.defaults))), check),
            ]
            if profile.inspected:
                lines.append(code("bits |= profile.inspect(values)"))
        else:
            lines = [code("values = {}", self._constant({})), *check]
        if self._needs_evaluation:
            lines.append(code("evaluation = profile.templates.start(bits, view, variables)"))
        else:
            lines.append(code("evaluation = None"))
        return [*lines, code("bound = 0")]

    def _message(self, steps: Sequence[Step], text: Code) -> list[Code]:
        first = steps[0]
        if isinstance(first, DynamicSection) and len(steps) == 1 and _is_called(first):
            whole = self._template(
                first, lambda r: [code("{0} = {1}[0]; bound += {1}[1]", text, r)]
            )
            return whole if first.section["when"] is True else [code("{} = ''", text), *whole]
        if isinstance(first, Table) and not first.bits and first not in self._with_variables:
            row = first.fill(None, 0, None)  # it is the same in every render
            self._results.append(self._constant(row))
            known = map(self._constant, ["".join(row.texts), row.after, row.bound])
            lines, steps = [code("parts = [{}]; after = {}; bound += {}", *known)], steps[1:]
        else:
            lines = [code("parts = []; after = None")] if _is_called(first) else []
        for step in steps:
            if isinstance(step, DynamicSection) and _is_called(step):
                lines += self._template(step, _appended)
            else:
                lines += self._row(step, is_first=step is first)
        return [*lines, code("{} = ''.join(parts)", text)]

    def _row(self, step: Step, is_first: bool) -> list[Code]:
        """A tool's text is only bounded here; it is put together when it is asked for."""
        row, is_tool = self._new_result(), step.message < 0
        after = code("None") if is_first else code("after")
        if isinstance(step, Table):
            rows = self._constant(step.rows[None] if is_first else step.rows)
            rows = rows if is_first else code("{}[after]", rows)
            bits, fill = self._constant(step.bits), self._constant(step.fill)
            found = code("{}.get(bits & {}) or {}({}, bits, view)", rows, bits, fill, after)
        else:
            found = code("{}({}, evaluation)", self._constant(step.row), after)
        lines = [code("{} = {}", row, found), code("bound += {}.bound", row)]
        if not is_tool:
            add = code("parts = [*{}.texts]", row) if is_first else code("parts += {}.texts", row)
            lines.append(code("{}; after = {}.after", add, row))
        if step in self._with_variables:
            each = [
                code("value = values[name]"),
                code("if type(value) is not str: value = profile.text_of(name, values)"),
                code("bound += len(value) if value.isascii() else byte_length(value)"),
                *([] if is_tool else [code("parts.append(value); parts += texts")]),
            ]
            lines += block(code("for name, texts in {}.values:", row), each)
            needed = code("for name in {}.unwritten: profile.text_of(name, values)", row)
            lines += block(code("if {}.unwritten:", row), [needed])
        return lines

    def _template(self, step: DynamicSection, write: Callable[[Code], list[Code]]) -> list[Code]:
        """`write` gives the lines that use its result: the text, its bound, and more."""
        result, templates = self._new_result(), self._profile.templates
        assert templates is not None
        id, is_always_selected = step.section["id"], step.section["when"] is True
        if self._needs_evaluation:
            call = code("evaluation.render({})", self._constant(id))
        elif is_always_selected:
            call = code("{}(bits, variables, None)", self._constant(templates.compiled(id).render))
        else:  # it is compiled only if some context selects it
            compiled = code("{}({})", self._constant(templates.compiled), self._constant(id))
            call = code("{}.render(bits, variables, None)", compiled)
        lines = [code("{} = {}", result, call), *write(result)]
        if is_always_selected:
            return lines
        selected, bits = self._constant(step.selected), self._constant(step.bits)
        return [code("{} = None", result), *block(code("if {}[bits & {}]:", selected, bits), lines)]

    def _new_result(self) -> Code:
        self._results.append(self._program.name("result"))
        return self._results[-1]


def _appended(result: Code) -> list[Code]:
    lines = [
        code("if after: parts.append('\\n\\n'); bound += 2"),
        code("parts.append({0}[0]); bound += {0}[1]; after = 'body'", result),
    ]
    return block(code("if {}[0]:", result), lines)


def _tuple(items: Iterable[Code]) -> Code:
    return code("({})", joined("", [code("{}, ", item) for item in items]))


def _is_called(step: Step) -> bool:
    """Whether it is a template that the function calls itself, and makes no row for."""
    return isinstance(step, DynamicSection) and step.is_template and not step.asks


def _may_have_variables(step: Step) -> bool:
    """Whether its rows can leave a variable open. A template fills its own."""
    if isinstance(step, DynamicSection) and step.is_template:
        return False
    fragments = step.profile.plan["fragments"]
    sections = step.sections if isinstance(step, Table) else [step.section]

    def holds_one(nodes: Iterable[Node]) -> bool:
        return any(
            node["op"] == "variable"
            or (node["op"] == "use" and holds_one(fragments[node["id"]]["nodes"]))
            for node in descendants(nodes)
            if not isinstance(node, str)
        )

    return step.bits & step.profile.tag_bits != 0 or any(
        holds_one(fragments[section["id"]]["nodes" if section["kind"] == "body" else "index_line"])
        for section in sections
    )


def _details(
    steps: Sequence[Step],
    profile: Profile,
    texts: Sequence[str],
    results: Sequence[Any],
    values: Mapping[str, str],
    bits: int,
    tenant: str | None,
    view: TenantView | None,
    forced: Mapping[str, str] | None,
    evaluation: Any,
    variables: Mapping[str, Any],
) -> Details:
    """Makes the rows of the templates that the function called, from what they gave then."""
    assert profile.templates is not None
    evaluation = evaluation or profile.templates.start(bits, view, variables)
    rows: list[Row] = []
    for step, result in zip(steps, results, strict=True):
        if isinstance(step, DynamicSection) and _is_called(step):
            if result is not None:
                evaluation.rendered[step.section["id"]] = result
            follows = rows and rows[-1].message == step.message
            after: Kind | None = rows[-1].after if follows else None
            result = step.row(after, evaluation)
        rows.append(result)
    return Details(profile, texts, rows, values, bits, tenant, view, forced, evaluation)
