"""Sharing work with a forked process changes nothing but the time. Each build is a process."""

import json
import os
import subprocess
import sys

import pytest

from promptweld.driver.build import build_project
from support import Project

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the system cannot fork")

# It shares all work, and holds the first process back so that the second is sure to get some.
BUILD = """
import json, os, sys, threading, time
from promptweld.assemble.profile import ProfileCompiler
from promptweld.driver import second_core
from promptweld.driver.build import build_project
from promptweld.sources.jinja.project import ProjectTemplates

second_core._SAMPLE_SECONDS = second_core._WORTH_SHARING_SECONDS = 0
second_core._cores = lambda: 2
first, done_here = os.getpid(), []
in_first = lambda: time.sleep(0.5 if done_here.count(done_here[-1]) == 1 else 0)
in_second = lambda: None

def watched(method):
    def call(*arguments):
        done_here.append(method.__name__)
        in_first() if os.getpid() == first else in_second()
        return method(*arguments)
    return call

ProfileCompiler.compile = watched(ProfileCompiler.compile)
ProjectTemplates._compile = watched(ProjectTemplates._compile)
{changes}
result = build_project(sys.argv[1], parallel=True)
print(json.dumps([result, len(done_here)]))
"""
PROFILES = 12


@pytest.fixture
def many(project):
    """Each profile has a warning, and a template that needs counts which were not made ahead."""
    project.settings(context={"on": {"any_of": ["a"]}}, budget={"warn": 1})
    project.fragment("shared", "For all.")
    for n in range(PROFILES):
        body = f'Be{{% if "a" in on %}}have{n}{{% endif %}}x{n} {{% include "shared" %}}'
        project.fragment(f"t{n}", body + '{% include "new.txt" ignore missing %}', file=f"t{n}.j2")
        project.profile(f"p{n}", user=[f"t{n}"])
    return project


def command(project, changes=""):
    return [sys.executable, "-c", BUILD.format(changes=changes), project.root]


def compare_with_one_process(project, tmp_path, changes=""):
    """How many templates and profiles the first process compiled."""
    result, done_here = json.loads(subprocess.check_output(command(project, changes)))
    alone = Project(tmp_path / "alone")
    for path in project.root.rglob("*.*"):
        if project.out not in path.parents:
            alone.write(path.relative_to(project.root), path.read_bytes())
    expected = build_project(alone.root)
    assert len(expected.diagnostics) >= PROFILES - 3
    assert result == json.loads(json.dumps(expected))
    assert project.output() == alone.output()
    return done_here


def test_shared_work_gives_the_same_files_and_diagnostics(many, tmp_path):
    assert compare_with_one_process(many, tmp_path) < PROFILES


def test_mistakes_found_in_either_process_keep_their_order(many, tmp_path):
    many.fragment("t1", "{% if %}", file="t1.j2")
    many.fragment("t8", "{{ nobody }}", file="t8.j2")
    many.fragment("t9", "{% endfor %}", file="t9.j2")
    assert compare_with_one_process(many, tmp_path) < PROFILES + 3


def test_a_file_that_only_the_second_process_looked_for_is_watched(many):
    many.fragment("t9", 'Last. {% include "late.txt" ignore missing %}', file="t9.j2")
    subprocess.run(command(many), check=True, capture_output=True)
    many.write("fragments/late.txt", "Not a fragment.")
    assert "unknown-fragment" in many.codes()


@pytest.mark.parametrize(
    "changes",
    [
        "in_second = lambda: os._exit(1)",
        "in_second = lambda: 1 / 0",
        "del os.fork",
        "def refuse(): raise BlockingIOError\nos.fork = refuse",
        "second_core._cores = lambda: 1",
        "threading.Thread(target=time.sleep, args=[60], daemon=True).start()",
    ],
    ids=["it dies", "it raises", "no fork", "a refused fork", "one core", "another thread"],
)
def test_without_a_second_process_the_first_does_it_all(many, tmp_path, changes):
    assert compare_with_one_process(many, tmp_path, changes) == 2 * PROFILES


def test_a_killed_build_leaves_no_process_and_the_old_output(many):
    many.build()
    before = many.output()
    many.fragment("shared", "Edited.")
    stall = "in_second = lambda: print(flush=True) or time.sleep(60)"
    with subprocess.Popen(command(many, stall), stdout=subprocess.PIPE) as build:
        assert build.stdout.readline() == b"\n"
        build.kill()
        # Its processes share its standard output, which ends when the last of them does.
        assert build.communicate(timeout=20)[0] == b""
    assert many.output() == before
