"""Keeps a fault that every render meets from flooding the log."""

from __future__ import annotations

from collections.abc import Hashable
from time import monotonic
from typing import Any

QUIET_SECONDS = 60


class Throttle:
    """Logs each subject at most once a minute."""

    def __init__(self) -> None:
        self._quiet_until: dict[Hashable, float] = {}

    def is_quiet(self, subject: Hashable) -> bool:
        return subject in self._quiet_until and monotonic() < self._quiet_until[subject]

    def warn(self, subject: Hashable, message: str, *arguments: object, **options: Any) -> None:
        """Takes what `logging.warning` does."""
        if not self.is_quiet(subject):
            self._quiet_until[subject] = monotonic() + QUIET_SECONDS
            import logging  # slow to import, and most processes never get here

            logging.getLogger("promptweld").warning(message, *arguments, stacklevel=2, **options)
