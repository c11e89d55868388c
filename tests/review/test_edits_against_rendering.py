"""After a random edit, each verdict of the reviews equals what rendering every call shows."""

import copy
import json
import os
import random
import re
from itertools import accumulate, product

import jinja2
import pytest

import promptweld
from generated_templates import Case, draw_call, draw_case
from promptweld import details_of
from promptweld.format import GIVEN
from promptweld.format.walk import values_read
from promptweld.review.prefixes import PrefixSharing, prefix_after
from reference import subsets

EXAMPLES = int(os.environ.get("PROMPTWELD_REVIEW_EXAMPLES", 30))
LAYERS = ["core", "role", "sops"]
TEXTS = ["One.", "Two.", "One.\n\nTwo.", "Hi %who%.", "Hi Ann.", "%who%", "Use %shell%.", "Use sh."]
TEXTS += ["%s%", "A %s% z.", "One.\n%s%\n\nTwo."]
TEMPLATES = [
    "{% if mode == 'a' %}One.{% endif %}",
    "{% if mode != 'a' %}{% else %}One.\n{% endif %}",
    "{% if mode == 'b' %}\nOne.\n{% endif %}\n  {% if 'x' in kit %}Two.{% endif %}",
    "Hi {{ who }}.",
    "Hi {{ who | default('Ann') }}.",
    "Use {{ shell }}.",
    "{% if flag %}One.{% else %}Two.{% endif %}",
    "{% if not flag %}Two.{% else %}One.{% endif %}",
    "{# A note. #}One.",
]
CONDITIONS = [{}, {}, {"when": {"mode": "a"}}, {"unless": {"mode": "b"}}, {"when": {"mode": "b"}}]
CONDITIONS += [{"when": {"kit": "x"}}, {"unless": {"kit": ["x", "y"]}}, {"when": {"given": "who"}}]
IDS = ["f0", "f1", "f2", "f3"]
TENANTS = [f"t{number}" for number in range(12)]


def draw_fragment(rng):
    if rng.random() < 0.3:
        return {"template": rng.choice(TEMPLATES)}
    fills = [rng.choice(CONDITIONS) | {"text": rng.choice(TEXTS[:5])} for _ in range(2)]
    return {"text": rng.choice(TEXTS), "fills": fills[: rng.randint(1, 2)]}


def draw_entry(rng):
    index = {"as": "index"} if rng.random() < 0.15 else {}
    return {"use": rng.choice([*IDS, "ab"])} | index | rng.choice(CONDITIONS)


def draw_spec(rng):
    return {
        "mode": rng.choice("ab"),
        "who": rng.choice([None, "Ann", "Ann", "Bob"]),
        "shell": "sh",
        "trim_blocks": False,
        "locales": ["en", "zh"],
        "weights": [1, 1],
        "after": rng.choice([["core"], ["core", "role"], ["role"]]),
        "fragments": {id: draw_fragment(rng) for id in IDS},
        "tool": {"name": "grep", "enum": [0, 1], "when": rng.choice(CONDITIONS)},
        "system": {name: [draw_entry(rng) for _ in range(rng.randint(1, 2))] for name in LAYERS},
    }


def edit(rng, spec):
    entries = spec["system"][rng.choice(LAYERS)]
    fragment = spec["fragments"][rng.choice(IDS)]
    at = rng.randrange(len(entries))
    match rng.randrange(15):
        case 0 | 1:
            spec["fragments"][rng.choice(IDS)] = draw_fragment(rng)
        case 2:
            entries[at] = {"use": entries[at]["use"]} | rng.choice(CONDITIONS)
        case 3:
            entries[at] = entries[at] | {"use": rng.choice(IDS)}
        case 4:
            spec["system"][rng.choice(LAYERS)].insert(rng.randint(0, 1), entries.pop(at))
        case 5:
            spec["mode"] = "b" if spec["mode"] == "a" else "a"
        case 6:
            spec["who"] = rng.choice([None, "Ann", "Bob", ""])
        case 7:
            spec["shell"] = "zsh"
        case 8:
            spec["trim_blocks"] = True
        case 9:
            spec["weights"] = rng.choice([[2, 2], [1, 9], [0, 1]])
        case 10:
            spec["after"] = rng.choice([["core"], ["core", "role"], ["role"]])
        case 11:
            changes = [{"name": "find"}, {"enum": [False, True]}, {"when": rng.choice(CONDITIONS)}]
            spec["tool"] |= rng.choice(changes)
        case 12 if "fills" in fragment:
            fragment["fills"][0] = {"text": fragment["fills"][0]["text"]} | rng.choice(CONDITIONS)
        case 13 if "%s%" not in fragment.get("text", "%s%"):
            fragment["placeholders"] = "none"
        case _:
            entries.append(draw_entry(rng))


def write(project, spec, **more_profiles):
    for file in project.root.glob("fragments/*"):
        file.unlink()
    project.settings(
        locales=spec["locales"],
        layers=LAYERS,
        cache={"after": spec["after"], "min_tokens": 1},
        constants={"shell": spec["shell"]},
        jinja={"trim_blocks": spec["trim_blocks"]},
        context={
            "mode": {"one_of": ["a", "b"], "default": spec["mode"]},
            "kit": {"any_of": ["x", "y"]},
        },
        variables={"who": {} if spec["who"] is None else {"default": spec["who"]}, "flag": {}},
    )
    for id, fragment in spec["fragments"].items():
        if "template" in fragment:
            project.fragment(id, fragment["template"], file=f"{id}.j2", description="A line.")
            continue
        keys = {"slots": {"s": fragment["fills"]}} if "%s%" in fragment["text"] else {}
        keys |= {key: fragment[key] for key in fragment.keys() & {"placeholders"}}
        project.fragment(id, fragment["text"], description="A line.", **keys)
    arms = [{"id": "p"}, {"id": "q", "path": "q.md"}]
    arms = [arm | {"weight": weight} for arm, weight in zip(arms, spec["weights"], strict=True)]
    project.fragment("ab", "One.", variants=arms, description="A line.")
    project.fragment("ab", "一。", locale="zh", description="一行。")
    project.write("fragments/q.md", "Two.")
    schema = {"type": "object", "properties": {"n": {"enum": spec["tool"]["enum"]}}}
    project.fragment("tool", "Finds.", tool={"name": spec["tool"]["name"], "parameters": schema})
    project.fragment("ask", "Go.")
    for name, each in {"p": spec, **more_profiles}.items():
        tools = [{"use": "tool"} | each["tool"]["when"]]
        project.profile(name, system=each["system"], tools=tools, user=["ask"])
    for name in IDS:  # so that a build holds every fragment, alone
        project.profile(name, user=[name])


def calls(with_tenants=True):
    arms = [{}, {"variants": {"ab": "p"}}, {"variants": {"ab": "q"}}]
    arms += [{"tenant": tenant} for tenant in TENANTS] if with_tenants else []
    whos, flags = [{}, {"who": ""}, {"who": "Zed"}], [{}, {"flag": True}]
    for mode, kit, who, flag, locale, arm in product(
        [None, "a", "b"], subsets("xy"), whos, flags, ["en", "zh"], arms
    ):
        context = {"mode": mode, "kit": kit}
        yield {"context": context, "variables": who | flag, "locale": locale, **arm}


def rendered(prompts, profile, call):
    try:
        return prompts.render(profile, **call)
    except promptweld.VariableError:
        return None


def request(prompt):
    return json.dumps([prompt.tools, prompt.system, prompt.user])


def cached(prompt):
    ends = zip(accumulate(text for text, _ in prompt.blocks), prompt.blocks, strict=True)
    return {json.dumps([prompt.tools, text]) for text, (_, is_marked) in ends if is_marked}


def builds(project, seed):
    """The old build is in build/, and the sources are the new one's."""
    rng = random.Random(seed)
    old = draw_spec(rng)
    new = copy.deepcopy(old)
    edit(rng, new)
    loaded = []
    for spec, out in ((old, "build"), (new, "new")):
        write(project, spec)
        project.build(out=project.root / out)
        loaded.append(promptweld.load(project.root / out))
    return old, new, loaded


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_changed_invalidated_breaking_and_the_gate(project, seed):
    old, new, loaded = builds(project, seed)
    pairs = [[rendered(prompts, "p", call) for prompts in loaded] for call in calls()]
    working = [(was, now) for was, now in pairs if was and now]
    found = json.loads(project.cli("diff", "build", "--format", "json").stdout)
    profile = next((p for p in found["profiles"] if p["profile"] == "p"), {})

    differs = profile.get("differs")
    assert bool(differs) == any(request(was) != request(now) for was, now in working)
    locales = {was.locale for was, now in working if not cached(was) <= cached(now)}
    assert set((profile.get("cache") or {}).get("locales", ())) == locales
    is_breaking = any("p" in each["profiles"] for each in found["breaking"])
    assert is_breaking == any(was and not now for was, now in pairs)

    if differs:
        variables = dict.fromkeys(differs["given"], "Zed") | dict.fromkeys(differs["blank"], "")
        variables |= {"flag": 0} if "not flag" in differs["tests"] else {}
        call = {key: differs[key] for key in ("context", "locale", "variants")}
        tenants = [None, *TENANTS] if "goes from" in differs["words"] else [None]
        named = [call | {"variables": variables, "tenant": tenant} for tenant in tenants]
        assert any(len({request(each.render("p", **c)) for each in loaded}) == 2 for c in named)

    def texts(prompts, id):
        found = [rendered(prompts, id, call) for call in calls(with_tenants=False)]
        return [prompt and prompt.user for prompt in found]

    excused = any(old[key] != new[key] for key in ("mode", "who", "shell"))
    edited = {id for id in IDS if not excused and texts(loaded[0], id) != texts(loaded[1], id)}
    edited |= (
        {"tool"}
        if json.dumps([old["tool"] | {"when": 0}]) != json.dumps([new["tool"] | {"when": 0}])
        else set()
    )
    result = json.loads(project.cli("check", "--against", "build", "--format", "json").stdout)
    files = [d["file"] for d in result["diagnostics"] if d["code"] == "version-not-raised"]
    assert {file.split("/")[1].split(".")[0] for file in files} == edited


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_sharing_a_prefix(project, seed):
    rng = random.Random(seed)
    spec = draw_spec(rng) | {"after": ["role"]}
    other = copy.deepcopy(spec)
    while (other["system"], other["tool"]["when"]) == (spec["system"], spec["tool"]["when"]):
        edit(rng, other)
    for each in (spec, other):
        each["system"]["sops"] = []
    write(project, spec, q=other)
    prompts = project.load()
    plans = [prompts.release.plan(name) for name in "pq"]
    found = PrefixSharing(prompts.release.index).sharing(*(prefix_after("role", p) for p in plans))

    tests_who = any(
        "who" in values_read(p["system"] + p["tools"], p["fragments"]).get(GIVEN, ()) for p in plans
    )
    outcomes = set()
    for call in calls(with_tenants=False):
        who = call["variables"].get("who")
        if who is None or (who == "" and not tests_who):
            continue
        call["variables"] = {"flag": 0} | call["variables"]
        one, another = (prompts.render(name, **call) for name in "pq")
        is_equal, has_text = request(one) == request(another), bool(one.system or one.tools)
        outcomes.add("shared" if is_equal and has_text else "empty" if is_equal else "differs")
        space, is_flagged = prompts.release.space, bool(call["variables"]["flag"])
        bits = details_of(one)._bits | space.mask(GIVEN, ["who"] * bool(who))
        assert space.holds(found.when, bits, lambda *_, flag=is_flagged: flag) == (
            is_equal and has_text
        ), call
    status = (
        "never" if "shared" not in outcomes else "sometimes" if "differs" in outcomes else "always"
    )
    assert found.status == status


@pytest.mark.parametrize("seed", range(EXAMPLES // 2))
def test_no_edit_to_a_generated_template_is_missed(project, seed):
    """Jinja2 is the oracle. Data is only sampled, so this cannot show that a change is false."""
    case, rng = draw_case(seed), random.Random(seed)
    case.write(project).build()
    name = rng.choice([name for name in case.files if name.endswith(".j2")])
    swaps = [(" and ", " or "), ("==", "!="), ("{% if ", "{% if not "), ("\n", " "), ("s0", "s1")]
    swaps += [("{{-", "{{"), ("upper", "lower"), ("loop.first", "loop.last"), (" ", "  ")]
    spots = [(m, new) for old, new in swaps for m in re.finditer(re.escape(old), case.files[name])]
    kind = rng.choice(sorted({new for _, new in spots}))
    spot = rng.choice([m for m, new in spots if new == kind])
    text = spot.string[: spot.start()] + kind + spot.string[spot.end() :]
    edited = Case(case.options, case.files | {name: text})
    if not edited.write(project).check().ok:
        edited = case
        case.write(project)

    def differs(call):
        try:
            return case.expected(call) != edited.expected(call)
        except jinja2.UndefinedError:
            return False

    found = json.loads(project.cli("diff", "build", "--format", "json").stdout)
    is_found = any(profile["differs"] for profile in found["profiles"])
    if any(differs(draw_call(rng)) for _ in range(40)):
        assert is_found
        assert "version-not-raised" in project.cli("check", "--against", "build").stderr
    assert not is_found or edited is not case
