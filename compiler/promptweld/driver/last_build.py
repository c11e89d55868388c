"""What the last build read and found, and how much of that still holds. Only content decides."""

from __future__ import annotations

import marshal
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from promptweld.diagnostics import Diagnostic, Place
from promptweld.driver.cache import ProjectCache
from promptweld.sources.memo import Memo
from promptweld.sources.tree import FRAGMENTS, SourceTree

if TYPE_CHECKING:
    from promptweld.assemble.catalog import Catalog
    from promptweld.assemble.index import ProfileRecord
    from promptweld.assemble.project import Assembly
    from promptweld.driver.inputs import ProfileInputs
    from promptweld.sources.profiles import Profile

Findings = tuple[list[Diagnostic], list[dict[str, Any]], str | None]


class LastBuild:
    """Asks the tree all that the last build asked, and notes which answers differ."""

    def __init__(
        self,
        tree: SourceTree,
        cache: ProjectCache,
        tag_filter: bool,
        file_digests: Memo[bytes] | None = None,
    ) -> None:
        self._file_digests = file_digests or Memo()
        self._file_digests.start_reading()
        self._tree = tree
        self._cache = cache
        self._name = "last" if tag_filter else "last-unfiltered"
        self._stored: dict[str, Any] = cache.read(self._name) or {"answers": {}, "records": {}}
        self._answers = {request: self._digest(request) for request in self._stored["answers"]}
        self._changed = [r for r, old in self._stored["answers"].items() if self._answers[r] != old]
        self._edited = {request[1] for request in self._changed}
        self._inputs: ProfileInputs | None = None
        self._digests: dict[str, bytes] = {}  # of each profile's inputs
        tree.requests.clear()

    def _digest(self, request: tuple[Any, ...]) -> bytes:
        answer = self._tree.request(*request)
        if isinstance(answer, bytes):
            return self._file_digests.made_of(request[1], answer, _sha256)
        return ascii(answer).encode()

    def findings(self) -> Findings | None:
        """Its diagnostics, summaries and digest, if no source has changed."""
        if self._changed or not self._answers:
            return None
        diagnostics, summaries, digest = self._stored["findings"]
        return [_thaw(*frozen) for frozen in diagnostics], summaries, digest

    def has_seen(self, path: str) -> bool:
        return path not in self._edited and ("read", path, FRAGMENTS) in self._answers

    def recall(self, catalog: Catalog, profile: Profile, reached: set[str]) -> ProfileRecord | None:
        """The profile's record, if nothing that went into it has changed."""
        from promptweld.assemble.index import ProfileRecord
        from promptweld.driver.inputs import ProfileInputs

        if self._inputs is None:
            answers = self._current_answers().items()
            files = {request[1]: digest for request, digest in answers if request[0] == "read"}
            self._inputs = ProfileInputs(catalog, files)
        digest = self._digests[profile.name] = self._inputs.digest(profile, reached)
        if (stored := self._stored["records"].get(digest)) is None:
            return None
        record = ProfileRecord(*marshal.loads(stored))
        return record._replace(diagnostics=[_thaw(*frozen) for frozen in record.diagnostics])

    def _current_answers(self) -> dict[tuple[Any, ...], bytes]:
        requests = list(self._tree.requests)
        self._answers = {r: self._answers.get(r) or self._digest(r) for r in requests}
        return self._answers

    def replace(self, assembly: Assembly, findings: Findings) -> None:
        """Stores a build. Only profiles for which `recall` was called can be recalled from it."""
        old = self._stored["records"]
        records = {
            digest: old.get(digest) or _encode(record)
            for name, record in assembly.records.items()
            if (digest := self._digests.get(name))
        }
        stored = {
            "answers": self._current_answers(),
            "findings": (_freeze(tuple(findings[0])), *findings[1:]),
            "records": records,
        }
        self._cache.write(self._name, stored)


def _sha256(data: bytes) -> bytes:
    return sha256(data).digest()


def _encode(record: ProfileRecord) -> bytes:
    """Each on its own, since a build that finds no change decodes none."""
    plain = record._asdict() | {"diagnostics": _freeze(tuple(record.diagnostics))}
    return marshal.dumps(tuple(plain.values()))


def _freeze(value: Any) -> Any:
    """Named tuples as plain ones, which is all that `marshal` takes."""
    return tuple(map(_freeze, value)) if isinstance(value, tuple) else value


def _thaw(*frozen: Any) -> Diagnostic:
    diagnostic = Diagnostic(*frozen)
    related = tuple((Place(*place), note) for place, note in diagnostic.related)
    return diagnostic._replace(place=Place(*diagnostic.place), related=related)
