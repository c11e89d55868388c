"""Work that must grow no faster than the input. It is counted in steps, never timed."""

import random

import pytest

from promptweld.format import conditions
from promptweld.format.contexts import ContextSpace
from promptweld.overrides import OverrideStore
from promptweld.prove import solver
from promptweld.text.tokens import Tokenizer
from support import count

ROOMY = {"warn": 10**6, "error": 10**6}


def test_a_preview_of_lines_with_no_cuts_counts_each_only_a_few_times(project, monkeypatch):
    project.settings(context={"on": {"any_of": ["a"]}}, budget=ROOMY)
    slots = {"slot": [{"when": {"on": "a"}, "text": "Go."}]}
    project.fragment("f", "%slot%\nx", overridable=True, slots=slots)
    project.profile("p", system={"sops": ["f"]})
    project.build()
    counted, real = [], Tokenizer.count
    monkeypatch.setattr(Tokenizer, "count", lambda *args: counted.append(args[1]) or real(*args))
    text = "%slot%" + "\n/a" * 40_000
    store = OverrideStore(f"sqlite:///{project.root}/overrides.db", build=project.out)
    store.preview("acme", "f", text)
    store.close()
    assert len(text) <= sum(map(len, counted)) <= 10 * len(text)


@pytest.mark.parametrize("kind", ["slot", "elif"])
def test_a_long_chain_of_cases_takes_a_few_steps_for_each(project, monkeypatch, kind):
    names = [f"k{n}" for n in range(400)]
    if kind == "slot":
        project.settings(context={"on": {"one_of": names}})
        entries = [{"when": {"on": name}, "text": f"thing {name}"} for name in names]
        project.fragment("f", "Do %s%.", slots={"s": entries})
    else:
        project.settings(variables={"on": {}})
        cases = "".join(f"{{% elif on == '{name}' %}}thing {name}" for name in names)
        project.fragment("f", f"{{% if on == '' %}}none{cases}{{% endif %}}", file="f.j2")
    project.profile("p", system={"sops": ["f"]})
    steps, real = [], solver.restrict
    monkeypatch.setattr(solver, "restrict", lambda *args: steps.append(1) or real(*args))
    project.build()
    assert len(steps) < 40 * len(names)


@pytest.mark.parametrize("kind", ["slot", "includes"])
def test_twice_the_switches_take_twice_the_steps_and_stay_exact(project, monkeypatch, kind):
    steps, real = [], ContextSpace.unknown_of
    monkeypatch.setattr(ContextSpace, "unknown_of", lambda *args: steps.append(1) or real(*args))

    def steps_for(size):
        names = [f"k{n}" for n in range(size)]
        project.settings(context={"on": {"any_of": names}}, budget=ROOMY)
        random.Random(0).shuffle(names)
        texts = {name: f"Use {name}{' well' * (n % 5)}." for n, name in enumerate(names)}
        if kind == "slot":
            entries = [{"when": {"on": name}, "text": text} for name, text in texts.items()]
            project.fragment("f", "First. %s% Last.", slots={"s": entries})
            most = max(count(f"First. {text} Last.") for text in texts.values())
        else:
            for name, text in texts.items():
                project.fragment(name, text)
            tags = [f'{{% if "{n}" in on %}}{{% include "{n}" %}} {{% endif %}}' for n in names]
            project.fragment("f", "".join(tags), file="f.j2")
            most = count(" ".join(texts.values()))
        project.profile("p", system={"core": ["f"]})
        steps.clear()
        assert project.build().profiles[0]["tokens"]["max"] == most
        return len(steps)

    assert 2.3 * steps_for(150) > steps_for(300)


def test_a_value_that_many_branches_add_to_stays_small(project):
    additions = [f"{{% if x.f{n} %}}{{% set s = s ~ ' (w{n})' %}}{{% endif %}}" for n in range(25)]
    project.settings(variables={"x": {"reserve": 1}})
    project.fragment("f", "{% set s = x.name %}" + "".join(additions) + "{{ s }}", file="f.j2")
    project.profile("p", system={"sops": ["f"]})
    everything = {"name": "Ann"} | {f"f{n}": True for n in range(25)}
    prompt = project.load().render("p", variables={"x": everything})
    assert prompt.system == "Ann" + "".join(f" (w{n})" for n in range(25))
    assert project.manifest("p")["tokens"]["max"] == prompt.tokens + 3
    assert project.index()["profiles"]["p"]["size"] < 20_000


@pytest.mark.parametrize("kind", ["rivals", "nested"])
def test_branches_with_no_text_around_them_take_few_steps(project, monkeypatch, kind):
    if kind == "rivals":
        body = "".join(f"{{% if x == '{n}' %}} w {{{{ x }}}}{{% endif %}}\n" for n in range(40))
    else:
        body = "{{ x.a }}"
        for n in range(7):
            body = f"{{% if x.f{n} %}}{body}{{{{ x.b }}}}{{% else %}}{body}{{% endif %}}"
    project.settings(variables={"x": {"reserve": 5}})
    project.fragment("f", body, file="f.j2")
    project.profile("p", system={"sops": ["f"]})
    steps, real = [], conditions.combine
    monkeypatch.setattr(conditions, "combine", lambda *args: steps.append(1) or real(*args))
    assert project.build().profiles[0]["tokens"]["max"] == (10 if kind == "rivals" else 64)
    assert len(steps) < 100_000


def test_slots_and_includes_that_multiply_are_refused(project):
    project.fragment("t0", "word", file="t0.j2")
    for n in range(3):
        project.fragment(f"s{n}", "%s% " * 30, slots={"s": [{"use": f"t{n}"}]})
        project.fragment(f"t{n + 1}", f'{{% include "s{n}" %}}' * 30, file=f"t{n + 1}.j2")
    project.profile("p", system={"sops": ["t3"]})
    (found,) = project.check().diagnostics
    assert (found.code, found.place.file) == ("limit-exceeded", "fragments/t2.j2")
