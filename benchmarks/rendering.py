"""Renders one prompt of 31 sections with promptweld and with template engines, on the same text."""

import json
import random
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import jinja2
import minijinja
from banks import Prompt as BanksPrompt
from projects import prose, vocabulary
from timing import duration, in_turn, output_of, ratio, show, verdict

import promptweld
from promptweld.driver.build import build_project
from promptweld.overrides import OverrideStore

AXES = {
    "mode": {"one_of": [f"m{n}" for n in range(5)]},
    "team": {"one_of": [f"t{n}" for n in range(4)]},
    "connectors": {"any_of": [f"c{n}" for n in range(14)]},
}
VARIABLES = {"core.0": "company", "core.3": "agent", "closing": "task"}
CALLS = 4000
TENANTS = 200
_tickets = count()

Call = tuple[dict[str, Any], dict[str, str]]


def write_rivals(
    root: Path, chinese: bool, production: bool = False, as_template: bool = False
) -> None:
    """The project, and the same text as templates. `production` adds arms and an override.

    With `as_template`, the project too selects its sections in one Jinja file.
    """
    rng, words = random.Random(2), vocabulary(chinese)
    sections = [(f"core.{n}", "") for n in range(7)]
    for axis, values in AXES.items():
        test = '"{1}" in {0}' if "any_of" in values else '{0} == "{1}"'
        sections += [(f"{axis}.{v}", test.format(axis, v)) for v in next(iter(values.values()))]
    sections.append(("closing", ""))
    for folder in ("fragments", "profiles", "templates"):
        (root / folder).mkdir(parents=True)
    main = ""
    for id, test in sections:
        text = prose(rng, words, 215 if chinese else 300, "" if chinese else " ")
        text += f"\n\nThis concerns {{{{{VARIABLES[id]}}}}} alone." if id in VARIABLES else ""
        keys = {"core.3": "overridable: true\n", "core.5": "variants: [{id: a}, {id: b}]\n"}
        head = f"---\nid: {id}\nversion: 1.0\n{keys.get(id, '') if production else ''}---\n"
        (root / f"fragments/{id}.md").write_text(head + text, "utf-8")
        (root / f"templates/{id}").write_text(text, "utf-8")
        include = ("\n\n" if main else "") + f'{{% include "{id}" %}}'
        main += f"{{% if {test} %}}{include}{{% endif %}}" if test else include
    (root / "templates/main").write_text(main)
    settings = {
        "context": AXES,
        "placeholders": "{{name}}",
        "variables": {name: {"reserve": 30} for name in VARIABLES.values()},
        "budget": {"warn": 16000, "error": 32000},
    }
    system = {
        "core": ["core.*"],
        "department": ["mode.$mode", "team.$team"],
        "connectors": ["connectors.$connectors", "closing"],
    }
    (root / "promptweld.yaml").write_text(json.dumps(settings))
    if as_template:
        (root / "fragments/main.j2").write_text(f"---\nid: main\nversion: 1.0\n---\n{main}")
        system = {"core": ["main"]}
    (root / "profiles/agent.yaml").write_text(json.dumps({"system": system}))
    assert build_project(root).ok


def contexts(rng: random.Random) -> Any:
    """Contexts that never repeat."""
    connectors = AXES["connectors"]["any_of"]
    for number in rng.sample(range(20 << 14), 20 << 14):
        yield {
            "mode": f"m{(number >> 14) % 5}",
            "team": f"t{(number >> 14) // 5}",
            "connectors": [name for bit, name in enumerate(connectors) if number >> bit & 1],
        }


def calls_over(source: Callable[[int], dict[str, Any]]) -> list[Call]:
    """No two calls have the same values, so no rival can hand back a remembered result."""
    return [
        (source(n), {"company": f"Company {n}", "agent": f"agent-{n}", "task": f"Close {ticket}"})
        for n, ticket in zip(range(CALLS), _tickets, strict=False)
    ]


def trials_of(
    renderers: dict[str, Callable[[dict[str, Any], dict[str, str]], object]],
    draw: Callable[[], list[Call]],
) -> dict[str, Callable[[], float]]:
    """Each round draws its calls once, and every rival makes the same ones."""
    calls: list[Call] = []

    def trial_of(name: str) -> Callable[[], float]:
        def trial() -> float:
            if name == next(iter(renderers)):
                calls[:] = draw()
            render = renderers[name]
            start = perf_counter()
            for context, variables in calls:
                render(context, variables)
            return (perf_counter() - start) / len(calls)

        return trial

    return {name: trial_of(name) for name in renderers}


def compare_renders(root: Path, label: str, rounds: int) -> None:
    templates = {path.name: path.read_text("utf-8") for path in (root / "templates").iterdir()}
    prompts = promptweld.load(root / "build")
    mini = minijinja.Environment(templates=templates)
    jinja = jinja2.Environment(loader=jinja2.DictLoader(templates)).get_template("main")
    inlined = templates["main"]
    for name, text in templates.items():  # banks has no includes
        inlined = inlined.replace(f'{{% include "{name}" %}}', text)
    banks = BanksPrompt(inlined.replace("%}\n\n", '%}{{ "\\n\\n" }}'))
    renderers: dict[str, Any] = {
        "promptweld": lambda c, v: prompts.render("agent", context=c, variables=v).system,
        "minijinja": lambda c, v: mini.render_template("main", **c, **v),
        "Jinja2": lambda c, v: jinja.render(**c, **v),
        "banks": lambda c, v: banks.text(c | v),
    }
    unseen = contexts(random.Random(3))
    recurring = [next(unseen) for _ in range(50)]
    for context, variables in calls_over(lambda n: recurring[n % 50])[:50]:
        texts = {render(context, variables) for render in renderers.values()}
        assert len(texts) == 1, "the rivals disagree"
    sizes = [len(renderers["promptweld"](c, variables).encode()) for c in recurring]
    sections = [templates[name] for name in sorted(templates)[:18]]
    renderers['"".join'] = lambda c, v: "".join(sections)
    rows = [("contexts", *renderers, "beside minijinja", "goal", "")]
    for name, source, goal in (
        ("that recur", lambda n: recurring[n % 50], 4),
        ("new on every call", lambda n: next(unseen), 3),
    ):
        times = in_turn(trials_of(renderers, lambda source=source: calls_over(source)), rounds)
        speed = verdict(ratio(times, "minijinja", "promptweld"), goal, at_least=True)
        rows.append((name, *(duration(median(times[rival])) for rival in renderers), *speed))
    show(f"Render {median(sizes) / 1000:.0f} KB of {label}", rows)


# Each rival runs once untimed in a child, only to learn which standard modules it imports.
_COLD_START = """
import importlib, json, sys, time
root, context, variables, preloaded = json.loads(sys.argv[1])
for name in preloaded:
    importlib.import_module(name)
start = time.perf_counter()
{}
seconds = time.perf_counter() - start
standard = [name for name in sys.modules if name.split(".")[0] in sys.stdlib_module_names]
print(json.dumps([seconds, text, standard]))
"""
_FIRST_RENDERS = {
    "promptweld": "import promptweld\n"
    "prompts = promptweld.load(root + '/build')\n"
    "text = prompts.render('agent', context=context, variables=variables).system",
    "minijinja": "import minijinja\n"
    "def loader(name):\n"
    "    with open(f'{root}/templates/{name}', encoding='utf-8') as file: return file.read()\n"
    "text = minijinja.Environment(loader=loader).render_template('main', **context, **variables)",
}


def cold_starts(root: Path, rounds: int, with_library: bool) -> dict[str, list[float]]:
    """`with_library` imports the standard modules that either needs before the clock starts."""
    context, variables = calls_over(lambda n: next(contexts(random.Random(4))) if not n else {})[0]

    def start(name: str, preloaded: list[str]) -> list[Any]:
        arguments = json.dumps([str(root), context, variables, preloaded])
        script = _COLD_START.format(_FIRST_RENDERS[name])
        return json.loads(output_of(sys.executable, "-c", script, arguments))

    (_, ours, our_modules), (_, theirs, their_modules) = (start(n, []) for n in _FIRST_RENDERS)
    assert ours == theirs, "the rivals disagree"
    standard = our_modules + their_modules if with_library else []
    return in_turn({n: lambda n=n: start(n, standard)[0] for n in _FIRST_RENDERS}, rounds * 3)


def compare_cold_starts(plain: Path, template: Path, rounds: int) -> None:
    rows = [("", *_FIRST_RENDERS, "beside minijinja", "goal", "")]
    for label, root, with_library in (
        ("plain fragments", plain, True),
        ("plain fragments, standard library too", plain, False),
        ("a Jinja template", template, True),
        ("a Jinja template, standard library too", template, False),
    ):
        times = cold_starts(root, rounds, with_library)
        speed = verdict(ratio(times, "minijinja", "promptweld"), 1.5, at_least=True)
        rows.append((label, *(duration(median(seconds)) for seconds in times.values()), *speed))
    show("Import, load and render once", rows)


def compare_production(root: Path, rounds: int) -> None:
    url = f"sqlite:///{root}/overrides.db"
    store = OverrideStore(url, build=root / "build")
    tenants = [f"tenant-{n}" for n in range(TENANTS)]
    default = (root / "templates/core.3").read_text("utf-8")
    for tenant in tenants:
        version = store.create_version(tenant, "core.3", f"{default} For {tenant}.", author="a")
        store.activate(tenant, version.id, actor="b")
    plain, served = promptweld.load(root / "build"), promptweld.load(root / "build", overrides=url)
    unseen = contexts(random.Random(5))
    recurring = [next(unseen) for _ in range(50)]
    calls = calls_over(lambda n: recurring[n % 50])
    tenant_of = {variables["agent"]: tenants[n % TENANTS] for n, (_, variables) in enumerate(calls)}
    renderers: dict[str, Any] = {
        "plain": lambda c, v: plain.render("agent", context=c, variables=v).system,
        "tenant, arms, override": lambda c, v: (
            served.render("agent", context=c, variables=v, tenant=tenant_of[v["agent"]]).system
        ),
        "render and anthropic()": lambda c, v: plain.render(
            "agent", context=c, variables=v
        ).anthropic(),
    }
    assert "For tenant-1." in renderers["tenant, arms, override"](*calls[1])
    times = in_turn(trials_of(renderers, lambda: calls), rounds)
    rows = [
        ("", "time", "beside plain", "goal", ""),
        ("plain", duration(median(times["plain"])), "", "", ""),
    ]
    for name, goal in zip(list(renderers)[1:], (2, 3), strict=True):
        cost = verdict(ratio(times, name, "plain"), goal, at_least=False)
        rows.append((name, duration(median(times[name])), *cost))
    served.close()
    show(f"In production, over {TENANTS} tenants", rows)


def run(scratch: Path, rounds: int) -> None:
    for label, chinese in (("English", False), ("Chinese", True)):
        write_rivals(scratch / label, chinese)
        compare_renders(scratch / label, label, rounds)
    write_rivals(scratch / "template", chinese=False, as_template=True)
    compare_cold_starts(scratch / "English", scratch / "template", rounds)
    write_rivals(scratch / "production", chinese=False, production=True)
    compare_production(scratch / "production", rounds)
