"""What a watcher keeps between builds."""

from __future__ import annotations

import os
from contextlib import suppress

from promptweld.driver.output import Stamp
from promptweld.driver.vocabulary import read_vocabulary
from promptweld.errors import SetupError
from promptweld.sources.files import DiskFiles
from promptweld.sources.memo import Memo
from promptweld.sources.parsed import ParsedFiles
from promptweld.text.tokens import tokenizer


class _RereadFiles(DiskFiles):
    """An unchanged file gives the same object as before, so comparing it again is free."""

    def __init__(self, root: str | os.PathLike[str], contents: Memo[bytes]) -> None:
        super().__init__(root)
        self._contents = contents

    def read(self, path: str) -> bytes:
        return self._contents.made_of(path, super().read(path), bytes)


class Memory:
    """Each build still reads every source, and trusts no event."""

    def __init__(self) -> None:
        self.parsed = ParsedFiles()
        self.verified: dict[str, Stamp] = {}
        self.digests: Memo[bytes] = Memo()
        self._contents: Memo[bytes] = Memo()
        self.is_filled = False

    def files_in(self, root: str | os.PathLike[str]) -> DiskFiles:
        self._contents.start_reading()
        return _RereadFiles(root, self._contents)

    def fill(self, encoding: str) -> None:
        """After a build. If it found all its counts cached, the next would load the vocabulary."""
        self.is_filled = True
        with suppress(SetupError):
            tokenizer(encoding, lambda: read_vocabulary(encoding))
