"""Times whole `promptweld build` processes beside a script that only parses and counts."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha1
from itertools import count
from pathlib import Path
from statistics import median
from time import sleep

from projects import SHAPES, copy_example, write_project
from timing import duration, in_turn, output_of, ratio, seconds_of, show, verdict

from promptweld.driver.vocabulary import read_vocabulary
from promptweld.format.walk import own_bodies

PROMPTWELD = Path(sys.executable).with_name("promptweld")
_READ_AND_COUNT = """
import pathlib, sys, frontmatter, tiktoken
encoding = tiktoken.get_encoding("o200k_base")
paths = pathlib.Path(sys.argv[1]).rglob("*.md*")
print(sum(len(encoding.encode_ordinary(frontmatter.load(path).content)) for path in paths))
"""


def tiktoken_cache(scratch: Path) -> str:
    """Both sides read the vocabulary from here, so nothing is downloaded."""
    source = "https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
    (scratch / "tiktoken").mkdir(exist_ok=True)
    path = scratch / "tiktoken" / sha1(source.encode()).hexdigest()
    path.write_bytes(read_vocabulary("o200k_base"))
    return str(path.parent)


class Project:
    """With a cache of its own. Its methods give seconds."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.cache = root.with_name(f"{root.name}-cache")
        self.env = os.environ | {
            "TIKTOKEN_CACHE_DIR": tiktoken_cache(root.parent),
            "PROMPTWELD_CACHE_DIR": str(self.cache),
        }
        self.largest = max(root.glob("fragments/**/*.md*"), key=lambda path: path.stat().st_size)
        self._edits = count()

    def run(self, *line: str) -> float:
        return seconds_of(lambda: output_of(PROMPTWELD, "-C", self.root, *line, env=self.env))

    def run_afresh(self, *line: str) -> float:
        for folder in (self.cache, self.root / "build"):
            shutil.rmtree(folder, ignore_errors=True)
        return self.run(*line)

    def edit(self, path: Path) -> None:
        with path.open("a") as file:  # a heading in Markdown, and a comment in YAML
            file.write(f"\n# Edit {next(self._edits)}.\n")

    def check_equals_clean_build(self) -> None:
        incremental = (self.root / "build/index.json").read_bytes()
        self.run_afresh("build")
        assert (self.root / "build/index.json").read_bytes() == incremental, "a rebuild differs"


def compare(root: Path, rounds: int, cold_goal: float, counts_agree: bool) -> Sequence[str]:
    project = Project(root)

    def script() -> str:
        return output_of(sys.executable, "-c", _READ_AND_COUNT, root / "fragments", env=project.env)

    def after_edit() -> float:
        project.edit(project.largest)
        return project.run("build")

    trials = {
        "script": lambda: seconds_of(script),
        "cold": lambda: project.run_afresh("build"),
        "same": lambda: project.run("build"),
        "edit": after_edit,
    }
    times = in_turn(trials, rounds)
    project.check_equals_clean_build()
    if counts_agree:
        tokens = {
            (id, body["variant"]): body["tokens"]
            for path in root.glob("build/bundles/*")
            for id, fragment in json.loads(path.read_bytes())["fragments"].items()
            for body in own_bodies(fragment["nodes"])
        }
        assert sum(tokens.values()) == int(script()), "the rivals disagree"
    cells = [root.name, f"{len(list(root.glob('fragments/**/*.md*'))):,}"]
    cells.append(duration(median(times["script"])))
    for name, goal in (("cold", cold_goal), ("same", 0.25), ("edit", 0.8)):
        cost, _, met = verdict(ratio(times, name, "script"), goal, at_least=False)
        cells.append(f"{duration(median(times[name]))} {cost} {met}")
    return cells


@contextmanager
def watching(project: Project) -> Iterator[Callable[[Path], float]]:
    """Gives a function that saves a file, and times the wait for the watcher's result."""
    line = [PROMPTWELD, "-C", project.root, "build", "--watch", "--format", "json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(line, env=project.env, **pipes) as watcher:

        def save(path: Path) -> float:
            sleep(0.3)  # until the watcher is idle, as it is when a person saves
            project.edit(path)
            return seconds_of(wait)

        def wait() -> None:
            assert json.loads(watcher.stdout.readline())["ok"]

        try:
            wait()
            yield save
        finally:
            watcher.terminate()


def compare_with_clean_build(root: Path, rounds: int) -> Iterator[Sequence[str]]:
    project = Project(root)
    watched = Project(shutil.copytree(root, root.with_name(f"{root.name}-watched")))
    profile, shared = watched.root / "profiles/role1.yaml", "fragments/core/safety.md"

    def first_render() -> float:
        sleep(2)  # after the last round's saves the watcher collects garbage, on one of two cores
        return project.run_afresh("render", "role1")

    with watching(watched) as save:
        work = {  # each with its goal, if it has one
            "render, empty caches": (first_render, 0.33),
            "explain, empty caches": (lambda: project.run_afresh("explain", "role1"), 0.33),
            "clean build": (lambda: project.run_afresh("build"), None),
            "render": (lambda: project.run("render", "role1"), 0.33),
            "explain": (lambda: project.run("explain", "role1"), 0.33),
            "cases": (lambda: project.run("cases", "role1"), 0.33),
            "watch: a fragment": (lambda: save(watched.largest), 0.2),
            "watch: a profile": (lambda: save(profile), 0.2),
            "watch: a fragment of every profile": (lambda: save(watched.root / shared), None),
        }
        times = in_turn({name: trial for name, (trial, _) in work.items()}, rounds)
    watched.check_equals_clean_build()
    for name, (_, goal) in work.items():
        share = ratio(times, name, "clean build")
        judged = verdict(share, goal, at_least=False) if goal else (f"{share:.2f}x", "", "")
        yield name, duration(median(times[name])), *judged


def run(scratch: Path, rounds: int, collections: Sequence[Path]) -> None:
    rows = [("project", "files", "script", "empty caches", "no edit", "one edit")]
    rows.append(compare(copy_example(scratch / "example"), rounds, 1, counts_agree=False))
    for name, shape in SHAPES.items():
        write_project(shape, scratch / name)
        goal = 1.25 if shape.fragments > 90 else 1
        rows.append(compare(scratch / name, rounds, goal, counts_agree=True))
    for collection in collections:
        root = scratch / collection.name
        shutil.copytree(collection, root / "fragments", copy_function=shutil.copyfile)
        output_of(PROMPTWELD, "-C", root, "adopt")
        rows.append(compare(root, rounds, 1.25, counts_agree=False))
    goals = "goals: 1x up to 90 fragments and 1.25x above; 0.25x; 0.8x"
    show(f"Build, as a multiple of the script's time ({goals})", rows)
    rows = [("", "time", "share", "goal", ""), *compare_with_clean_build(scratch / "large", rounds)]
    show("One profile of 250, and a save among 3,000 files, as a share of a clean build", rows)
