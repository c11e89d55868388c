"""A short sample of a profile's text, from which to estimate how much of it has since changed.

The text is taken as its pairs of adjacent words, and the sample is the smallest of their hashes
(a bottom-k sketch). So a mended typo moves it by little, and moving or renaming text not at all.
"""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache
from zlib import crc32

from promptweld.format.walk import sections_of, text_of
from promptweld.prove.reach import Reach

_HASHES = 100  # the estimate's standard error is then at most 5 points
_DIGITS = 6
# In Chinese and Japanese each character counts as a word. Other unspaced scripts are cut up.
# It is compiled on first use, since that takes 3 ms.
_WORD = r"[\u2e80-\U0010ffff]|[!-~]+|[^\s!-~\u2e80-\U0010ffff]{1,16}"


def fingerprint(reach: Reach) -> str:
    """Of all fixed text that the plan can send in one locale."""
    texts = [reach.plan["output_schema"] or ""]
    for section in sections_of(reach.plan):
        texts.append("".join(text_of(found.node) for found in reach.outline(section)))
        if "tool" in section:
            texts.append(section["tool"]["parameters"])
    hashes = sorted({hash for text in texts for hash in _smallest_hashes(text)})
    return "".join(f"{hash:0{_DIGITS}x}" for hash in hashes[:_HASHES])


def share_changed(before: str, after: str) -> float:
    """Of the longer of the two texts, the share that is not in the other."""
    old, new = (set(re.findall("." * _DIGITS, sample)) for sample in (before, after))
    # Past the end of a full sample, nothing is known of its text.
    known = min((max(hashes) for hashes in (old, new) if len(hashes) >= _HASHES), default="g")
    old, new = ({hash for hash in hashes if hash <= known} for hashes in (old, new))
    return 1 - len(old & new) / max(len(old), len(new)) if old or new else 0


@lru_cache(maxsize=4096)  # profiles share most of their sections
def _smallest_hashes(text: str) -> tuple[int, ...]:
    # This reads every word of a project, so the loops over words are left to `map`.
    if text.isascii():
        words = text.encode().split()
    else:
        words = " ".join(re.findall(_WORD, text)).encode(errors="replace").split()
    pairs = Counter(map(crc32, words, [0, *map(crc32, words)]))
    hashes = list(pairs)
    for pair, times in pairs.items():
        if times > 1:
            hashes += [crc32(b"%d" % repeat, pair) for repeat in range(1, times)]
    hashes.sort()
    return tuple(hash >> (32 - 4 * _DIGITS) for hash in hashes[:_HASHES])
