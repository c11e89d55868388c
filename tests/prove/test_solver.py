from itertools import accumulate, product
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from promptweld.driver.vocabulary import local_vocabulary
from promptweld.format.conditions import ALWAYS, all_of, any_of, holds, negate
from promptweld.format.contexts import ContextSpace
from promptweld.prove import wide_masks
from promptweld.prove.solver import maximise
from promptweld.text.tokens import SPLIT_PATTERNS, VOCABULARY_BYTES
from reference import subsets
from support import plain_tiktoken

SPACE = ContextSpace(
    {
        "axes": {
            "mode": {"one_of": list("abcd"), "default": None, "optional": False},
            "team": {"one_of": list("xy"), "default": None, "optional": True},
            "tools": {"any_of": list("01234567")},
        },
        "locales": ["en"],
        "experiments": {},
        "variables": {},
    }
)
BITS = [bit for axis in SPACE.axes for bit in SPACE.bits[axis].values()]
CONTEXTS = [
    ALWAYS + mode + team + SPACE.mask("tools", tools)
    for mode, team, tools in product(
        SPACE.bits["mode"].values(), [0, *SPACE.bits["team"].values()], subsets("01234567")
    )
]
conditions = st.recursive(
    st.sets(st.sampled_from(BITS), min_size=1, max_size=8).map(sum),
    lambda inner: (
        inner.map(negate)
        | st.lists(inner, min_size=2, max_size=4).map(lambda operands: all_of(*operands))
        | st.lists(inner, min_size=2, max_size=4).map(lambda operands: any_of(*operands))
    ),
    max_leaves=8,
)


@settings(max_examples=120)
@given(st.dictionaries(conditions, st.integers(-50, 50), max_size=8))
def test_the_solver_finds_what_trying_every_context_finds(terms):
    check_against_every_context(terms)


@st.composite
def sums_with_recurring_masks(draw):
    """Growing masks, as of a slot's entries, and a condition that many terms share."""
    masks = list(accumulate(draw(st.permutations(BITS))))[:9]
    shared = any_of(draw(st.sampled_from(masks)), draw(st.just(0) | conditions))
    parts = [shared] * 4 + masks + [negate(mask) for mask in masks]
    term = st.builds(all_of, st.sampled_from(parts), conditions)
    return draw(st.dictionaries(term, st.integers(-50, 50), min_size=4, max_size=10))


@settings(max_examples=120)
@given(sums_with_recurring_masks())
def test_rewriting_wide_masks_changes_no_result(terms):
    with mock.patch.object(wide_masks, "_MANY", 2):
        check_against_every_context(terms)


def check_against_every_context(terms):
    def total(context):
        return sum(weight for when, weight in terms.items() if holds(when, context))

    best, context = maximise(terms, SPACE)
    assert best == total(context) == max(map(total, CONTEXTS))
    assert context & sum(BITS) | ALWAYS in CONTEXTS


@given(conditions)
def test_a_condition_survives_its_json_form(condition):
    decoded = SPACE.decode(SPACE.encode(condition), None)
    assert all(holds(decoded, context) == holds(condition, context) for context in CONTEXTS[::7])


@pytest.mark.parametrize("name", ["o200k_base", "cl100k_base"])
def test_the_encodings_are_tiktokens_own(name):
    assert SPLIT_PATTERNS[name] == plain_tiktoken(name)._pat_str
    assert VOCABULARY_BYTES[name] == len(local_vocabulary(name))
