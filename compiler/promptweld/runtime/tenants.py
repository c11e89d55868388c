"""What one tenant's overrides mean for one build."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING

from promptweld.diagnostics import has_errors
from promptweld.errors import ContextError, OverrideError
from promptweld.format import digest_of
from promptweld.format.override import Override, OverrideSource
from promptweld.lower.override_checks import parse_override
from promptweld.lower.override_text import lower_override, override_body, written_fragment
from promptweld.runtime import Release
from promptweld.runtime.counting import meter_of
from promptweld.runtime.memory import Memory

if TYPE_CHECKING:
    from promptweld.format.plan import Fragment, Plan

_COUNTS_BYTES = 16 * 2**20
_log = logging.getLogger("promptweld")


class TenantView:
    """One state of a tenant's overrides. `tag` sets its renders apart in the lookup tables."""

    __slots__ = ("_served", "_views", "active", "skipped", "tag", "tenant", "unknown")

    def __init__(self, views: TenantViews, tenant: str | None, active: Sequence[Override]) -> None:
        self._views = views
        self.tenant = tenant
        self.active = active
        self.unknown = ""  # why the overrides cannot be known
        self._served = {(o.key, o.locale): o for o in active if views.can_serve(o)}
        self.skipped = [override for override in active if not views.can_serve(override)]
        self.tag = next(views.serials) << len(views.release.space.names)

    def override(self, key: str, locale: str) -> Override | None:
        return self._served.get((key, locale)) or self._served.get((key, None))

    def fragment(self, plan: Plan, id: str, locale: str) -> Fragment:
        """An overridable fragment as it is served to this tenant."""
        if self.unknown:
            raise OverrideError(self.unknown)
        if self.tenant is None:
            raise ContextError(f'"{id}" can be overridden, so `tenant` must be given')
        override = self.override(id, locale)
        if override is None:
            return plan["fragments"][id]
        written = written_fragment(id, plan["fragments"][id])
        index = self._views.release.index
        template, found = parse_override(written, override, index, plan["always"], [locale])
        if has_errors(found):
            raise OverrideError(
                f'version {override.number} of "{override.key}" for tenant "{self.tenant}" does '
                f"not fit this build: {'; '.join(mistake.message for mistake in found)}",
                found,
            )
        body = override_body(written, override, template, locale, self._views.count)
        return lower_override(body, plan["fragments"], self._views.count)


class TenantViews:
    def __init__(self, source: OverrideSource, release: Release, memory: Memory) -> None:
        self.source = source
        self.release = release
        self._count_tokens = meter_of(release).count
        self._counts: dict[str, int] = {}
        self._counts_memory = Memory(_COUNTS_BYTES)
        self.serials = count(1)
        self._memory = memory
        self._overridable = {
            key for entry in release.index["profiles"].values() for key in entry["overridable"]
        }
        self._views: dict[str, TenantView] = {}
        self._anonymous = TenantView(self, None, ())
        self._plain = TenantView(self, "", ())
        self._unknown = TenantView(self, "", ())

    def count(self, text: str) -> int:
        """Counts are small and slow to make, so they are kept apart from the texts, and longer."""
        digest = digest_of(text.encode())
        tokens = self._counts.get(digest)
        if tokens is None:
            tokens = self._counts_memory.keep(self._counts, digest, self._count_tokens(text), 200)
        return tokens

    def can_serve(self, override: Override) -> bool:
        locales = (None, *self.release.index["locales"])
        return override.key in self._overridable and override.locale in locales

    def view(self, tenant: str | None) -> TenantView:
        if tenant is None:
            return self._anonymous
        try:
            active = self.source.active(tenant)
        except OverrideError as error:
            self._unknown.unknown = str(error)
            return self._unknown
        if not active:
            return self._plain
        view = self._views.get(tenant)
        if view is not None and view.active is active:
            return view
        view = TenantView(self, tenant, active)
        for override in view.skipped:
            _log.warning(
                "prompt.override.skipped: version %d of %r for tenant %r is not served, "
                "since this build does not let it be overridden",
                *(override.number, override.key, tenant),
            )
        return self._memory.keep(self._views, tenant, view, 600)
