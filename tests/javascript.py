"""Emits a build as an ES module, and asks it and the Python runtime the same things."""

import json
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

import promptweld
from promptweld.emit.signatures import signatures_of
from promptweld.emit.typescript import typescript_files
from support import REPOSITORY

MODULES = REPOSITORY / "node_modules"
PROVIDERS = ("anthropic", "openai_chat", "openai_responses", "bedrock", "gemini")
HAS_NODE = bool(shutil.which("node")) and (MODULES / "gpt-tokenizer").is_dir()
WITHOUT_NODE = "it needs Node, and `npm ci`"
needs_node = pytest.mark.skipif(not HAS_NODE, reason=WITHOUT_NODE)


def emit(release, folder):
    """Writes the module to folder/prompts, where the development packages can be imported."""
    (folder / "prompts").mkdir(parents=True, exist_ok=True)
    for name, data in typescript_files(release, signatures_of(release)).items():
        (folder / "prompts" / name).write_bytes(data)
    if not (folder / "node_modules").exists():
        (folder / "node_modules").symlink_to(MODULES)
        (folder / "package.json").write_text('{"type": "module"}')
    return folder / "prompts/index.js"


def run(*command, cwd=None, check=True, **environment):
    """Without this machine's keys, proxies and endpoints, which an SDK would find."""
    environment |= {"PATH": os.environ["PATH"], "AWS_EC2_METADATA_DISABLED": "true"}
    environment |= dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, encoding="utf-8"
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout


def type_errors(folder, *files, **options):
    """What `tsc --strict` prints, also for the emitted declarations themselves."""
    options |= {
        **dict.fromkeys(["strict", "noEmit", "exactOptionalPropertyTypes"], True),
        "target": "es2022",
        "module": "nodenext",
        "types": ["node"],
    }
    config = {"compilerOptions": options, "files": list(files)}
    (folder / "tsconfig.json").write_text(json.dumps(config))
    return run(MODULES / ".bin/tsc", "--pretty", "false", cwd=folder, check=False)


@cache
def _worker():
    """One process serves all tests, since its tokenizers take a while to load."""
    script = Path(__file__).with_name("observe.js")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(["node", script], **pipes, encoding="utf-8")


def observe_javascript(module, calls, tokenizer="o200k_base"):
    """What `observe` gives for each call, from the emitted module."""
    job = {"module": module.as_uri(), "tokenizer": tokenizer, "calls": calls}
    print(json.dumps(job), file=_worker().stdin, flush=True)
    answers = json.loads(_worker().stdout.readline())
    return [seen | {"cause": cause(seen["cause"])} if "cause" in seen else seen for seen in answers]


def observe(prompts, call):
    """All that a caller can see of a call, as JSON. It has a `profile`, or else a `fragment`."""
    keywords = {key: value for key, value in call.items() if key not in ("fragment", "request")}
    try:
        if "fragment" in call:
            return {"text": prompts.fragment(call["fragment"], **keywords)}
        prompt = prompts.render(keywords.pop("profile"), **keywords)
    except promptweld.PromptError as error:
        seen = {"error": type(error).__name__, "cause": cause(str(error))}
        if isinstance(error, promptweld.BudgetError):
            seen |= {"tokens": error.tokens, "limit": error.limit, "largest": error.largest}
        return json.loads(json.dumps(seen))
    names = ("system", "examples", "user", "tools", "blocks", "tokens", "total_tokens", "budget")
    seen = {name: getattr(prompt, name) for name in (*names, "locale", "tenant", "meta", "receipt")}
    seen["sections"] = [section._asdict() for section in prompt.sections]
    if "request" in call:
        options = call["request"]
        seen["requests"] = {name: getattr(prompt, name)(**options) for name in PROVIDERS[:-1]}
        options = {key: value for key, value in options.items() if key != "cache_markers"}
        seen["requests"]["gemini"] = prompt.gemini(**options)
    return json.loads(json.dumps(seen))


# Suggestions and the names of types are each language's own.
_OWN_WORDS = re.compile(
    r"(?<=\");.*|(?:(?<=must be)|(?<=, not)|(?<=as JSON)).*?(?= \(in template|$)"
    r"|(?<=item \d is) \w+"
)


def cause(message):
    return _OWN_WORDS.sub("", message)


def assert_same(call, expected, found):
    keys = [key for key in expected | found if expected.get(key) != found.get(key)]
    lines = [f"{key}: expected {expected.get(key)!a}, found {found.get(key)!a}" for key in keys]
    assert not keys, "\n".join([*lines, f"in the call {call!a}"])


def assert_agree(prompts, module, calls):
    answers = observe_javascript(module, calls, prompts.release.index["tokenizer"])
    for call, found in zip(calls, answers, strict=True):
        assert_same(call, observe(prompts, call), found)
