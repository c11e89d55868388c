"""`load(overrides=URL)` against real databases, also when they fail."""

import gc
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import psycopg
import pytest
from sqlalchemy import event

import promptweld
from override_support import PASSWORD, VALUES, eventually, publish, system, write_project
from promptweld import ContextError, OverrideError
from promptweld.overrides import OverrideStore, watch_overrides
from promptweld.overrides.feed import read_snapshot

pytest_plugins = ["override_fixtures"]


@pytest.fixture
def load(editable_build):
    with ExitStack() as stack:
        yield lambda url, build=editable_build: stack.enter_context(
            closing(promptweld.load(build, overrides=url))
        )


@pytest.mark.usefixtures("each_way_to_render")
def test_changes_are_served_and_named_in_the_receipt(store, url, load):
    prompts = load(url)
    default = system(prompts)
    version = publish(store, "welcome", "Hello %company%: %topics%")
    eventually(lambda: system(prompts).startswith("Hello Acme: prices\n\nBe brief."))
    assert system(prompts, "other") == default
    assert prompts.render("agent", tenant="acme", variables=VALUES).receipt["overrides"] == {
        "welcome": {"id": version.id, "version": 1, "locale": None, "served": True}
    }
    store.deactivate("acme", "welcome", actor="bob")
    eventually(lambda: system(prompts) == default)


@pytest.mark.usefixtures("each_way_to_render")
def test_an_override_with_a_locale_wins_there(store, url, load):
    publish(store, "tone", "Everywhere.")
    assert "Everywhere." in system(load(url), locale="zh")
    publish(store, "tone", "中文。", locale="zh")
    prompts = load(url)
    assert "中文。" in system(prompts, locale="zh")
    assert "Everywhere." in system(prompts)


@pytest.mark.usefixtures("each_way_to_render")
def test_overridable_text_needs_a_tenant(store, url, load):
    prompts = load(url)
    with pytest.raises(ContextError, match="`tenant` must be given"):
        system(prompts, None)
    assert prompts.render("fixed").system == "Do no harm."


def test_a_poll_reads_only_the_texts_of_tenants_that_changed(store):
    for tenant in ("a", "b", "c"):
        publish(store, "tone", f"For {tenant}.", tenant=tenant)
    first = read_snapshot(store.database, None)
    statements = []
    event.listen(
        store.database._engine, "after_cursor_execute", lambda *call: statements.append(call[2])
    )
    assert read_snapshot(store.database, first) is first
    assert len(statements) == 1
    assert "body" not in statements[0]

    publish(store, "tone", "New.", tenant="a")
    store.deactivate("b", "tone", actor="bob")
    first.active["c"] = unread = ("would be replaced if it were read again",)
    second = read_snapshot(store.database, first)
    assert (list(second.active), second.active["a"][0].body) == (["c", "a"], "New.")
    assert second.active["c"] is unread


def test_load_never_creates_a_database(tmp_path, load):
    with pytest.raises(OverrideError, match="there is no database at"):
        load(f"sqlite:///{tmp_path}/promts.db")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "empty.db").touch()
    with pytest.raises(OverrideError, match="overrides migrate"):
        load(f"sqlite:///{tmp_path}/empty.db")
    assert (tmp_path / "empty.db").read_bytes() == b""


def test_a_removed_file_is_an_outage_and_a_restored_one_is_read_anew(
    tmp_path, sqlite_url, editable_build, load, caplog
):
    file, backup = tmp_path / "prompts.db", tmp_path / "backup.db"
    store = OverrideStore(sqlite_url, editable_build)
    publish(store, "tone", "Old.")
    shutil.copy(file, backup)
    publish(store, "tone", "Newer.")
    prompts = load(sqlite_url)
    file.unlink()
    eventually(lambda: "the last known overrides keep serving" in caplog.text)
    assert "Newer." in system(prompts)
    assert not file.exists()
    # The restored log has an event with the same id as the one that was lost.
    publish(OverrideStore(f"sqlite:///{backup}", editable_build), "tone", "Hi.", tenant="other")
    backup.rename(file)
    eventually(lambda: "Old." in system(prompts))
    eventually(lambda: "prompt.override.recovered" in caplog.text)


def test_an_empty_file_in_place_of_the_database_is_logged(
    tmp_path, sqlite_url, editable_build, load, caplog
):
    store = OverrideStore(sqlite_url, editable_build)
    prompts = load(sqlite_url)
    publish(store, "tone", "Mine.")
    eventually(lambda: "Mine." in system(prompts))
    assert "prompt.override.replaced" not in caplog.text
    OverrideStore(f"sqlite:///{tmp_path}/empty.db", editable_build).close()
    (tmp_path / "empty.db").replace(tmp_path / "prompts.db")
    eventually(lambda: "Be brief." in system(prompts))
    assert "prompt.override.replaced" in caplog.text
    assert "went from 1 to 0" in caplog.text


@pytest.mark.usefixtures("each_way_to_render")
def test_in_an_outage_known_overrides_serve_and_unknown_ones_raise(
    postgres, editable_build, load, caplog
):
    url = postgres.new_database()
    with OverrideStore(url, editable_build) as store:
        publish(store, "tone", "Known.")
        early = load(url)
        postgres.crash()
        eventually(lambda: "the last known overrides keep serving" in caplog.text)
        assert "Known." in system(early)
        late = load(url)
        with pytest.raises(OverrideError, match="no overrides are known") as raised:
            system(late)
        assert late.render("fixed", tenant="acme").system == "Do no harm."
        postgres.start()
        publish(store, "tone", "After.")
    eventually(lambda: caplog.text.count("prompt.override.recovered") == 2)
    eventually(lambda: "After." in system(early) and "After." in system(late))
    assert PASSWORD not in caplog.text + str(raised.value)


def test_an_application_needs_only_to_select(postgres, editable_build, load):
    url = postgres.new_database()
    with OverrideStore(url, editable_build) as store:
        with psycopg.connect(url) as connection:
            connection.execute(f"CREATE USER renderer PASSWORD '{PASSWORD}'")
            for table in ("revision", "audit", "active", "versions"):
                connection.execute(f"GRANT SELECT ON promptweld_{table} TO renderer")
        prompts = load(url.replace("//tests:", "//renderer:"))
        publish(store, "tone", "Read only.")
    eventually(lambda: "Read only." in system(prompts))


def test_a_hung_connection_is_logged_and_replaced(postgres, editable_build, load, caplog):
    url = postgres.new_database()
    with OverrideStore(url, editable_build) as store:
        publish(store, "tone", "Before.")
        prompts = load(f"{url}?application_name=hanging")
        with psycopg.connect(url) as connection:
            query = "SELECT pid FROM pg_stat_activity WHERE application_name = 'hanging'"
            ((backend,),) = connection.execute(query).fetchall()
        os.kill(backend, signal.SIGSTOP)
        try:
            eventually(lambda: "Before." in system(prompts) and "no answer from" in caplog.text)
            publish(store, "tone", "After.")
            eventually(lambda: "After." in system(prompts))
        finally:
            os.kill(backend, signal.SIGCONT)


def test_a_forked_child_and_its_parent_both_follow_changes(store, url, load):
    prompts = load(url)
    system(prompts)
    if (child := os.fork()) == 0:
        status = 1
        try:
            eventually(lambda: "After the fork." in system(prompts))
            status = 0
        finally:
            os._exit(status)
    publish(store, "tone", "After the fork.")
    assert os.waitpid(child, 0)[1] == 0
    publish(store, "tone", "After the child.")
    eventually(lambda: "After the child." in system(prompts))


def test_the_first_render_after_a_freeze_is_not_stale(sqlite_url, editable_build):
    store = OverrideStore(sqlite_url, editable_build)
    program = (
        "import os, signal, sys\n"
        "from promptweld.overrides import watch_overrides\n"
        "watcher = watch_overrides(sys.argv[1])\n"
        "watcher.refresh()\n"
        "os.kill(os.getpid(), signal.SIGSTOP)\n"
        "print(*(override.body for override in watcher.active('acme')))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, sqlite_url], stdout=subprocess.PIPE
    ) as frozen:
        os.waitpid(frozen.pid, os.WUNTRACED)
        try:
            publish(store, "tone", "Meanwhile.")
            time.sleep(2)
        finally:
            frozen.send_signal(signal.SIGCONT)
        assert frozen.stdout.read() == b"Meanwhile.\n"


def test_closing_or_dropping_ends_the_threads(sqlite_url, editable_build):
    publish(OverrideStore(sqlite_url, editable_build), "tone", "Mine.")
    before = set(threading.enumerate())
    watcher, dropped = (
        watch_overrides(sqlite_url),
        promptweld.load(editable_build, overrides=sqlite_url),
    )
    assert "Mine." in system(dropped)
    assert len(set(threading.enumerate()) - before) >= 2
    watcher.close()
    del dropped
    gc.collect()
    eventually(lambda: set(threading.enumerate()) <= before)
    assert watcher.active("acme")[0].body == "Mine."


@pytest.mark.usefixtures("each_way_to_render")
def test_a_new_release_never_skips_an_override_in_silence(project, sqlite_url, load, caplog):
    write_project(project).build()
    store = OverrideStore(sqlite_url, project.out)
    publish(store, "welcome", "%company% %topics%!", tenant="misfit")
    publish(store, "tone", "Mine.", tenant="retired")
    project.fragment("welcome", "New: %topics%", overridable=True)
    project.fragment("welcome", "新：%topics%", locale="zh")
    project.fragment("tone", "Fixed now.")
    project.build()
    prompts = load(sqlite_url, project.out)
    assert system(prompts, "plain").startswith("New: prices")
    with pytest.raises(OverrideError, match=r'version 1 of "welcome".*%company%'):
        system(prompts, "misfit")
    assert prompts.render("fixed", tenant="misfit").system == "Do no harm."
    prompt = prompts.render("agent", tenant="retired", variables=VALUES)
    assert "Fixed now." in prompt.system
    assert prompt.receipt["overrides"]["tone"]["served"] is False
    assert "prompt.override.skipped" in caplog.text
