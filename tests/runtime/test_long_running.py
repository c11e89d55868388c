"""A service's life: many threads and tenants, and new builds without a restart."""

import gc
import random
import shutil
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import promptweld
from promptweld import details_of
from promptweld.driver.build import build_project
from promptweld.runtime import counting as meter
from promptweld.runtime import memory
from promptweld.runtime.memory import Memory
from support import REPOSITORY, count_prompt

THREADS = 8


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    out = tmp_path_factory.mktemp("company") / "build"
    assert build_project(REPOSITORY, out).ok
    return out


@pytest.fixture
def restless_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def calls(prompts, number, tenants):
    rng = random.Random(6)
    axes = prompts.release.index["axes"]
    agents = [name for name in prompts.profiles if not name.endswith("_coding")]
    contexts = [
        {
            "mode": rng.choice(axes["mode"]["one_of"]),
            "connectors": rng.sample(axes["connectors"]["any_of"], rng.randint(0, 5)),
        }
        for _ in range(500)
    ]
    return [
        (rng.choice(agents), rng.choice(contexts), rng.choice(["en", "zh"]), f"t{n % tenants}")
        for n in range(number)
    ]


def render(prompts, profile, context, locale, tenant):
    variables = {"company": tenant}
    return prompts.render(
        profile, context=context, locale=locale, tenant=tenant, variables=variables
    )


def in_threads(function, work):
    with ThreadPoolExecutor(THREADS) as pool:
        shares = [work[n::THREADS] for n in range(THREADS)]
        done = list(pool.map(lambda share: [function(*call) for call in share], shares))
    return [done[n % THREADS][n // THREADS] for n in range(len(work))]


def limit_memory(monkeypatch, limit):
    monkeypatch.setattr(memory, "Memory", partial(Memory, limit))
    monkeypatch.setattr(meter, "_SHORT_COUNTS_BYTES", limit // 8)


def test_eight_threads_give_the_text_that_one_does(build, restless_threads):
    def text(prompts, *call):
        prompt = render(prompts, *call)
        return hash((prompt.system, prompt.user))

    shared, alone = promptweld.load(build), promptweld.load(build)
    work = calls(alone, 100_000, tenants=10_000)
    assert in_threads(partial(text, shared), work) == [text(alone, *call) for call in work]


def test_threads_agree_on_everything_while_caches_are_emptied(build, restless_threads, monkeypatch):
    def everything(prompts, *call):
        prompt = render(prompts, *call)
        return prompt.anthropic(), prompt.tokens, prompt.receipt, prompt.sections

    alone = promptweld.load(build)
    limit_memory(monkeypatch, 400_000)
    work = calls(alone, 500, tenants=100)
    expected = [everything(alone, *call) for call in work]
    assert in_threads(partial(everything, promptweld.load(build)), work) == expected


def test_memory_does_not_grow_with_tenants_or_values(project, monkeypatch):
    limit = 100_000
    limit_memory(monkeypatch, limit)
    write_release(project, "one")
    prompts = project.load(on_render=lambda prompt: (prompt.tokens, prompt.receipt))
    prompts.warm()
    prompts.render("p")
    tracemalloc.start()
    try:
        for number in range(10_000):
            prompts.render("p", tenant=f"tenant-{number}", variables={"name": f"name-{number}"})
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * limit


def write_release(project, word):
    project.settings(variables={"name": {"default": "Ann", "stable": True}})
    arms = [{"id": "a", "weight": 1}, {"id": "b", "weight": 1, "path": "./b.md"}]
    project.fragment("first", word)
    project.fragment("second", f"{word} %name%", variants=arms)
    project.write("fragments/b.md", f"%name% {word}")
    project.fragment("skill", word, description=word)
    system = {"core": ["first"], "sops": ["second", {"use": "skill", "as": "index"}]}
    project.profile("p", system=system, user=["first"])


def test_no_turn_sees_a_mix_while_builds_change(project, restless_threads):
    words = {}
    for word in ("one", "two"):
        write_release(project, word)
        words[project.build().digest] = word
    serving = promptweld.load(project.out)
    seen = set()

    def serve(tenant):
        while prompts := serving:
            prompt = prompts.render("p", tenant=tenant)
            blocks = [block["text"] for block in prompt.anthropic()["system"]]
            text = " ".join([*blocks, prompt.user, prompts.fragment("skill")])
            assert text.count(words[prompt.receipt["build"]]) == 5
            seen.add(prompt.receipt["build"])

    with ThreadPoolExecutor(2) as pool:
        turns = [pool.submit(serve, tenant) for tenant in ("acme", "globex")]
        try:
            for word in ("one", "two", "one", "two"):
                write_release(project, word)
                candidate = promptweld.load(project.out, digest=project.build().digest)
                candidate.warm()
                serving = candidate
        finally:
            serving = None
    for turn in turns:
        turn.result()
    assert seen == set(words)


def test_the_way_back_needs_no_files(project):
    write_release(project, "one")
    previous = project.load()
    write_release(project, "two")
    assert project.load().render("p").user == "two"
    shutil.rmtree(project.out)
    prompt = previous.render("p")
    assert (prompt.user, prompt.tokens) == ("one", count_prompt(prompt))


def test_a_build_that_is_no_longer_served_is_freed(project):
    write_release(project, "one")
    prompts = project.load()
    prompt = prompts.render("p", tenant="acme")
    assert prompt.tokens and prompt.receipt and prompt.anthropic()
    held = [weakref.ref(part) for part in (prompts, prompts.release, details_of(prompt).profile)]
    del prompts, prompt
    gc.collect()
    assert [reference() for reference in held] == [None] * 3


def test_memory_stays_bounded_where_a_project_declares_many_values(project, monkeypatch):
    limit = 100_000
    limit_memory(monkeypatch, limit)
    values = [f"v{number}" for number in range(2000)]
    project.settings(context={f"axis{number}": {"any_of": values} for number in range(5)})
    project.fragment("tried", "One.", variants=[{"id": "a"}, {"id": "b", "path": "b.md"}])
    project.write("fragments/b.md", "Two.")
    project.profile("p", system={"sops": ["tried"]})
    prompts = project.load()
    prompts.warm()
    prompts.render("p", tenant="first")
    tracemalloc.start()
    try:
        for number in range(2000):
            prompts.render("p", tenant=f"tenant-{number}")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * limit
