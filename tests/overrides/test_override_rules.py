"""Slots, locales and budgets of overrides, checked against what is then rendered."""

from contextlib import closing
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import promptweld
from override_support import publish, words
from promptweld import OverrideError
from promptweld.diagnostics import has_errors
from promptweld.overrides import OverrideStore
from promptweld.overrides.budgets import TenantBudgets
from promptweld.overrides.headroom import headroom_of
from promptweld.overrides.rules import Rules
from promptweld.runtime import open_release
from support import Project, count_prompt

pytest_plugins = ["override_fixtures"]


class Fixed:
    """An `OverrideSource` with no database."""

    def __init__(self, overrides):
        self.overrides = tuple(overrides)

    def active(self, tenant):
        return self.overrides


def opened(project, url):
    project.build()
    return OverrideStore(url, project.out)


def rendered(project, url, **options):
    with closing(promptweld.load(project.out, overrides=url)) as prompts:
        return prompts.render("p", tenant="acme", **options).system


def test_a_preview_places_mistakes_in_the_text_as_typed(sqlite_url, editable_build):
    store = OverrideStore(sqlite_url, editable_build)
    wrong, omitted = store.preview("acme", "welcome", "\n\n%topics%\nat %secret%").diagnostics
    assert (wrong.code, *wrong.place[1:4]) == ("forbidden-placeholder", 4, 4, 8)
    assert omitted.severity == "warning"
    assert omitted.message == '"%company%" is left out, so its data will not be sent'


def test_the_meter_agrees_with_the_build_and_with_activation(sqlite_url, editable_build):
    store = OverrideStore(sqlite_url, editable_build)
    (usage,) = store.preview("acme", "tone", "Be brief.").usage
    assert usage.tokens == store.rules.release.manifest("agent")["tokens"]["max"]
    room = 340 - store.preview("acme", "tone", words(100)).usage[0].tokens
    publish(store, "tone", words(100 + room))
    with pytest.raises(OverrideError, match=r"341 tokens .*1 over its error budget"):
        publish(store, "tone", words(101 + room))


def test_a_short_override_does_not_free_the_room_of_its_default(project, sqlite_url):
    project.settings(budget={"warn": 300, "error": 300})
    project.fragment("long", words(200), overridable=True)
    project.fragment("short", "Hi.", overridable=True)
    project.profile("p", system={"core": ["long", "short"]})
    store = opened(project, sqlite_url)
    publish(store, "long", "Short now.")
    with pytest.raises(OverrideError, match="over its error budget"):
        publish(store, "short", words(150))


def test_every_profile_is_proved_unless_it_does_not_enforce(project, sqlite_url):
    project.fragment("a", "Hi.", overridable=True)
    project.fragment("twice", "%one%\n%two%", slots={"one": [{"use": "a"}], "two": [{"use": "a"}]})
    for number in range(5):
        project.profile(f"once{number}", system={"core": ["a"]}, budget={"warn": 99, "error": 100})
    project.profile("lax", system={"core": ["a"]}, budget={"warn": 9, "error": 9, "enforce": False})
    project.profile("p", system={"core": ["twice"]}, budget={"warn": 150, "error": 150})
    store = opened(project, sqlite_url)
    with pytest.raises(OverrideError, match='profile "p"'):
        publish(store, "a", words(90))
    assert has_errors(store.preview("acme", "a", words(90)).diagnostics)
    publish(store, "a", words(50))
    assert rendered(project, sqlite_url) == f"{words(50)}\n{words(50)}"


def translated(project, source_slots, zh_slots):
    project.settings(locales=["en", "zh"])
    project.fragment("safety", "Safe.")
    project.fragment("safety", "安全。", locale="zh")
    for locale, slots in ((None, source_slots), ("zh", zh_slots)):
        keys = {"locale": locale} if locale else {"overridable": True}
        project.fragment("a", " ".join(["A", *(f"%{s}%" for s in slots)]), slots=slots, **keys)
    project.profile("p", system={"core": ["a"]}, expect={"always": ["safety"]})


def test_a_text_for_every_locale_keeps_what_must_always_be_sent(project, sqlite_url):
    safety, hint, zh_text = [{"use": "safety"}], [{"text": "Hint."}], [{"text": "提示。"}]
    source = {"first": safety, "hint": hint, "extra": hint}
    translated(project, source, {"first": zh_text, "other": safety, "hint": zh_text})
    publish(opened(project, sqlite_url), "a", "Mine %first% %hint% %extra%")
    assert rendered(project, sqlite_url) == "Mine Safe. Hint. Hint."
    assert rendered(project, sqlite_url, locale="zh") == "Mine 安全。 提示。 Hint."


def test_a_text_for_every_locale_is_refused_if_only_a_translation_has_the_slot(project, sqlite_url):
    translated(project, {}, {"guard": [{"use": "safety"}]})
    project.fragment("b", "B %guard%", slots={"guard": [{"use": "safety"}]})
    project.fragment("b", "乙", locale="zh")
    project.profile("p", system={"core": ["a", "b"]}, expect={"always": ["safety"]})
    store = opened(project, sqlite_url)
    with pytest.raises(OverrideError, match="save a version for each locale"):
        publish(store, "a", "Mine.")
    publish(store, "a", "Mine.", locale="en")
    publish(store, "a", "我的 %guard%", locale="zh")
    assert rendered(project, sqlite_url, locale="zh") == "我的 安全。\n\n乙"


def test_placeholders_alone_may_vanish_unless_the_fragment_must_stand(project, sqlite_url):
    project.settings(variables={"name": {"reserve": 5}})
    for id in ("kept", "free"):
        project.fragment(id, f"{id} %name%", overridable=True)
    project.profile("p", system={"core": ["kept", "free"]}, expect={"always": ["kept"]})
    store = opened(project, sqlite_url)
    with pytest.raises(OverrideError, match="must always be sent"):
        publish(store, "kept", "%name%")
    publish(store, "free", "%name%")
    assert rendered(project, sqlite_url, variables={"name": "x"}) == "kept x\n\nx"
    assert rendered(project, sqlite_url, variables={"name": ""}) == "kept "


def test_an_override_wins_over_a_variant_and_serves_an_indexed_body(project, sqlite_url):
    project.settings(placeholders="{{name}}", variables={"name": {}})
    arms = [{"id": "own", "weight": 1}, {"id": "other", "weight": 1, "path": "./other.md"}]
    project.fragment("a", "Own {{ name }}.", overridable=True, variants=arms)
    project.write("fragments/other.md", "Other {{name}}.")
    project.fragment("skill", "Steps.", overridable=True, description="How.")
    project.profile("p", system={"core": ["a", {"use": "skill", "as": "index"}]})
    store = opened(project, sqlite_url)
    assert store.descriptors()[0].default_body == "Own {{ name }}."
    publish(store, "a", "Mine {{name}}, 5%name%.")
    publish(store, "skill", words(20_000))
    system = rendered(project, sqlite_url, variables={"name": "x"}, variants={"a": "other"})
    assert system == "Mine x, 5%name%.\n\n- skill: How."
    with closing(promptweld.load(project.out, overrides=sqlite_url)) as prompts:
        assert prompts.fragment("skill", tenant="acme") == words(20_000)


@pytest.fixture(scope="module")
def tangled(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tangled"))
    project.settings(locales=["en", "zh"], context={"on": {"any_of": ["x", "y"]}})
    slots = {
        "inner": [{"when": {"on": "x"}, "use": "b"}],
        "end": [{"when": {"on": "y"}, "text": "/e"}],
    }
    project.fragment("a", "A %inner%.\n%end%", overridable=True, slots=slots)
    project.fragment("b", "B", overridable=True)
    project.fragment("b", "乙", locale="zh")
    project.fragment("c", "/c")
    project.profile("p", system={"core": ["a", {"use": "b", "when": {"on": "y"}}, "c"]})
    project.build()
    return project.out


def texts(*placeholders):
    pieces = ["word", " ", "\n", "\n\n", "/", ".", "中", "12", "'s", *placeholders]
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=14).map("".join).filter(str.strip)


@settings(max_examples=120)
@given(texts("%inner%", "%end%"), texts(), texts())
def test_no_render_passes_the_proof_and_the_quick_bound_is_never_below_it(tangled, a, b, b_zh):
    rules = Rules(open_release(tangled))
    overrides = []
    for key, body, locale in (("a", a, None), ("b", b, None), ("b", b_zh, "zh")):
        found = rules.assess(key, body, locale, overrides, metered=True)
        assert not has_errors(found.diagnostics)
        overrides.append(found.override)
    proven = found.usage[0].tokens
    counts = []
    for kept in product([True, False], repeat=3):
        source = Fixed(override for override, keep in zip(overrides, kept, strict=True) if keep)
        prompts = promptweld.load(tangled, overrides=source)
        for on, locale in product([[], ["x"], ["y"], ["x", "y"]], ["en", "zh"]):
            prompt = prompts.render("p", tenant="t", context={"on": on}, locale=locale)
            assert prompt.tokens == count_prompt(prompt)
            counts.append(prompt.tokens)
    assert max(counts) <= proven

    budgets = TenantBudgets(
        rules.release, rules.space, [(o, rules._parse(o)[0]) for o in overrides], rules._costs
    )
    headroom = headroom_of(rules.release, "p")
    assert not budgets.may_exceed(headroom)
    one_short = proven - 1 - rules.release.manifest("p")["tokens"]["max"]
    assert budgets.may_exceed(headroom._replace(tokens=one_short))


@pytest.fixture(scope="module")
def slotless(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("slotless"))
    project.settings(variables={"v": {"reserve": 30, "stable": True}})
    project.fragment("a", "A %v%", overridable=True)
    project.fragment("c", "/c")
    project.profile("p", system={"core": ["a", "c"]})
    project.build()
    return Rules(open_release(project.out))


@settings(max_examples=120)
@given(texts("%v%", "\U00013000" * 40))  # a token for each byte
def test_the_bound_by_bytes_is_never_below_the_proof(slotless, body):
    found = slotless.assess("a", body, None, (), metered=True)
    release, template = slotless.release, slotless._parse(found.override)[0]
    budgets = TenantBudgets(release, slotless.space, [(found.override, template)], slotless._costs)
    one_short = found.usage[0].tokens - 1 - release.manifest("p")["tokens"]["max"]
    assert budgets.may_exceed(headroom_of(release, "p")._replace(tokens=one_short))


def test_a_roomier_profile_is_proved_if_it_holds_more_overrides(project, sqlite_url):
    project.fragment("a", "A", overridable=True)
    project.fragment("b", "B", overridable=True)
    project.profile("tight", system={"core": ["a"]}, budget={"warn": 300, "error": 300})
    project.profile("roomy", system={"core": ["a", "b"]}, budget={"warn": 400, "error": 400})
    store = opened(project, sqlite_url)
    publish(store, "a", words(200), tenant="other")
    publish(store, "b", words(250))
    with pytest.raises(OverrideError, match='profile "roomy"'):
        publish(store, "a", words(200))


@pytest.mark.parametrize("reserve", [{"reserve": 5}, {}], ids=["own reserve", "shared reserve"])
@pytest.mark.parametrize("slot", ["", " %hint%"], ids=["plain", "with a slot"])
def test_repeating_a_long_default_cannot_pass_the_budget(project, tmp_path, reserve, slot):
    """The default is longer than its reserve, so each occurrence costs what the default does."""
    project.settings(variables={"policy": {"default": "word " * 200, **reserve}})
    slots = {"hint": ["Be brief."]} if slot else {}
    project.fragment("rules", f"Follow %policy%{slot}", overridable=True, slots=slots)
    project.profile("p", system={"sops": ["rules"]}, budget={"reserve": 10, "error": 900})
    project.build()
    with OverrideStore(f"sqlite:///{tmp_path}/prompts.db", project.out) as store:
        store.create_version("acme", "rules", "%policy% " * 2, author="ann")
        with pytest.raises(OverrideError, match="over its error budget"):
            store.create_version("acme", "rules", "%policy% " * 10, author="ann")
