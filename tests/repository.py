"""A scratch git repository with a project in a sub-folder. Import the `repository` fixture."""

import os
import subprocess

import pytest

from support import Project

_ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.com" for who in ("AUTHOR", "COMMITTER")},
}


def git(folder, *arguments):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")} | _ISOLATED
    done = subprocess.run(
        ["git", *map(str, arguments)], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Repository(Project):
    def __init__(self, top, folder="agents/prompts"):
        super().__init__(top / folder)
        self.top = top
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        return git(self.top, *arguments)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def edit(self, path, old, new):
        text = (self.root / path).read_text("utf-8")
        assert old in text
        self.write(path, text.replace(old, new))


@pytest.fixture
def repository(tmp_path):
    """Two roles that share a safety rule and an SOP, committed on main."""
    repository = Repository(tmp_path / "repository")
    repository.settings(cache={"after": ["core"], "min_tokens": 1})
    repository.fragment("core.safety", "Never share a secret.")
    repository.fragment("sop.review", "Read the change.\nThen approve it.")
    for role in ("ceo", "engineer"):
        repository.fragment(f"role.{role}", f"You are the {role}.")
        layers = {"core": ["core.safety"], "role": [f"role.{role}"], "sops": ["sop.*"]}
        repository.profile(role, system=layers)
    repository.commit()
    return repository
