import math
import os
import socket

import pytest
from hypothesis import HealthCheck, settings

import promptweld
from promptweld.runtime import source
from support import Project

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache_and_loopback_only(tmp_path_factory):
    """Tests leave the user's cache alone, and cannot look up a host beyond this machine."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        if host and os.fsdecode(host) not in ("localhost", "127.0.0.1", "::1"):
            raise socket.gaierror(f"tests stay on loopback, and {host!r} is not")
        return resolve(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROMPTWELD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(socket, "getaddrinfo", loopback_only)
        for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "NO_COLOR", "TIKTOKEN_CACHE_DIR"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="module", params=["walked", "generated"])
def each_way_to_render(request):
    """Runs tests once with renders that all walk the plan, and once with none that do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(promptweld, "WALKS", math.inf if request.param == "walked" else 0)
        yield


@pytest.fixture
def generated_sources(monkeypatch):
    """The source of each function that the runtime generates."""
    found = []

    def recording(text, *arguments):
        found.append(text)
        exec(text, *arguments)

    monkeypatch.setattr(source, "exec", recording, raising=False)
    return found


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def pytest_addoption(parser):
    parser.addoption(
        "--fail-on-skip",
        action="store_true",
        help="fail a test that skips for want of Chromium, PostgreSQL or another program",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # Collections of outside files are not part of the repository, so their tests may skip.
    excused = "collection" in item.name
    if report.skipped and item.config.getoption("fail_on_skip") and not excused:
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr[2]}"
    return report
