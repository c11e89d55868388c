"""Why a build is not loaded."""

from promptweld.errors import IntegrityError
from promptweld.format import FORMAT, INDEX_FILE

__all__ = ["IntegrityError"]


def no_index(build: str, error: OSError) -> IntegrityError:
    advice = "give a folder that `promptweld build` wrote, or a release zip"
    return IntegrityError(f"{unreadable(build, INDEX_FILE, error)}; {advice}")


def unreadable(build: str, path: str, error: OSError) -> IntegrityError:
    return IntegrityError(f"{build}: cannot read {path}: {error.strerror}")


def damaged_index(build: str) -> IntegrityError:
    return IntegrityError(f"{build}: {INDEX_FILE} is damaged; build again")


def unknown_format(build: str, format: object) -> IntegrityError:
    return IntegrityError(
        f"{build} has format {format!r}, and this promptweld reads formats up to {FORMAT}; "
        "upgrade promptweld"
    )


def not_pinned(build: str, digest: str, pin: str | None) -> IntegrityError:
    return IntegrityError(f"{build} is the build {digest}, not {pin}")


def outside(build: str, path: str) -> IntegrityError:
    return IntegrityError(f"{build}: {INDEX_FILE} names {path}, outside the build")


def changed(build: str, path: str) -> IntegrityError:
    return IntegrityError(f"{build}: {path} does not match its digest in {INDEX_FILE}")


def misfit(build: str, profile: str) -> IntegrityError:
    return IntegrityError(f'{build}: the bundle "{profile}" does not fit the index')
