"""Picks a tenant's arm by weighted rendezvous hashing.

Only the fragment's id, the tenant and the arm's id are hashed, so edits and releases move nobody.
"""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import sha256
from math import log
from typing import TYPE_CHECKING

from promptweld.format import VARIANT

if TYPE_CHECKING:
    from promptweld.runtime import Profile
    from promptweld.runtime.memory import Memory


def arm_hash(fragment: str, tenant: str, arm: str) -> int:
    fields = [field.encode("utf-8", "surrogatepass") for field in (fragment, tenant, arm)]
    message = b"".join([len(field).to_bytes(4, "big") + field for field in fields])
    return int.from_bytes(sha256(message).digest()[:8], "big")


def assign(fragment: str, tenant: str, weights: Mapping[str, int]) -> str:
    def score(arm: str) -> float:
        return weights[arm] / -log(((arm_hash(fragment, tenant, arm) >> 12) + 0.5) / 2**52)

    return max(sorted(arm for arm, weight in weights.items() if weight), key=score)


def add_arms(profile: Profile, tenant: str, memory: Memory) -> int:
    """The bits in which the tenant's arms differ from the default ones."""
    flips = 0
    for id in profile.experiments:
        weights = {arm["id"]: arm["weight"] for arm in profile.plan["experiments"][id]}
        flips |= profile.space.flips(VARIANT + id)[assign(id, tenant, weights)]
    return memory.keep(profile.arms, tenant, flips, 160 + flips.bit_length() // 7 + len(tenant))
