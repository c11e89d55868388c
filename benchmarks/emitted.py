"""Renders with the emitted module, and with compiled Handlebars and Eta templates, in Node."""

import json
import random
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import jinja2
from projects import vocabulary
from rendering import calls_over, contexts, write_rivals
from templates import CALLS, HAS_LOGIC, OPENING, generated_templates
from timing import duration, output_of, ratio, show
from translation import Eta, Handlebars, Untranslatable

from promptweld.emit.signatures import signatures_of
from promptweld.emit.typescript import typescript_files
from promptweld.runtime import open_release

# `templates` has put the tests' folder on the path.
from template_data import draw, shape_of  # isort: skip
from template_folder import FolderEnvironment, build_templates, read_templates  # isort: skip

RIVALS = {"Handlebars": Handlebars, "Eta": Eta}
Trial = dict[str, Any]


def trial(
    environment: jinja2.Environment, name: str, profile: str, calls: list[Any], opening: str = ""
) -> Trial:
    start = opening and f"{opening}\n\n"
    sources = {rival: start + kind(environment, name).file(name) for rival, kind in RIVALS.items()}
    return {"profile": profile, "sources": sources, "calls": calls, "opening": opening}


def sections(root: Path, chinese: bool) -> Iterator[Trial]:
    """The 31 KB prompt, in contexts that all differ."""
    write_rivals(root, chinese)
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(root / "templates"))
    unseen = contexts(random.Random(3))
    calls = [{"context": c, "variables": v} for c, v in calls_over(lambda _: next(unseen))]
    yield trial(environment, "main", "agent", calls)


def with_logic(root: Path, sources: dict[str, str], opening: str) -> Iterator[Trial]:
    """Each template with an `if` or a `for` that can be rewritten for both rivals."""
    environment = FolderEnvironment(loader=jinja2.DictLoader(sources))
    rng, words = random.Random(7), vocabulary(False)
    for path, profile in build_templates(sources, root, opening).items():
        if HAS_LOGIC.search(sources[path]):
            shape = shape_of(environment, path)
            drawn = [
                draw(shape, rng, lambda: " ".join(rng.choices(words, k=rng.randint(1, 12))))
                for _ in range(CALLS)
            ]
            try:
                yield trial(environment, path, profile, [{"variables": v} for v in drawn], opening)
            except Untranslatable:
                continue


def measure(root: Path, trials: list[Trial], rounds: int) -> list[dict[str, list[float]]]:
    release = open_release(root / "build")
    for name, data in typescript_files(release, signatures_of(release)).items():
        (root / name).write_bytes(data)
    job = {"module": (root / "index.js").as_uri(), "trials": trials, "rounds": rounds}
    return json.loads(output_of("node", Path(__file__).with_suffix(".js"), input=json.dumps(job)))


def run(scratch: Path, rounds: int, folders: Sequence[Path] = ()) -> None:
    if not shutil.which("node") or not (Path(__file__).parent.parent / "node_modules").is_dir():
        print("\nThe emitted module is not timed: that needs Node, and `npm ci`.")
        return
    sets = {
        "31 KB, English": lambda root: sections(root, chinese=False),
        "31 KB, Chinese": lambda root: sections(root, chinese=True),
    }
    templates = {"generated": generated_templates()} | {f.name: read_templates(f) for f in folders}
    for (name, sources), opening in product(templates.items(), ["", OPENING]):
        label = f"{name}, after a plain section" if opening else name
        sets[label] = partial(with_logic, sources=sources, opening=opening)
    rows = [("", "templates", "promptweld", *RIVALS, *(f"beside {rival}" for rival in RIVALS))]
    for number, (label, trials_in) in enumerate(sets.items()):
        root = scratch / str(number)
        times = measure(root, list(trials_in(root)), rounds)
        seconds = [geometric_mean(median(t[name]) for t in times) for name in times[0]]
        speeds = [geometric_mean(ratio(t, rival, "promptweld") for t in times) for rival in RIVALS]
        rows.append(
            (label, str(len(times)), *map(duration, seconds), *(f"{s:.2f}x" for s in speeds))
        )
    show(f"Render in Node {output_of('node', '--version').strip()}: geometric means", rows)
