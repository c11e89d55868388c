"""The format as a contract. The files in vectors/format-1 are frozen: never write them again."""

import json
import shutil
from hashlib import sha256

import pytest

import promptweld
from promptweld.driver.pack import pack_release
from promptweld.driver.verify import verify_release
from promptweld.driver.vocabulary import local_vocabulary
from promptweld.runtime import open_release
from support import REPOSITORY, Project

VECTORS = REPOSITORY / "tests/vectors/format-1"
FROZEN = json.loads((VECTORS / "cases.json").read_bytes())


def messages(prompt):
    return [prompt.system, *(text for pair in prompt.examples for text in pair), prompt.user]


@pytest.fixture(scope="module")
def frozen_zip(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("frozen"))
    shutil.copytree(VECTORS / "release", project.out)
    project.write(f"build/{project.index()['vocabulary']['path']}", local_vocabulary("o200k_base"))
    return project.write("release.zip", pack_release(open_release(project.out)))


def test_the_frozen_release_packs_to_the_same_bytes_and_verifies(frozen_zip):
    assert sha256(frozen_zip.read_bytes()).hexdigest() == FROZEN["zip_sha256"]
    assert verify_release(frozen_zip, FROZEN["digest"]).problems == []


@pytest.mark.parametrize("case", FROZEN["cases"], ids=lambda case: case["name"])
def test_the_frozen_release_gives_the_frozen_messages(frozen_zip, case):
    prompts = promptweld.load(frozen_zip, digest=FROZEN["digest"])
    if "error" in case:
        with pytest.raises(promptweld.PromptError):
            prompts.render(FROZEN["profile"], **case["request"])
    else:
        assert messages(prompts.render(FROZEN["profile"], **case["request"])) == case["messages"]
