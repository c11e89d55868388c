"""Times every command, runtime method and route: on the example, and at two sizes tenfold apart."""

import gc
import json
import random
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

import httpx
from building import PROMPTWELD
from projects import SHAPES, copy_example, prose, vocabulary, write_project
from timing import duration, in_turn, output_of, ratio, seconds_of, show, verdict
from tokenizers import Tokenizer

import promptweld
from promptweld.overrides import OverrideStore

Timings = Iterator[tuple[str, str, float]]  # what was done, its cell, and its seconds

# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURED = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Subject(NamedTuple):
    root: Path
    profile: str
    key: str  # an overridable fragment that the profile uses
    shared: str  # the file of a fragment that every agent uses
    tenants: int

    @property
    def url(self) -> str:
        return f"sqlite:///{self.root}/overrides.db"


def command(subject: Subject, line: str, label: str = "") -> tuple[str, str, float]:
    arguments = [PROMPTWELD, "-C", subject.root, *shlex.split(line)]
    seconds, peak = map(float, output_of(sys.executable, "-c", _MEASURED, *arguments).split())
    return label or line, f"{duration(seconds)} {peak / 2**20:4.0f} MB", seconds


def call(label: str, work: Callable[[], object], seconds: float = 0.15) -> tuple[str, str, float]:
    work()
    gc.collect()  # or one row would pay for the garbage of all before it
    calls, start = 0, perf_counter()
    while (spent := perf_counter() - start) < seconds:
        for _ in range(1 + calls // 10):
            work()
            calls += 1
    return label, duration(spent / calls), spent / calls


def write_export(subject: Subject) -> None:
    """An active override of about 1 KB for each tenant."""
    root = subject.root
    with OverrideStore(f"sqlite:///{root}/seed.db", root / "build") as store:
        body = "Work for %company%.\n" + "Keep to the agreed limits, and say when you cannot. " * 20
        store.activate("t", store.create_version("t", subject.key, body, author="a").id, actor="b")
    export = json.loads(
        output_of(PROMPTWELD, "overrides", "export", "--db", f"sqlite:///{root}/seed.db")
    )
    (version,) = export["versions"]
    export["audit"] = []
    export["versions"] = [
        version | {"id": f"{n:032x}", "tenant": f"t{n}", "body": f"{version['body']} Rule {n}."}
        for n in range(subject.tenants)
    ]
    (root / "export.json").write_text(json.dumps(export))


def write_outcomes(subject: Subject) -> None:
    prompts, chance = promptweld.load(subject.root / "build"), random.Random(1)
    with (subject.root / "outcomes.jsonl").open("w") as log:
        for number in range(3 * subject.tenants):
            receipt = prompts.render(subject.profile, tenant=f"t{number // 3}").receipt
            print(json.dumps({"receipt": receipt, "outcome": chance.random()}), file=log)


def generating(subject: Subject) -> Timings:
    """In a copy, since these change the project."""
    root = shutil.copytree(subject.root, subject.root.with_name(f"{subject.root.name}-copy"))
    copy = subject._replace(root=root)
    with (root / "promptweld.yaml").open("a") as settings:
        settings.write("\nemit: {python: prompts, typescript: web/prompts}\n")
    yield command(copy, "emit", "emit (first)")
    yield command(copy, "emit --check")
    # Fetched from the Hugging Face Hub beforehand, so that the download is not timed.
    Tokenizer.from_pretrained("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2").save(
        str(root / "tokenizer.json")
    )
    line = "calibrate --tokenizer tokenizer.json"
    yield command(copy, f"{line} {subject.profile}", "calibrate --tokenizer PROFILE")
    yield command(copy, line, "calibrate --tokenizer")
    yield command(copy, "check", "check (with a lock)")


def adopting(subject: Subject) -> Timings:
    """As many templates as the subject has fragments, and a tenth as many tools."""
    files = len(list(subject.root.glob("fragments/**/*.md")))
    rng, words = random.Random(1), vocabulary()
    root = subject.root.with_name(f"{subject.root.name}-adopted")
    (root / "fragments").mkdir(parents=True)
    (root / "fragments/footer.md").write_text("Ask {{ user }} if in doubt.")
    for n in range(files):
        ending = "{% if urgent %}Hurry.{% endif %} {% include 'footer.md' %}"
        (root / f"fragments/t{n}.md").write_text(f"{prose(rng, words, 200)}\n{ending}\n")
    yield command(subject._replace(root=root), "adopt --jinja")
    root = subject.root.with_name(f"{subject.root.name}-copy")
    fields = {f"field{n}": {"type": "string", "description": words[n]} for n in range(8)}
    schema = {"type": "object", "properties": fields}
    tools = [
        {"name": f"tool_{n}", "description": prose(rng, words, 50), "inputSchema": schema}
        for n in range(files // 10)
    ]
    (root / "tools.json").write_text(json.dumps({"tools": tools}))
    yield command(subject._replace(root=root), "adopt --tools tools.json", "adopt --tools")


def commands(subject: Subject) -> Timings:
    root, database = subject.root, f"--db {subject.url}"
    for git in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m base"):
        output_of("git", "-C", root, *git.split())
    yield command(subject, "build", "build (first)")
    yield command(subject, "build", "build (again)")
    for line in ("check", "report -o report.html", "pack -o release.zip", "verify release.zip"):
        yield command(subject, line)
    yield command(subject, f"render {subject.profile} --worst", "render --worst")
    for name in ("render", "explain", "cases"):
        yield command(subject, f"{name} {subject.profile}", f"{name} PROFILE")
    yield command(subject, "cases")
    yield from generating(subject)
    yield from adopting(subject)
    write_outcomes(subject)
    for line in ("experiments", "experiments outcomes.jsonl", "adopt --dry-run"):
        yield command(subject, line)
    write_export(subject)
    for line in ("import export.json", "list", "check", "export"):
        yield command(subject, f"overrides {line} {database}", f"overrides {line}")
    create = f"credential create {database} --tenant t0 --name a --role reader"
    yield command(subject, create, "credential create")
    yield command(subject, "diff HEAD", "diff HEAD (no edit)")
    shared = root / subject.shared
    text = shared.read_text("utf-8").replace("version: 1.0", "version: 2.0")
    shared.write_text(text + "\nOne more rule.\n", "utf-8")
    for line in ("diff HEAD", "check --against HEAD"):
        yield command(subject, line)
    (root / "new").mkdir()
    for line in ("init", "schema"):
        yield command(subject._replace(root=root / "new"), line)


def methods(subject: Subject) -> Timings:
    build, profile = subject.root / "build", subject.profile
    yield call("load", lambda: promptweld.load(build))
    yield call("load (one profile)", lambda: promptweld.load(build, profiles=[profile]))
    release = subject.root / "release.zip"
    yield call("load (one profile, zip)", lambda: promptweld.load(release, profiles=[profile]))
    yield call("load (overrides)", lambda: promptweld.load(build, overrides=subject.url).close())
    yield call("load, warm", lambda: promptweld.load(build).warm())
    prompts, served = promptweld.load(build), promptweld.load(build, overrides=subject.url)
    yield call("render", lambda: prompts.render(profile))
    tenants = cycle([f"t{n}" for n in range(subject.tenants)])
    for _ in range(subject.tenants):
        served.render(profile, tenant=next(tenants))
    yield call("render (each tenant in turn)", lambda: served.render(profile, tenant=next(tenants)))
    served.close()
    for name in ("tokens", "sections", "receipt"):
        yield call(f"render, {name}", lambda name=name: getattr(prompts.render(profile), name))
    prompt = prompts.render(profile)
    for name in ("anthropic", "openai_chat", "openai_responses", "bedrock", "gemini"):
        yield call(name, getattr(prompt, name))
    yield call("validate_output", lambda: prompt.validate_output('{"results": [["a"], []]}'))
    yield call("fragment", lambda: prompts.fragment("skill.postmortem"))


def routes(subject: Subject) -> Timings:
    def bearer(role: str, name: str) -> dict[str, str]:
        create = ["credential", "create", "--db", subject.url, "--tenant", "t1", "--name", name]
        token = output_of(PROMPTWELD, *create, "--role", role).strip()
        return {"Authorization": f"Bearer {token}"}

    admin, editor, service = bearer("admin", "a"), bearer("editor", "e"), bearer("service", "s")
    serve = [PROMPTWELD, "-C", subject.root, "serve", "--db", subject.url, "--port", "0"]
    start = perf_counter()
    server = subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    try:
        address = server.stdout.readline().split()[-1].removesuffix("/admin/prompts")
        client = httpx.Client(base_url=address, headers=admin, trust_env=False)
        client.get("/healthz").raise_for_status()
        yield "serve (until ready)", duration(ready := perf_counter() - start), ready
        draft = {"key": subject.key, "body": "Work for %company%, with care."}
        id = client.post("/v1/prompts", json=draft, headers=editor).json()["id"]
        requests = [
            *(("GET", path, {}) for path in ("/healthz", "/admin/prompts", "/v1/me", "/v1/audit")),
            *(
                ("GET", f"/v1/prompts{path}", {})
                for path in ("", "/descriptors", "/{id}", "/{id}/diff")
            ),
            ("POST", "/v1/preview", {"json": draft}),
            ("POST", "/v1/prompts", {"json": draft}),
            ("POST", "/v1/prompts/{id}/activate", {}),
            ("POST", "/v1/render", {"json": {"profile": subject.profile}, "headers": service}),
            ("DELETE", "/v1/prompts/active/{key}", {}),
        ]
        for method, path, options in requests:
            request = client.build_request(method, path.format(id=id, key=subject.key), **options)
            yield call(f"{method} {path}", lambda r=request: client.send(r).raise_for_status())
    finally:
        server.terminate()
        server.wait()


def compare_help(rounds: int) -> None:
    lines = {
        "--help": [PROMPTWELD, "--help"],
        "import click": [sys.executable, "-c", "import click"],
    }
    trials = {
        n: lambda line=line: seconds_of(lambda: output_of(*line)) for n, line in lines.items()
    }
    times = in_turn(trials, rounds * 2)
    cost = verdict(ratio(times, "--help", "import click"), 2, at_least=False)
    row = ("process", *(duration(median(seconds)) for seconds in times.values()), *cost)
    show("Help", [("", *times, "ratio", "goal", ""), row])


def run(scratch: Path, rounds: int) -> None:
    compare_help(rounds)
    example = copy_example(scratch / "example")
    subjects = [Subject(example, "ceo", "policy.approvals", "fragments/core/safety.md", 100)]
    for name, tenants in (("medium", 1_000), ("large", 10_000)):
        write_project(SHAPES[name], scratch / name)
        shared = "fragments/core/safety.md"
        subjects.append(Subject(scratch / name, "role1", "core.identity", shared, tenants))
    for title, timings in (("Commands", commands), ("Methods", methods), ("Routes", routes)):
        rows = [("", "example", "300 fragments", "3,000 fragments", "growth")]
        for small, medium, large in zip(*[list(timings(s)) for s in subjects], strict=True):
            rows.append((small[0], small[1], medium[1], large[1], f"{large[2] / medium[2]:.1f}x"))
        show(title, rows)
