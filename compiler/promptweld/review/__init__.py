"""Explains a build, and compares it with another."""

from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]  # a part of what a command prints with `--format json`
