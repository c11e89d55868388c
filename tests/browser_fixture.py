"""A real Chromium for tests of pages. It has no assertions: PYTEST_DONT_REWRITE."""

import shutil

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    """Playwright's `Browser`. It lasts one module, as its event loop would upset other tests."""
    executable = next(filter(None, map(shutil.which, _NAMES)), None)
    if executable is None:
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # The browser's own background requests resolve to nothing.
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        chromium = playwright.chromium.launch(executable_path=executable, args=[loopback_only])
        yield chromium
        chromium.close()
