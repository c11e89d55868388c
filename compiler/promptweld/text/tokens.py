"""Exact token counts, by tiktoken, from a vocabulary that the caller supplies."""

from __future__ import annotations

import re
import threading
from binascii import a2b_base64
from collections.abc import Callable
from io import BytesIO
from itertools import count

from promptweld import limits
from promptweld.errors import PromptError

# What tiktoken expects of each vocabulary, and the pattern that it splits text with.
# A test holds both against the installed tiktoken.
VOCABULARY_SHA256 = {
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
}
VOCABULARY_BYTES = {"o200k_base": 3_613_922, "cl100k_base": 1_681_126}
_CHUNK_BYTES = 2**15
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SUFFIX = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
SPLIT_PATTERNS = {
    "o200k_base": (
        rf"{_LEAD}{_UPPER}*{_LOWER}+{_SUFFIX}|{_LEAD}{_UPPER}+{_LOWER}*{_SUFFIX}"
        r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    ),
    "cl100k_base": (
        rf"'(?i:[sdmt]|ll|ve|re)|{_LEAD}+"
        r"\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
}


class UncountableText(PromptError):
    """The text would crash the tokenizer."""


def overlong_whitespace(text: str) -> int | None:
    """Where a run of white space that is too long to count starts, if there is one."""
    if len(text) <= limits.WHITESPACE_RUN:
        return None
    run = re.search(rf"(?<!\s)\s{{{limits.WHITESPACE_RUN + 1}}}", text)
    return run.start() if run else None


class Tokenizer:
    def __init__(self, name: str, vocabulary: bytes) -> None:
        import tiktoken

        # Each line is a token and its rank, in rank order; the digest has vouched for that.
        # Splitting a few lines at a time reuses their memory, and saves 6 ms.
        ranks: dict[bytes, int] = {}
        lines = BytesIO(vocabulary)
        while chunk := lines.read(_CHUNK_BYTES) + lines.readline():
            ranks.update(zip(map(a2b_base64, chunk.split()[::2]), count(len(ranks))))
        self._encode = tiktoken.Encoding(
            name, pat_str=SPLIT_PATTERNS[name], mergeable_ranks=ranks, special_tokens={}
        ).encode_ordinary

    def count(self, text: str) -> int:
        if overlong_whitespace(text) is not None:
            raise UncountableText(
                f"a run of more than {limits.WHITESPACE_RUN:,} white-space characters "
                "cannot be counted"
            )
        return len(self._encode(text))


_loaded: dict[str, Tokenizer] = {}
_loading = threading.Lock()


def is_loaded(name: str) -> bool:
    return name in _loaded


def tokenizer(name: str, read_vocabulary: Callable[[], bytes]) -> Tokenizer:
    """One tokenizer of each name serves the whole process, whatever builds it loads."""
    if name not in _loaded:
        with _loading:
            if name not in _loaded:
                _loaded[name] = Tokenizer(name, read_vocabulary())
    return _loaded[name]
