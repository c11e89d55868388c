"""The report's cache card, in a real browser."""

# ruff: noqa: F811
import pytest

from browser_fixture import browser  # noqa: F401
from report_page import opened
from support import count

SAFE, PLAN, ACT = "Be safe.", "Plan before you do anything at all, and show the plan.", "Act."


@pytest.fixture
def company(project):
    project.settings(
        context={"mode": {"one_of": ["plan", "act"], "default": "act"}},
        cache={"after": ["role"], "min_tokens": 1},
    )
    for id, text in {"safe": SAFE, "plan": PLAN, "act": ACT}.items():
        project.fragment(id, text)
    return project


def card(browser, project):
    """By heading, each row's profiles and its words."""
    rows, heading = {}, "always"
    with opened(browser, project) as page:
        for child in page.locator("#cache .content > div > :is(h3, .row)").all():
            if names := child.locator(".chip").all_inner_texts():
                words = child.locator("> :not(div)").all_inner_texts()
                rows.setdefault(heading, {})[" ".join(names)] = "; ".join(words)
            else:
                heading = child.text_content()
    return rows


def test_the_same_text_is_one_row_however_it_is_split(browser, company):
    company.fragment("whole", f"{SAFE}\n\n{ACT}")
    company.fragment("template", "{{ 'Be' }} safe.\n\nAct.", file="template.j2")
    company.profile("a", system={"core": ["safe"], "role": ["act"]})
    company.profile("b", system={"role": ["safe", "act"]})
    company.profile("c", system={"core": ["whole"]})
    company.profile("d", system={"core": ["template"]})
    twice = [
        {"use": id, "when": {"mode": mode}} for id, mode in (("whole", "act"), ("template", "plan"))
    ]
    company.profile("e", system={"core": twice})
    company.profile("f", system={"role": ["act", "safe"]})
    rows = card(browser, company)
    assert list(rows) == ["always"]
    assert list(rows["always"]) == ["a b c d e", "f"]


def test_sharing_in_some_contexts_names_them_once(browser, company):
    for name in "abc":
        company.fragment(name, f"You are {name}.")
        company.profile(name, system={"core": ["safe", {"use": name, "when": {"mode": "plan"}}]})
    rows = card(browser, company)
    assert list(rows["always"]) == ["a", "b", "c"]
    assert rows["In some contexts"] == {"a b c": "shares when mode=act"}


def test_other_tools_make_another_prefix(browser, company):
    company.fragment("grep", "Searches.", tool={"name": "grep"})
    company.profile("a", system={"core": ["safe"]}, tools=["grep"])
    company.profile("b", system={"core": ["safe"]}, tools=["grep"])
    company.profile("c", system={"core": ["safe"]})
    rows = card(browser, company)
    assert (list(rows), list(rows["always"])) == (["always"], ["a b", "c"])


@pytest.mark.parametrize(
    ("minimum", "note"),
    [
        (1, ""),
        (8, "; can be under the cache minimum of 8"),
        (1024, "; always under the cache minimum of 1,024"),
    ],
)
def test_could_share_gives_the_range_and_says_if_it_is_too_short(browser, company, minimum, note):
    for name in "ab":
        company.fragment(name, f"You are {name}.")
        system = {"core": ["safe", {"use": "plan", "when": {"mode": "plan"}}], "role": [name]}
        company.profile(name, system=system, cache={"min_tokens": minimum})
    least, most = count(SAFE), count(f"{SAFE}\n\n{PLAN}")
    assert card(browser, company)["Could share, with a breakpoint"] == {
        "a b": f"after core · {least}\N{EN DASH}{most} tokens{note}"
    }


def test_conditions_far_apart_on_a_long_axis_are_told_apart(browser, company):
    """Python gives 1 << n and 1 << (n + 61) the same hash."""
    teams = [f"t{number}" for number in range(70)]
    company.settings(
        context={"team": {"one_of": teams}}, cache={"after": ["core"], "min_tokens": 1}
    )
    for name, team in {"a": "t1", "b": "t62"}.items():
        company.profile(name, system={"core": ["safe", {"use": "plan", "when": {"team": team}}]})
    rows = card(browser, company)
    assert list(rows["always"]) == ["a", "b"]
    assert list(rows["In some contexts"]) == ["a b"]
