"""What the proof holds for values, defaults and numbers in templates."""

import pytest

from promptweld.prove.ledger import Accountant
from support import count

LONG = " ".join(["extraordinary"] * 50)
ALLOWANCES = 60  # for the words that the values in these templates may split


def planned_and_real(project, body, declared, context=None, axes=None, **variables):
    project.settings(variables=declared, context=axes or {}, budget={"error": 10**9})
    project.fragment("t", body, file="t.j2")
    project.profile("p", system={"sops": ["t"]})
    prompt = project.load().render("p", variables=variables, context=context)
    return project.manifest("p")["tokens"]["max"], count(prompt.system)


@pytest.mark.parametrize(
    "body",
    [
        "{% set b %}{{ v }} and {{ v }}{% endset %}{{ b | trim }}",
        "{% set b %}{% for x in xs %}{{ v }} {% endfor %}{% endset %}{{ b | trim }}",
        "{{ xs | join(v) }}",
        '{{ {"a": v, "b": v} | tojson }}',
    ],
)
def test_a_value_is_held_as_often_as_one_expression_writes_it(project, body):
    declared = {"v": {"reserve": count(LONG)}, "xs": {"reserve": 5, "max_items": 5}}
    planned, real = planned_and_real(project, body, declared, v=LONG, xs=[1] * 5)
    assert real <= planned <= real + ALLOWANCES


@pytest.mark.parametrize("reserve", [5, None], ids=["own reserve", "shared reserve"])
@pytest.mark.parametrize(
    "body",
    [
        "{{ v | upper }}",
        "{{ v | indent('>>> ') | escape }}",
        "{{ v | tojson }}",
        "{{ v | join('-') }}",
        "{{ xs | join(', ') | upper }}",
        "{{ xs[0] | upper }}",
        "{{ xs | upper }}",
        "{% for x in xs %}{{ x }}: {{ x | upper }}\n{% endfor %}",
        "{% for x in xs %}{% for y in xs %}{{ x }} {% endfor %}{% endfor %}",
        "{% set b %}{% for x in xs %}{{ x }} {{ x }}{% endfor %}{% endset %}{{ b | trim }}",
    ],
)
def test_a_default_is_held_as_its_filters_and_loops_write_it(project, body, reserve):
    declared = {
        "v": {"reserve": reserve, "default": f"{LONG} <é>\n" * 20},
        "xs": {"reserve": reserve, "list": "bullets", "max_items": 3, "default": [LONG * 9] * 3},
    }
    planned, real = planned_and_real(project, body, declared)
    assert 1000 < real <= planned <= real + ALLOWANCES


def test_a_default_within_its_reserve_adds_nothing(project):
    body = "{% for x in xs %}- {{ x | upper }}\n{% endfor %}"
    declared = {"reserve": 100, "list": "bullets", "max_items": 3}
    without, _ = planned_and_real(project, body, {"xs": declared}, xs=[])
    assert planned_and_real(project, body, {"xs": declared | {"default": ["a"]}})[0] == without


def test_a_loop_with_no_limit_is_planned_for_the_items_of_its_default(project):
    body = "{% for x in xs %}{{ loop.index }}. Some words about it\n{% endfor %}"
    declared = {"xs": {"reserve": 0, "list": "bullets", "default": ["a"] * 30}}
    planned, real = planned_and_real(project, body, declared)
    assert real <= planned <= real + 2 * 30


@pytest.mark.parametrize("name", ["o200k_base", "cl100k_base"])
def test_any_three_digits_are_one_token(name):
    numbers = [f"{n:0{width}}" for width in (1, 2, 3) for n in range(10**width)]
    assert {count(number, name) for number in numbers} == {1}


def test_counts_of_an_axis_are_exact(project):
    values = [f"k{n}" for n in range(40)]
    body = "{{ on|length }}:{% for k in on %} ({{ loop.index }}/{{ loop.length }}){% endfor %}"
    planned, real = planned_and_real(project, body, {}, {"on": values}, {"on": {"any_of": values}})
    assert planned == real


@pytest.mark.parametrize(
    "body",
    [
        "You have {{ v | length }} skills.",
        '{{ "Count: " ~ v | length }}',
        "{{ (v ~ v) | length }}",
        "{% set b %}{{ v | length }} left{% endset %}{{ b | trim }}",
    ],
)
def test_a_length_does_not_hold_its_variables_reserve(project, body):
    planned, real = planned_and_real(project, body, {"v": {"reserve": 400}}, v="x" * 10**6)
    assert real <= planned <= real + 20


def test_a_value_beside_its_length_is_held_once(project):
    declared = {"v": {"reserve": count(LONG)}}
    planned, real = planned_and_real(project, "{{ v | length ~ ' ' ~ v }}", declared, v=LONG)
    assert real <= planned <= real + 20


def test_a_length_before_a_breakpoint_is_unstable(project):
    project.settings(variables={"v": {"reserve": 400}})
    project.fragment("t", "You have {{ v | length }} skills.", file="t.j2")
    project.profile("p", system={"core": ["t"]}, cache={"min_tokens": 1})
    assert "unstable-prefix" in project.codes()


def test_deeply_nested_loops_take_few_steps(project, monkeypatch):
    steps, step = [], Accountant.step
    monkeypatch.setattr(Accountant, "step", lambda *args: steps.append(1) or step(*args))
    body = "{% for x in xs %}- " * 12 + "{% if not loop.last %},{% endif %}\n{% endfor %}" * 12
    declared = {"xs": {"reserve": 0, "max_items": 2}}
    planned, real = planned_and_real(project, body, declared, xs=[1, 2])
    assert real <= planned and 0 < len(steps) < 10_000
