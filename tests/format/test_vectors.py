"""Both runtimes against vectors/format-2, whose files are frozen: never write them again."""

import ast
import json
import shutil
import sys
from pathlib import Path
from typing import get_args, get_type_hints

import pytest
from typing_extensions import is_typeddict

import promptweld
from javascript import assert_same, emit, needs_node, observe, observe_javascript
from promptweld import Prompts
from promptweld.driver.verify import verify_release
from promptweld.driver.vocabulary import local_vocabulary
from promptweld.format import expressions, plan
from promptweld.format.walk import descendants, expressions_of, sections_of
from promptweld.runtime import open_release
from support import REPOSITORY, Project

VECTORS = REPOSITORY / "tests/vectors/format-2"
FROZEN = {
    name: json.loads((VECTORS / name / "cases.json").read_bytes()) for name in ("main", "scaled")
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Each build, with its vocabulary."""
    found = {}
    for name in FROZEN:
        project = Project(tmp_path_factory.mktemp(name))
        shutil.copytree(VECTORS / name / "release", project.out)
        index = project.index()
        project.write(f"build/{index['vocabulary']['path']}", local_vocabulary(index["tokenizer"]))
        found[name] = project.out
    return found


def stated(case, seen):
    """A case states either all that a caller can see, or the main parts."""
    if "wording" in case["expected"] and "receipt" in seen:
        return {key: seen[key] for key in ("system", "tokens")} | {
            "wording": seen["receipt"]["wording"]
        }
    if "cause" in seen:  # it is a pointer for people, as a suggestion is
        return seen | {"cause": seen["cause"].partition("; it is read in the included")[0]}
    return seen


@pytest.mark.parametrize("name", FROZEN)
def test_python_gives_the_frozen_results(folders, name, each_way_to_render):
    assert verify_release(folders[name], FROZEN[name]["digest"]).problems == []
    prompts = promptweld.load(folders[name], digest=FROZEN[name]["digest"])
    for case in FROZEN[name]["cases"]:
        assert_same(case["call"], case["expected"], stated(case, observe(prompts, case["call"])))


@needs_node
@pytest.mark.parametrize("name", FROZEN)
def test_the_emitted_module_gives_the_frozen_results(folders, name, tmp_path):
    release, cases = open_release(folders[name]), FROZEN[name]["cases"]
    calls = [case["call"] for case in cases]
    answers = observe_javascript(emit(release, tmp_path), calls, release.index["tokenizer"])
    for case, seen in zip(cases, answers, strict=True):
        assert_same(case["call"], case["expected"], stated(case, seen))


def defined_kinds(module, union):
    """Each `op` of a union of the format's types, with each of its options where it has some."""
    for member in eval(union.__value__, vars(module)).__args__:
        if is_typeddict(member):
            hints = get_type_hints(member)
            options = [get_args(hints[key]) for key in ("name", "test", "type") if key in hints]
            literals = [o for found in options for o in found if isinstance(o, str)] or [None]
            yield from ((op, option) for op in get_args(hints["op"]) for option in literals)


def is_of_kind(part, op, option):
    options = [None, *(part.get(key) for key in ("name", "test", "type"))]
    return part["op"] == op and option in options


def nodes_in(decoded):
    fragments = decoded["fragments"].values()
    top = [n for f in fragments for n in [*f["nodes"], *f.get("index_line", ())]]
    return [node for node in descendants(top) if not isinstance(node, str)]


def is_noticed(folders, damage):
    """Whether some case fails once `damage` has changed the decoded plans."""
    release = open_release(folders["main"])
    for profile in release.profiles:
        damage(release.plan(profile))
    prompts = Prompts(release)
    return any(
        stated(case, observe(prompts, case["call"])) != case["expected"]
        for case in FROZEN["main"]["cases"]
    )


def replace(part, **keys):
    part.clear()
    part.update(keys)


def test_plans_that_are_not_damaged_pass(folders):
    assert not is_noticed(folders, lambda decoded: None)


@pytest.mark.parametrize("kind", [*defined_kinds(plan, plan.Node)], ids=str)
def test_each_instruction_decides_some_result(folders, kind):
    def damage(decoded):
        for node in nodes_in(decoded):
            if is_of_kind(node, *kind):
                replace(node, op="text", text="?", tokens=1)

    assert is_noticed(folders, damage)


@pytest.mark.parametrize("kind", [*defined_kinds(expressions, expressions.Expression)], ids=str)
def test_each_expression_decides_some_result(folders, kind):
    def damage(decoded):
        roots = [root for node in nodes_in(decoded) for root in expressions_of(node)]
        for part in [part for root in roots for part in expressions.walk(root)]:
            if is_of_kind(part, *kind):
                replace(part, op="constant", value="?")

    assert is_noticed(folders, damage)


@pytest.mark.parametrize(
    "kind",
    ["all", "any", "not", "shows", "test", "mode", "kit", "given", ":locale", "variant:intro"],
)
def test_each_condition_decides_some_result(folders, kind):
    def inverted(when):
        if isinstance(when, bool) or kind in (when if isinstance(when, dict) else when[:1]):
            return when if isinstance(when, bool) else ["not", when]
        if isinstance(when, list) and when[0] in ("all", "any", "not"):
            return [when[0], *map(inverted, when[1:])]
        return when

    def damage(decoded):
        branches = [b for node in nodes_in(decoded) for b in node.get("branches", ())]
        for holder in [*sections_of(decoded), *branches]:
            holder["when"] = inverted(holder["when"])

    assert is_noticed(folders, damage)


def test_each_arm_and_each_way_to_choose_one_has_a_case(folders):
    prompts = promptweld.load(folders["main"])
    seen = [observe(prompts, case["call"]) for case in FROZEN["main"]["cases"]]
    chosen = [s["receipt"]["variants"].get("intro") for s in seen if "receipt" in s]
    pairs = {(choice["source"], choice["variant"]) for choice in chosen if choice}
    arms = {arm["id"]: arm["weight"] for arm in prompts.release.index["experiments"]["intro"]}
    assert arms == {"off": 0, "b": 1, "a": 3}
    assert pairs == {("default", "b"), ("hashed", "a"), ("hashed", "b"), ("forced", "off")}


# The modules that judge a call, and what they call to refuse one.
JUDGES = ["text/values.py", *(f"runtime/{name}.py" for name in ("arguments", "budget", "indexed"))]
JUDGES += [f"runtime/templates/{name}.py" for name in ("filters", "operations", "variables")]
REFUSALS = {"BudgetError", "ContextError", "VariableError", "WrongValue", "Unusable"}
REFUSALS |= {"wrong", "unknown_name", "_incomparable", "_refusal"}


def test_each_error_has_a_case(folders):
    paths = [str(Path(promptweld.__file__).parent / name) for name in JUDGES]
    unreached = {
        (path, node.lineno)
        for path in paths
        for node in ast.walk(ast.parse(Path(path).read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in REFUSALS
    }
    assert len(unreached) > 25

    def trace(frame, event, argument):
        unreached.discard((frame.f_code.co_filename, frame.f_lineno))
        return trace if frame.f_code.co_filename in paths else None

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        is_noticed(folders, lambda decoded: None)
    finally:
        sys.settrace(previous)
    assert unreached == set()
