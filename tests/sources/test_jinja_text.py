"""A compiled template gives the text that Jinja2 does, in every context."""

import re
from itertools import product

import jinja2
import pytest

from jinja_support import Compiled
from promptweld import VariableError

AXES = {
    "mode": {"one_of": ["plan", "edit", "ask"], "optional": False},
    "size": {"one_of": ["0", "2", "10"], "optional": True},
    "fast": {"one_of": ["true", "false"], "optional": False},
    "tools": {"any_of": ["grep", "glob", "read"]},
}
TYPED = {"0": 0, "2": 2, "10": 10, "true": True, "false": False}
CONSTANTS = {
    "shell": "run_shell",
    "labels": {"plan": "Plan", "edit": "Edit"},
    "people": [{"name": "b", "age": 3}, {"name": "a", "age": 1}],
}
FILES = {
    "item.j2": "[{{ item }}]\n",
    "sets.j2": "{% set y = 'inner' %}{{ y }}",
    "index.j2": "{{ loop.index }}",
    "y.j2": "{{ y | default('none') }}",
    "lines.j2": "\none {{ x }}\n{% if fast %}two{% endif %}\n\n",
    "plan.j2": "P",
    "edit.j2": "E",
}
DATA = [
    {"x": "<a>\nb ", "y": "Y", "xs": ["p", "q"], "m": {"k": 1, "j": 2}, "pairs": [(1, (2, 3))]},
    {"x": "", "y": "a", "xs": [], "m": {}, "pairs": []},
    {"x": "a", "y": 7, "xs": [0, "", True], "m": {"a": "b"}, "pairs": [["a", "bc"]]},
]

SOURCES = [
    "{% for i in (xs if x) %}{{ i }}{% else %}none{% endfor %}",
    # Assignments
    *(
        f"{{% set s = {start} %}}{{% if x %}}{{% set s = s ~ '<' %}}{{% endif %}}"
        "{% if fast %}{% set s = s ~ y %}{% elif m %}{% set s = s ~ ' ' %}{% endif %}" + use
        for start in ("y", "xs | length", "m.a | default(0)")
        for use in (
            "[{{ s }}] {{ s | upper }} {{ s | tojson }} {{ s | trim | e }} {{ s ~ s }}",
            "{{ s is string }} {{ s == 7 }} {{ s == 0 }} {{ s or 'none' }} {{ s ~ '' == '0' }}",
        )
    ),
    "{% set y = x ~ '!' %}{{ y }}{% set y = y ~ y %}{{ y }}",
    "{% if x %}{% set y = 1 %}{% elif xs %}{% set y = 2 %}{% endif %}{{ y }}",
    "{% if x %}{% set z = 1 %}{% endif %}{{ z | default('no') }}{{ z is defined }}",
    "{% for i in xs %}{{ y }}{% set y = i %}{{ y }}{% endfor %}{{ y }}",
    "{% for i in xs %}{{ y is defined }}{% include 'y.j2' %}{% endfor %}{% set y = 1 %}{{ y }}",
    "{% for i in xs %}{% else %}{% set y = 1 %}{{ y }}{% endfor %}{{ y }}",
    "{% set a, b = x, y %}{% set a, b = b, a %}{{ a }}{{ b }}",
    "{% set s %}{% set y = 1 %} {{ x }} {% endset %}[{{ s }}][{{ s | trim }}]{{ y }}",
    "{% set s | upper %}a{{ x }}{% endset %}{{ s }}{{ s | length }}",
    "{% set s %}\n a {{ x }} b\n{% endset %}[{{ s | trim }}]",
    "{% set s %}{{ x }}{% if fast %}!{% endif %}{% endset %}{% if s %}yes{% else %}no{% endif %}",
    "{% set s %}{% for i in xs %}{{ i }}\n{% else %}-{% endfor %}{% endset %}"
    "{% for j in xs %}{{ j }}{{ s }}{{ s | indent(2) }}{% endfor %}{{ s | trim }}",
    "{% set s %}{% include 'lines.j2' %}{% endset %}>{{ s | indent('> ', blank=true) }}<",
    "{% set s = '' %}{% if x %}{% set s = s ~ 'a' %}{% endif %}"
    "{% if fast %}{% set s = s ~ 'b' %}{% endif %}"
    "{% if xs %}{% set s = s ~ y %}{% endif %}{{ s }}",
    "{% if fast %}{% set s = 'a b' %}{% else %}{% set s = mode %}{% endif %}{{ s | title }}",
    "{% set n = y if x else none %}{% if n is not none and n != 'a' %}{{ n }}{% endif %}",
    "{% set r = {'a': x, 'b': [y, 1]} %}{{ r.a }}{{ r.b[0] }}{{ r.c is defined }}{{ r | tojson }}"
    "{% for k, v in r.items() %}{{ k }}{{ v | length }}{% endfor %}",
    "{% set y %}{% if x %}{% set y = 1 %}{% endif %}{{ y | d }}{% include 'y.j2' %}{% endset %}"
    "{{ y }}",
    # Values
    "{{ x or y }}|{{ x and y }}|{{ x or xs | length or 'z' }}|{{ 'a' if x }}|{{ not x }}",
    "{{ x | default('d', true) }}{{ m.z | d('e') | upper }}{{ ('a' if x) | default('f') }}",
    "{{ x | e }}{{ x | tojson }}{{ m | tojson(2) }}{{ (x | e ~ '<') | e }}{{ '<' | e | e }}",
    "{{ xs | join(y) }}{{ [x, y, 1] | join('-') }}{{ m.values() | join(mode) }}{{ x | count }}",
    "{{ x | indent(size or 1, true) }}{{ x | trim('<a') }}{{ 1.0 }}{{ m.z | default(1.0) }}",
    "{{ x in ['a', y] }}{{ x not in ('', 'b') }}{{ 'a' in m }}{{ 0 < xs | length <= 2 }}",
    "{{ y is string }}{{ m is mapping }}{{ xs[-1] is true }}{{ y is eq 7 }}{{ m.k is undefined }}",
    # Axes
    "{{ mode }} {{ fast }} {{ size | default('-') }} {{ size is defined }} {{ mode | upper }}",
    "{% if size %}{{ 10 // size }}{% endif %}{% if size is defined and size > 1 %}big{% endif %}",
    "{% if mode in labels %}{{ labels[mode] }}{% endif %}{{ labels.get(mode, shell) }}",
    "{{ (mode ~ '_' ~ fast).replace('_', ' ') | title }}{{ mode[:2] }}{{ mode.startswith('e') }}",
    "{% if mode == x or mode in ['ask'] %}1{% endif %}{% if x in tools %}2{% endif %}",
    "{{ tools | join(', ') }}|{{ tools | length }}|{{ tools[0] | d('-') }}|{{ tools | tojson }}",
    "{% if tools | length > 0 %}1{% endif %}{% if tools | length > 1 %}2{% endif %}"
    "{% if not tools %}3{% endif %}{% if 'grep' not in tools %}4{% endif %}",
    "{% for t in tools %}{{ loop.index }}/{{ loop.length }} {{ loop.index0 }} {{ t | title }}"
    "{{ '^' if loop.first }}{{ ', ' if not loop.last }}{% else %}none{% endfor %}",
    "{{ '%s-%s' % (mode, fast) }} {{ [mode, 'b'] | sort | join }} {{ {'k': mode} | tojson }}",
    "{{ tools | tojson(2) }}{{ tools | tojson(0) }}{{ tools | tojson('-') }}",
    "{{ tools == ['glob'] }}{{ tools == [] }}{{ tools == ['read', 'grep'] }}"
    "{{ tools | length == 2 }}{{ 3 > tools | length }}",
    # Constants
    "{{ people | sort(attribute='age') | map(attribute='name') | join('+') }}",
    "{{ people | join(', ', attribute='name') }} {{ '%s-%03d' | format(shell, 4) }}",
    "{{ '{}:{n:>4}'.format(mode, n=1) }} {{ '=' * 3 }}",
    "{% for k, v in labels | dictsort %}{{ k }}={{ v }}{{ loop.index + 1 }};{% endfor %}",
    "{% for i in range(size or 0) %}{{ i }}{% else %}-{% endfor %}",
    # Loops and includes
    "{% for i in xs %}{% for k, v in m.items() %}{{ i }}{{ k }}{{ v }}{{ loop.last }}{% endfor %}"
    "{{ loop.index }}{% endfor %}",
    "{% for i in xs %}{% set outer = loop %}{% if x %}{% set some = loop %}{% endif %}"
    "{% for k in m %}{{ outer.index }}.{{ loop.index }}{{ x and some.last }}{% endfor %}"
    "{% endfor %}",
    "{% for a, (b, c) in pairs %}{{ a }}{{ b }}{{ c }}{% endfor %}",
    "{% for i in m.z | default([]) %}{% else %}-{% endfor %}"
    "{% for i in xs or [x] %}{{ i }}{% endfor %}",
    "{% for item in xs %}{% include 'item.j2' %}{% endfor %}{% include 'sets.j2' %}{{ y }}",
    "{% for i in xs %}{{ loop.first }}{% include 'index.j2' %}{% endfor %}",
    "{% if mode != 'ask' %}{% include mode ~ '.j2' %}{% endif %}",
    "{% include mode ~ '.j2' ignore missing %}{% include [mode ~ '.j2', 'plan.j2'] %}",
    "a {%- raw %} {{ x }} {% endraw -%} b {#- c -#} d\n  {%+ if x +%}\n e{% endif %}",
]


def contexts(source):
    options = {
        "mode": AXES["mode"]["one_of"],
        "size": [*AXES["size"]["one_of"], None],
        "fast": AXES["fast"]["one_of"],
        "tools": [[], ["glob"], ["grep", "read"], ["grep", "glob", "read"]],
    }
    read = source + FILES["lines.j2"]
    chosen = [values if axis in read else values[:1] for axis, values in options.items()]
    for values in product(*chosen):
        yield {
            axis: value for axis, value in zip(options, values, strict=True) if value is not None
        }


def compiled(source, **options):
    return Compiled(source, list(DATA[0]), AXES, CONSTANTS, FILES, **options)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("blocks", [False, True])
def test_the_text_is_jinjas(source, blocks):
    options = {"trim_blocks": blocks, "lstrip_blocks": blocks}
    ours = compiled(source, **options)
    theirs = jinja2.Environment(loader=jinja2.DictLoader(FILES), **options).from_string(source)
    for context, data in product(contexts(source), DATA):
        typed = {axis: TYPED.get(str(value), value) for axis, value in context.items()}
        expected = re.sub(r"\A\s*\n", "", theirs.render(CONSTANTS | typed | data).rstrip())
        assert ours.render(data, context) == expected, (context, data)


@pytest.mark.parametrize(
    "source",
    [
        "{{ size }}",
        "{{ size | upper }}",
        "{{ size | title }}",
        "{{ 'a' ~ size }}",
        "{{ size + 1 }}",
        "{{ (size ~ x) | trim }}",
        "{{ none }}",
        "{{ [none, 1] | join }}",
        "{{ tools }}",
        "{% for c in shell %}{% endfor %}",
        "{% for c in size | list %}{% endfor %}",
        "{% if not x %}{% set z = 1 %}{% endif %}{{ z }}",
    ],
)
def test_rubbish_that_the_build_knows_of_raises_where_it_is_written(source):
    template = compiled("{% if fast %}" + source + "{% else %}fine{% endif %}")
    assert template.render(DATA[0], {"mode": "plan", "fast": "false"}) == "fine"
    with pytest.raises(VariableError):
        template.render(DATA[0], {"mode": "plan", "fast": "true"})


@pytest.mark.parametrize(
    "written", ["labels.nope", "labels.nope.deeper", "labels", "labels.items", "people | join"]
)
def test_rubbish_from_a_constant_fails_the_build(written):
    template = compiled("{% if fast %}{{ " + written + " }}{% else %}fine{% endif %}")
    assert [found.code for found in template.diagnostics] == ["unknown-placeholder"]


def test_rubbish_may_be_tested():
    source = "{% if size | upper %}a{% endif %}{% if x == none ~ '' %}b{% endif %}"
    assert compiled(source).render({"x": "None"}) == "b"


def test_a_list_variable_is_text_to_a_text_filter_and_items_to_the_rest():
    source = "{{ xs }}|{{ xs | upper }}|{{ xs | join('+') }}|{{ xs or '-' }}|{{ xs | length }}"
    template = Compiled(source, {"xs": {"list": "bullets"}})
    assert template.render({"xs": ["a  b", "c"]}) == "- a b\n- c|- A B\n- C|a b+c|- a b\n- c|2"
