"""`diff` and `check --against` say the same whatever they recall from the last build."""

# ruff: noqa: F811
import json

import pytest

from promptweld.assemble.profile import ProfileCompiler
from promptweld.driver.compile import compile_project, release_of
from promptweld.driver.on_demand import Assembled, Revisions
from promptweld.sources.tree import SourceTree
from repository import repository  # noqa: F401
from support import REPOSITORY

COMMANDS = [("diff", "main"), ("check", "--against", "main")]
EDITS = {
    "own text": lambda r: r.fragment("role.ceo", "You lead."),
    "shared text": lambda r: r.fragment("core.safety", "Keep secrets.", version="1.1"),
    "included template": lambda r: r.fragment("part", "{{ topic }}!", file="part.j2"),
    "gained from another profile": lambda r: r.edit("profiles/ceo.yaml", "role.ceo", "role.*"),
    "settings": lambda r: r.edit("promptweld.yaml", '"default": "all"', '"reserve": 5'),
}


@pytest.fixture
def templated(repository):
    repository.settings(variables={"topic": {"default": "all"}})
    repository.fragment("part", "On {{ topic }}.", file="part.j2")
    repository.fragment("whole", "Write. {% include 'part.j2' %}", file="whole.j2")
    repository.profile("writer", system={"core": ["whole"]})
    repository.commit()
    return repository


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_the_result_does_not_depend_on_the_last_build(templated, edit):
    def results(**options):
        return [templated.cli(*c, "--format", "json", **options).stdout for c in COMMANDS]

    templated.build()
    edit(templated)
    after_the_base, after_itself = results(), results()
    unusable = templated.write("not-a-folder", "")
    assert results(env={"PROMPTWELD_CACHE_DIR": str(unusable)}) == after_the_base == after_itself
    from_files = json.loads(templated.cli("diff", "build", "--format", "json").stdout)
    assert json.loads(after_the_base[0]) | {"base": "build"} == from_files
    assert from_files["changed"]


@pytest.mark.parametrize("command", COMMANDS)
def test_only_the_profiles_that_an_edit_reaches_are_compiled(templated, command, monkeypatch):
    templated.build()
    templated.fragment("role.ceo", "You lead.", version="1.1")
    compiled, compile = [], ProfileCompiler.compile

    def noting(self, profile, *arguments):
        compiled.append(profile.name)
        return compile(self, profile, *arguments)

    monkeypatch.setattr(ProfileCompiler, "compile", noting)
    assert templated.cli(*command).exit_code == 0
    assert compiled == ["ceo", "ceo"]


def test_plans_that_are_compiled_on_demand_are_those_of_the_files():
    written = release_of(compile_project(REPOSITORY))
    Revisions(REPOSITORY, True).current(SourceTree(REPOSITORY))
    recalled = Revisions(REPOSITORY, True).current(SourceTree(REPOSITORY))
    assert not recalled.profiles
    build = Assembled(recalled, REPOSITORY)
    assert (build.digest, build.profiles) == (written.digest, written.profiles)
    for name in written.profiles:
        assert build.plan(name) == written.plan(name)
        assert build.manifest(name) == written.manifest(name)
