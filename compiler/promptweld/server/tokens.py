"""Looks bearer tokens up, and decides which of them still pass while the database is away.

Lookups have their own thread and connections, so other requests cannot hold them up. The service
tokens that were seen are checked again twice a second, so an outage finds that memory up to date.
A second thread only watches for a read that hangs. Starting a thread for each read instead would
add about 0.4 ms to every request.
"""

from __future__ import annotations

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from time import monotonic, sleep, time
from typing import NamedTuple, TypeAlias

from promptweld.overrides import UnusableDatabase
from promptweld.overrides.background import in_new_thread
from promptweld.overrides.credentials import Credential, find_credentials, valid_among
from promptweld.overrides.database import Database

_RECHECK_SECONDS = 0.5
_WATCH_SECONDS = 0.1  # between looks at the read that is under way
_RECENT_SECONDS = 2.5  # a token passes in an outage if it was valid this shortly before
# A read counts as hung after this many waits, rather than after a time. Each wait ends with a
# turn on the processor, so load slows the waiting as it slows the read, and is no outage.
_WAITS = 100
_WAIT_SECONDS = 0.01
_LOOKUPS_PER_READ = 20  # far fewer than the waits, since each row can take the read a turn

_Lookups: TypeAlias = dict[str, Future[Credential | None]]  # by the token's digest


class _Remembered(NamedTuple):
    credential: Credential
    checked_at: float  # by the wall clock, since it also runs during a suspend


@dataclass
class _Read:
    lookups: _Lookups
    rechecks: set[str]
    started: float
    ended: threading.Event = field(default_factory=threading.Event)
    is_given_up: bool = False


class TokenLookups:
    """For one process. Its threads run until `stop`."""

    def __init__(self, database: Database) -> None:
        self._database = database.with_own_connections()
        self._changed = threading.Condition()
        self._waiting: _Lookups = {}
        self._services: dict[str, _Remembered] = {}
        self._read: _Read | None = None  # the latest
        self._recheck_at = 0.0
        self._outage_began: float | None = None
        self._is_hung = False
        self._stopped = False
        threading.Thread(target=self._watch, name="promptweld-tokens", daemon=True).start()

    def stop(self) -> None:
        """Takes no lock, since the garbage collector may call it anywhere."""
        self._stopped = True

    def find(self, digest: str) -> Future[Credential | None]:
        """Answered by a read that starts after this call, unless the database is away."""
        lookup: Future[Credential | None] = Future()
        lookup.set_running_or_notify_cancel()  # requests share it, so none may cancel it
        with self._changed:
            if self._is_hung and (remembered := self._in_outage(digest)):
                lookup.set_result(remembered)
                return lookup
            self._changed.notify()
            return self._waiting.setdefault(digest, lookup)

    def _watch(self) -> None:
        reader = in_new_thread(self._keep_reading)
        while not self._stopped:
            sleep(_WATCH_SECONDS)
            if reader.done() or self._gives_up_on(self._read):
                reader = in_new_thread(self._keep_reading)

    def _gives_up_on(self, read: _Read | None) -> bool:
        if read is None or any(read.ended.wait(_WAIT_SECONDS) for _ in range(_WAITS)):
            return False
        with self._changed:
            if not read.ended.is_set():
                read.is_given_up = self._is_hung = True
                self._read = None
                self._note_outage(read)
                self._answer_from_memory(self._waiting)
        return read.is_given_up

    def _keep_reading(self) -> None:
        """A read that was given up still answers the lookups that memory could not, and is last."""
        while not self._stopped:
            if read := self._next_read():
                self._ask_database(read)
                if read.is_given_up:
                    return
        self._database.close()

    def _next_read(self) -> _Read | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, self._recheck_at - monotonic())
            first = list(islice(self._waiting, _LOOKUPS_PER_READ))
            lookups = {digest: self._waiting.pop(digest) for digest in first}
            rechecks = set()
            if monotonic() >= self._recheck_at:
                self._recheck_at = monotonic() + _RECHECK_SECONDS
                services = self._services.items()
                rechecks = {d for d, known in services if known.credential.state == "valid"}
            self._read = _Read(lookups, rechecks, time()) if lookups or rechecks else None
            return self._read

    def _ask_database(self, read: _Read) -> None:
        try:
            with self._database.reading() as connection:
                confirmed = valid_among(connection, read.rechecks)
                found = find_credentials(connection, list(read.lookups))
        except Exception as error:
            self._fail(read, error)
        else:
            self._finish(read, found, confirmed)

    def _fail(self, read: _Read, error: Exception) -> None:
        with self._changed:
            read.ended.set()
            if not read.is_given_up:
                self._is_hung = False
                if isinstance(error, UnusableDatabase):
                    self._note_outage(read)
        for lookup in read.lookups.values():
            lookup.set_exception(error)

    def _finish(self, read: _Read, found: dict[str, Credential], confirmed: set[str]) -> None:
        with self._changed:
            read.ended.set()
            self._is_hung, self._outage_began = False, None
            for digest in confirmed:
                self._remember(digest, self._services[digest].credential, read.started)
            unknown = (read.lookups.keys() - found.keys()) & self._services.keys()
            for digest in (read.rechecks - confirmed) | unknown:
                lapsed = self._services[digest].credential._replace(revoked_at=datetime.now(UTC))
                self._remember(digest, lapsed, read.started)
            for digest, credential in found.items():
                if credential.role == "service":
                    self._remember(digest, credential, read.started)
        for digest, lookup in read.lookups.items():
            lookup.set_result(found.get(digest))

    def _note_outage(self, read: _Read) -> None:
        self._outage_began = self._outage_began or read.started
        self._answer_from_memory(read.lookups)

    def _remember(self, digest: str, credential: Credential, checked_at: float) -> None:
        known = self._services.get(digest)
        # A late answer must not bring back a token that was revoked since it was asked for.
        if known is None or checked_at >= known.checked_at or credential.state != "valid":
            self._services[digest] = _Remembered(credential, checked_at)

    def _answer_from_memory(self, lookups: _Lookups) -> None:
        for digest in list(lookups):
            if remembered := self._in_outage(digest):
                lookups.pop(digest).set_result(remembered)

    def _in_outage(self, digest: str) -> Credential | None:
        """None where memory cannot tell."""
        known = self._services.get(digest)
        if known is None or self._outage_began is None:
            return None
        is_recent = known.checked_at >= self._outage_began - _RECENT_SECONDS
        return known.credential if is_recent or known.credential.state != "valid" else None
