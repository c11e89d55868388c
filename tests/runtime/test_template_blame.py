"""Which variable an error blames."""

import pytest

from promptweld import BudgetError, VariableError
from support import count

pytestmark = pytest.mark.usefixtures("each_way_to_render")


def load(project, template):
    budget = {"warn": 50, "error": 50, "reserve": 5}
    project.settings(variables={"x": {}}, cache={"after": []}, budget=budget)
    project.fragment("main", template, file="main.j2")
    project.profile("p", system={"core": ["main"]})
    return project.load()


def test_a_value_is_counted_once_through_two_filters(project):
    text = "word " * 100
    with pytest.raises(BudgetError) as refused:
        load(project, "{{ x | trim | e }}").render("p", variables={"x": text})
    assert refused.value.largest == (("x", count(text)),)


@pytest.mark.parametrize(
    ("other", "times"), [("main", 2), ("includer", 2), ("host", 3), ("includes_host", 3)]
)
def test_a_value_is_counted_as_often_as_its_template_is_written(project, other, times):
    load(project, "Say {{ x }}")
    project.fragment("includer", '{% include "main" %}', file="includer.j2")
    project.fragment("host", "%s%\n%s%", slots={"s": [{"use": "main"}]})
    project.fragment("includes_host", '{% include "host" %}', file="includes_host.j2")
    project.profile("p", system={"core": ["main"]}, user=[other])
    text = "word " * 100
    with pytest.raises(BudgetError) as refused:
        project.load().render("p", variables={"x": text})
    assert refused.value.largest == (("x", times * count(text)),)


def test_the_variable_is_named_rather_than_the_index_that_it_is_compared_with(project):
    prompts = load(project, "{% for y in x.list %}{{ x.most > loop.index }}{% endfor %}")
    with pytest.raises(VariableError, match=r'variable "x\.most" must be comparable with int'):
        prompts.render("p", variables={"x": {"list": [1], "most": "2"}})
