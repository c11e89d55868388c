"""What a build's plans say about the arguments of `render`."""

import random

import pytest

from generated_templates import draw_call, draw_case
from promptweld import VariableError
from promptweld.emit.shapes import Anything, Either, Field, ListOf, MappingOf, Record, Sized, Text
from promptweld.emit.signatures import signatures_of

PRINTED, PLAIN = Text(booleans=True), Text(booleans=False)
NUMBER = Text(booleans=True, only_numbers=True)
MODE = {"mode": {"one_of": ["a", "b"], "default": "a"}}


def needed(name, shape=PRINTED):
    return Field(name, shape, required=True, nullable=False)


def record(*fields):
    return Record(fields)


def signatures(project):
    return signatures_of(project.load().release)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ x }}", needed("x")),
        ("{{ 'a' ~ x | upper }}", needed("x")),
        ("{% if x %}{{ x }}{% endif %}", Field("x", PRINTED)),
        ("{{ x or 'none' }}", Field("x", PRINTED)),
        ("{% if x %}yes{% endif %}", Field("x", Anything())),
        ("{{ x | default('none') }}", Field("x", PRINTED, nullable=False)),
        ("{% if x is not none %}{{ x }}{% endif %}", Field("x", PRINTED, required=True)),
        ("{{ x | tojson }}", Field("x", Anything(), required=True)),
        ("{% if mode == 'a' %}{{ x }}{% endif %}", Field("x", PRINTED)),
        ("{% if mode == 'a' %}{{ x }}{% else %}{{ x }}!{% endif %}", needed("x")),
        ("{{ x | length }}", needed("x", Sized())),
        ("{% if 'a' in x %}yes{% endif %}", Field("x", Sized())),
        ("{{ x | join(', ') }}", needed("x", ListOf(PRINTED, any_iterable=True))),
        (
            "{% for i in x %}{{ i }}{% endfor %}",
            needed("x", Either((ListOf(PRINTED), MappingOf(Anything())))),
        ),
        (
            "{% for k, v in x.items() %}{{ k }}{{ v.n }}{% endfor %}",
            needed("x", MappingOf(record(needed("n")))),
        ),
        (
            "{% for s in x %}{{ s.name }}{% if s.note %}{{ s.note }}{% endif %}{% endfor %}",
            needed("x", ListOf(record(needed("name"), Field("note", PRINTED)))),
        ),
        ("{% if x %}{{ x.a.b }}{% endif %}", Field("x", record(needed("a", record(needed("b")))))),
        (
            "{% if x.kind == 'file' %}{{ x.path }}{% endif %}",
            Field("x", record(Field("kind", Anything()), Field("path", PRINTED)), required=True),
        ),
        (
            "{% if 'a' in x %}{{ x.a }}{% endif %}",
            Field("x", Either((record(Field("a", PRINTED)), MappingOf(Anything())))),
        ),
        ("{{ x[0].n }}", needed("x", ListOf(record(needed("n"))))),
        (
            "{% set t %}{% for s in x %}{{ s.n }}{% endfor %}{% endset %}{{ t | trim }}",
            needed("x", ListOf(record(needed("n")))),
        ),
        ("{% if x > 1 %}{{ x }}{% endif %}", needed("x", NUMBER)),
        ("{% if x and 0.5 >= x %}low{% endif %}", Field("x", NUMBER)),
        ("{% if x > 'a' %}{{ x }}{% endif %}", needed("x")),
        ("{{ x }}{% if mode == 'a' and x > 1 %}s{% endif %}", needed("x")),
        ("{% if x is string %}{{ x }}{% endif %}", Field("x", Anything())),
    ],
)
def test_a_template_says_what_its_variable_must_be(project, template, expected):
    project.settings(context=MODE, variables={"x": {}})
    project.fragment("t", f"Text. {template}", file="t.j2")
    project.profile("p", system={"core": ["t"]})
    assert signatures(project).profiles["p"].variables == (expected,)


def test_a_variable_is_required_only_if_every_context_locale_and_message_needs_it(project):
    names = ["always", "split", "sometimes", "english", "asked", "preset", "extra", "skill"]
    variables = {name: {} for name in names} | {"preset": {"default": "x"}}
    project.settings(context=MODE, locales=["en", "de", "fr"], variables=variables)
    project.fragment("a", "%always% %preset%")
    project.fragment("b", "%split% %sometimes%")
    project.fragment("c", "%split%")
    project.fragment("d", "{{ english }}", file="d.j2")
    project.fragment("d", "{{ english or 'nichts' }}", file="d.de.j2", locale="de")
    project.fragment("e", "%extra%")
    project.fragment("f", "%skill%", description="A skill.")
    project.fragment("q", "%asked%")
    core = ["a", "d", {"use": "e", "when": {"given": "extra"}}, {"use": "f", "as": "index"}]
    core += [{"use": "b", "when": {"mode": "a"}}, {"use": "c", "when": {"mode": "b"}}]
    project.profile("p", system={"core": core}, user=["q"])
    call = signatures(project).profiles["p"]
    assert {field.name for field in call.variables if field.required} == {
        "always",
        "split",
        "asked",
    }
    assert {f.name for f in call.variables_without_user if f.required} == {"always", "split"}
    assert Field("skill", PLAIN) in call.variables
    assert call.indexed == ("f",)


def test_the_shared_call_serves_every_profile(project):
    project.settings(context={"depth": {"one_of": [1, 2]}}, variables={"user": {}})
    project.fragment("a", "{{ user.name }} {{ depth }}", file="a.j2")
    project.fragment("b", "B{% if user %}{{ user.mail }}{% endif %}", file="b.j2")
    project.profile("a", system={"core": ["a"]})
    project.profile("b", system={"core": ["b"]})
    found = signatures(project)
    assert [call.required_axes for call in found.profiles.values()] == [("depth",), ()]
    assert found.axes[0].literals == ("1", "2", 1, 2)
    assert found.shared.required_axes == ("depth",)
    assert found.shared.variables == (needed("user", record(needed("name"), needed("mail"))),)


def fits(value, shape):
    match shape:
        case Text():
            return isinstance(value, str | int)
        case Sized():
            return isinstance(value, str | list | dict)
        case ListOf(item, any_iterable):
            kinds = str | list | dict if any_iterable else list
            return isinstance(value, kinds) and all(fits(one, item) for one in value)
        case MappingOf(inner):
            return isinstance(value, dict) and all(fits(one, inner) for one in value.values())
        case Record(fields):
            return isinstance(value, dict) and not misfits(value, fields)
        case Either(options):
            return any(fits(value, option) for option in options)
    return True


def misfits(values, fields):
    def is_right(field):
        if field.name not in values:
            return not field.required
        value = values[field.name]
        return field.nullable if value is None else fits(value, field.shape)

    return [field for field in fields if not is_right(field)]


@pytest.mark.parametrize("seed", [*range(20), 118])
def test_working_calls_fit_and_what_is_required_cannot_be_left_out(project, seed):
    case, rng = draw_case(seed), random.Random(seed)
    prompts = case.write(project).load()
    fields = signatures_of(prompts.release).profiles["p"].variables
    for _ in range(10):
        context, variables = draw_call(rng)
        prompts.render("p", context=context, variables=variables)
        assert misfits(variables, fields) == [], str(case)
        for field in fields:
            others = {name: value for name, value in variables.items() if name != field.name}
            refused = [others] * field.required + [others | {field.name: None}] * (
                not field.nullable
            )
            for wrong in refused:
                with pytest.raises(VariableError):
                    prompts.render("p", context=context, variables=wrong)


def test_two_profiles_may_ask_only_for_one_variables_length(project):
    project.settings(variables={"x": {}}, cache={"after": []})
    templates = {"a": "{{ x | length }}", "b": "Has {% if x %}{{ x | length }}{% endif %}"}
    for name, template in templates.items():
        project.fragment(name, template, file=f"{name}.j2")
        project.profile(name, system={"core": [name]})
    assert signatures(project).shared.variables == (needed("x", Sized()),)
