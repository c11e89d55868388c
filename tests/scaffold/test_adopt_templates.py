"""`adopt` on Jinja templates."""

import json
import re
import shutil

import pytest
import yaml

from promptweld.sources.project import load_sources
from promptweld.sources.tree import SourceTree
from support import REPOSITORY

COLLECTION = REPOSITORY.parent / "shared/templates"


def adopt(project, files, *options):
    for path, text in files.items():
        project.write(f"fragments/{path}", text)
    result = project.cli("adopt", *options)
    assert result.exit_code == 0, result.output
    return result.stdout


def settings_of(project):
    return yaml.safe_load((project.root / "promptweld.yaml").read_text())


def text_of(project, path):
    return (project.root / "fragments" / path).read_text()


def test_templates_get_ids_and_their_names_are_declared(project):
    files = {
        "Main.md.j2": "{% set n = name %}{% for s in skills %}{{ s.a }}{{ n }}{% endfor %}",
        "main.zh.md.j2": "{{ name }}{{ skills | length }}",
    }
    project.settings("locales: [en, zh]\n")
    adopt(project, {path.lower(): text for path, text in files.items()})
    assert settings_of(project)["variables"] == {"name": {}, "skills": {}}
    variables = {"name": "N", "skills": [{"a": "A"}]}
    prompts = project.load()
    texts = [prompts.render("all", variables=variables, locale=x).system for x in ("en", "zh")]
    assert texts == ["AN", "N1"]
    assert text_of(project, "main.md.j2").startswith("---\nid: main\n")
    assert adopt(project, {}) == "nothing to change\n"


@pytest.mark.parametrize(
    "block", ["now: {{ now }}", "description: As of {{ now }}.", "id: {{ now }}\nversion: 1.0"]
)
def test_an_opening_block_that_holds_jinja_is_text(project, block):
    source = f"---\n{block}\n---\nGo."
    adopt(project, {"a.md": source, "b.j2": "---\ntitle: B\n---\nB"}, "--jinja")
    system = project.load().render("all", variables={"now": "noon"}).system
    assert system == source.replace("{{ now }}", "noon") + "\n\nB"


def test_markdown_is_a_template_only_with_the_option(project):
    output = adopt(
        project, {"a.md": "{% if x %}%y% {y}{% endif %}", "b.md": "Use {y}.", "c.j2": "{{ y }}"}
    )
    assert "--jinja" in output
    system = project.load().render("all", variables={"y": "Y"}).system
    assert system == "{% if x %}%y% {y}{% endif %}\n\nUse {y}.\n\nY"


def test_a_file_that_a_template_includes_is_a_template(project):
    files = {
        "a.j2": 'Hi {{ who }}. {% include "s.md" %}',
        "s.md": 'Ask {{ who }}.{# why #} {% include "deep/t.mdc" %}\n',
        "deep/t.mdc": "{% if late %}Hurry.{% endif %}",
        "other.md": "Write {{ who }}.",
    }
    adopt(project, files)
    project.profile("all", "user: [a, other]")
    prompt = project.load().render("all", variables={"who": "Kim", "late": True})
    assert prompt.user == "Hi Kim. Ask Kim. Hurry.\n\nWrite {{ who }}."
    assert adopt(project, {}) == "nothing to change\n"


def test_the_first_profile_has_a_partial_only_through_its_includer(project):
    files = {
        "main.j2": '{% for s in skills %}{% include "row.j2" %}{% endfor %}{% include "end.md" %}',
        "row.j2": "- {{ s }} ",
        "end.md": "Bye.",
        "other.md": "Other.",
    }
    adopt(project, files)
    assert settings_of(project)["variables"] == {"skills": {}}
    assert project.codes() == []
    prompt = project.load().render("all", variables={"skills": ["a", "b"]})
    assert prompt.system == "- a - b Bye.\n\nOther."


def test_a_literal_fragment_becomes_a_template_once_one_includes_it(project):
    adopt(project, {"s.md": "Ask {{ who }}.", "odd.md": "{{ x.run() }}"})
    before = text_of(project, "odd.md")
    adopt(project, {"a.j2": 'Hi. {% include "s.md" %}', "b.j2": '{% include "odd.md" %}'})
    assert (text_of(project, "odd.md"), settings_of(project)["ignore"]) == (before, ["b.j2"])
    project.profile("all", "user: [a]")
    assert project.load().render("all", variables={"who": "Kim"}).user == "Hi. Ask Kim."


def test_the_option_fills_included_literal_fragments_and_names_the_others(project):
    project.fragment("a", '{% include "s.md" %}', file="a.j2")
    for id in ("s", "alone"):
        project.fragment(id, "Ask {{ who }}.", file=f"{id}.md", placeholders="none")
    project.profile("p", "user: [a, alone]")
    assert adopt(project, {}) == "nothing to change\n"
    assert "declare their variables (1):\n  fragments/alone.md" in adopt(project, {}, "--jinja")
    prompt = project.load().render("p", variables={"who": "Kim"})
    assert prompt.user == "Ask Kim.\n\nAsk {{ who }}."


@pytest.mark.parametrize("own", [None, "*.log\n"])
def test_a_new_project_gets_a_gitignore_unless_it_has_one(project, own):
    if own:
        project.write(".gitignore", own)
    adopt(project, {"a.md": "A."})
    assert (project.root / ".gitignore").read_text().endswith(own or "\n/build/\n")


def test_what_does_not_compile_is_listed_by_line_and_left_untouched(project):
    files = {
        "good.j2": "{{ x }}",
        "call.j2": "---\ntitle: T\n---\n{{ y }}\n{{ y.run() }}",
        "outer.j2": "\n{% include 'call.j2' %}",
        "open.j2": "\n\n{% if z %}",
        "above.j2": "{% include 'open.j2' %}",
        "empty.j2": "",
    }
    lines = [line.split(": ")[0].strip() for line in adopt(project, files).split("\n")]
    for place in ("call.j2:5", "outer.j2:2", "open.j2:3", "above.j2:1", "empty.j2:1"):
        assert f"fragments/{place}" in lines
    ignored = sorted(files.keys() - {"good.j2"})
    assert settings_of(project) == {"variables": {"x": {}}, "ignore": ignored}
    assert all(text_of(project, path) == files[path] for path in ignored)
    assert project.codes() == []


@pytest.mark.parametrize(
    "refused", ["notes[-3:]", "notes | sort", "notes | mine", "notes.all()", "last(notes)", "a + b"]
)
def test_what_is_done_with_a_refused_value_is_checked_in_the_same_run(project, refused):
    loop = (
        f"{{% for m in {refused} %}}\n{{{{ m.text | trim }}}}\n{{{{ m.get('a') }}}}{{% endfor %}}"
    )
    output = adopt(project, {"a.j2": loop, "good.j2": "Good."})
    assert re.findall(r"fragments/a.j2:(\d+)", output) == ["1", "3"]
    assert "adopt again (1):" in output


def test_a_template_that_compiles_only_where_it_is_included(project):
    files = {
        "a.j2": "{% set word = 'hi' %}{% include 'b.j2' %}{% include 'none.j2' %}",
        "b.j2": "{{ word | title }}",
        "none.j2": "",
    }
    adopt(project, files)
    assert project.load().render("all").system == "Hi"


def test_a_working_project_gets_only_the_names_that_it_needs(project):
    project.fragment("old", "{{ tpyo }}", file="old.j2")
    project.profile("p", "user: [a]")
    project.write("fragments/a.j2", "{% for item in items %}{% include 'b.j2' %}{% endfor %}")
    project.write("fragments/b.j2", "{{ item }}")
    result = json.loads(project.cli("adopt", "--format", "json").stdout)
    assert result["variables"] == ["items"]
    assert [(d["code"], d["file"]) for d in result["diagnostics"]] == [
        ("unknown-placeholder", "fragments/old.j2")
    ]


@pytest.mark.parametrize(
    "before",
    [
        "variables:\n",
        "variables: {}\n",
        "variables: {a: {reserve: 5}}  # ours\n",
        "variables:\n    # ours\n    a:\n        reserve: 5\nlocales: [en]\n",
        "{locales: [en]}",
        "# ours",
    ],
)
def test_variables_join_the_settings_as_they_are_written(project, before):
    project.write("promptweld.yaml", before)
    old = yaml.safe_load(before) or {}
    adopt(project, {"a.j2": "{{ no }}{{ b }}"})
    variables = (old.get("variables") or {}) | {"b": {}, "no": {}}
    assert settings_of(project) == old | {"variables": variables}
    assert ("# ours" in before) == ("# ours" in (project.root / "promptweld.yaml").read_text())


def test_if_no_template_compiles_nothing_is_written(project):
    project.write("fragments/a.j2", "{% include 'b.j2' %}")
    project.write("fragments/b.j2", "\n{{ x.run() }}")
    result = json.loads(project.cli("adopt", "--format", "json").stdout)
    assert result["written"] == []
    assert [(d["file"], d["line"]) for d in result["diagnostics"]] == [("fragments/b.j2", 2)]


@pytest.mark.skipif(not COLLECTION.is_dir(), reason="the collection of templates is not here")
def test_the_collection_of_real_templates_builds_with_every_byte_kept(project):
    shutil.copytree(COLLECTION, project.root / "fragments", copy_function=shutil.copyfile)
    result = json.loads(project.cli("adopt", "--jinja", "--format", "json").stdout)
    assert result["ok"] and len(result["added"]) >= 179
    project.build()
    for family in load_sources(SourceTree(project.root)).families.values():
        original = COLLECTION / family.source.path.removeprefix("fragments/")
        assert family.source.arms[0].body.jinja.source == original.read_text("utf-8")
