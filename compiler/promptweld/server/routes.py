"""The routes under /v1. Each acts for the caller's tenant, and no request can name another."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Response

from promptweld.diagnostics import has_errors
from promptweld.overrides import UNCHECKED, Descriptor, Event, OverrideStore
from promptweld.overrides.store import Unchecked
from promptweld.overrides.watcher import Watcher
from promptweld.server import models
from promptweld.server.access import Caller
from promptweld.server.expected_caller import caller_id, router_for_people
from promptweld.server.models import Page, SavedVersion
from promptweld.server.problems import diagnostic_json, json_response
from promptweld.server.status import prompt_statuses, with_status
from promptweld.text.differences import differences
from promptweld.text.parts import Counted, Slot

Limit = Annotated[int, Query(ge=1, le=200)]
Name = Annotated[str | None, Query(max_length=200)]


def reading_routes(store: OverrideStore) -> APIRouter:
    router = router_for_people("reader", "editor", "admin")
    rules = store.rules

    @router.get("/me")
    async def show_caller(caller: Caller) -> models.Session:
        """Who the caller is."""
        return models.Session(
            id=caller_id(caller),
            tenant=str(caller.tenant),
            name=caller.name,
            role=caller.role,
            locales=rules.locales,
        )

    @router.get("/status")
    def show_status(caller: Caller) -> models.Status:
        """What is in use, what this build has broken, and what awaits review."""
        return models.Status(prompts=prompt_statuses(store, caller.tenant))

    @router.get("/prompts/descriptors", response_model=Page[Descriptor])
    def list_descriptors(locale: Name = None, after: Name = None, limit: Limit = 100) -> Any:
        """The prompts that may be edited, by key."""
        locale = rules.locale(locale)
        keys = rules.keys[bisect_right(rules.keys, after or "") :][: limit + 1]
        return _page([rules.describe(key, locale) for key in keys], limit, lambda d: d.key)

    @router.get("/prompts", response_model=Page[SavedVersion])
    def list_versions(
        caller: Caller,
        key: Name = None,
        active: Annotated[bool, Query(description="Only the active versions.")] = False,
        newest: Annotated[bool, Query(description="Only each key and locale's last.")] = False,
        pending: Annotated[bool, Query(description="Only if never active or declined.")] = False,
        after: Name = None,
        limit: Limit = 100,
    ) -> Any:
        """The tenant's versions, by key and newest first."""
        found = store.versions(
            caller.tenant,
            key,
            active=active,
            newest=newest,
            pending=pending,
            after=after,
            limit=limit + 1,
        )
        return _page(with_status(store, found), limit, lambda version: version.id)

    @router.get("/prompts/{id}")
    def show_version(caller: Caller, id: str) -> SavedVersion:
        """One version."""
        return with_status(store, [store.version(caller.tenant, id)])[0]

    @router.get("/prompts/{id}/diff")
    def compare_version(
        caller: Caller,
        id: str,
        against: Annotated[str, Query(description='An id, or "default".')] = "default",
    ) -> models.Difference:
        """What turns the default, or another version, into this one."""
        version = store.version(caller.tenant, id)
        if against == "default":
            before = rules.describe(version.key, version.locale).default_body
        else:
            before = store.version(caller.tenant, against).body
        return models.Difference(segments=differences(before, version.body))

    @router.get("/audit", response_model=Page[Event])
    def list_events(
        caller: Caller,
        key: Name = None,
        after: Annotated[int | None, Query(ge=1, le=2**53)] = None,
        limit: Limit = 100,
    ) -> Any:
        """Activations, deactivations and declines, newest first."""
        found = store.audit(caller.tenant, key, after=after, limit=limit + 1)
        return _page(found, limit, lambda event: str(event.id))

    @router.post("/preview", response_model=models.Preview)
    def preview_draft(caller: Caller, draft: models.Draft) -> Response:
        """Checks a text as an activation would, and saves nothing."""
        found = store.preview(caller.tenant, draft.key, draft.body, locale=draft.locale)
        parts = [
            {"kind": "text", "text": part}
            if isinstance(part, str)
            else {"kind": "slot" if isinstance(part, Slot) else "variable", "text": part.name}
            for part in found.parts
            if not isinstance(part, Counted)
        ]
        return json_response(
            {
                "ok": not has_errors(found.diagnostics),
                "diagnostics": list(map(diagnostic_json, found.diagnostics)),
                "parts": parts,
                "tokens": found.tokens,
                "usage": list(map(vars, found.usage)),
            }
        )

    return router


def editing_routes(store: OverrideStore) -> APIRouter:
    router = router_for_people("editor", "admin")

    @router.post("/prompts", status_code=201)
    def save_version(
        caller: Caller,
        new: models.NewVersion,
        idempotency_key: Annotated[
            str | None,
            Header(max_length=200, description="A save that is sent again makes one version."),
        ] = None,
    ) -> SavedVersion:
        """Saves a version, which is not yet active."""
        version = store.create_version(
            caller.tenant,
            new.key,
            new.body,
            author=caller.name,
            locale=new.locale,
            note=new.note,
            idempotency_key=idempotency_key,
        )
        return with_status(store, [version])[0]

    @router.post("/prompts/{id}/decline")
    def decline_version(caller: Caller, id: str) -> SavedVersion:
        """Closes a version that was never active. An editor may decline only their own."""
        own_only = caller.role != "admin"
        version = store.decline(caller.tenant, id, actor=caller.name, own_only=own_only)
        return with_status(store, [version])[0]

    return router


def activating_routes(store: OverrideStore, watcher: Watcher) -> APIRouter:
    router = router_for_people("admin")

    @router.post("/prompts/{id}/activate")
    def activate_version(
        caller: Caller, id: str, request: models.Activation | None = None
    ) -> SavedVersion:
        """Activates a version, or rolls back to it."""
        replaces = request.replaces if request and request.model_fields_set else UNCHECKED
        version = store.activate(caller.tenant, id, actor=caller.name, replaces=replaces)
        watcher.refresh()
        return SavedVersion(**vars(version), behind=store.rules.is_behind(version))

    @router.delete("/prompts/active/{key}", status_code=204)
    def return_to_default(
        caller: Caller,
        key: str,
        locale: Annotated[
            str | None, Query(description='Only this locale; "*" is the version without one.')
        ] = None,
        replaces: Annotated[
            str | None,
            Query(max_length=200, description='The id believed to be active; "null" for none.'),
        ] = None,
    ) -> None:
        """Deactivates the prompt's versions."""
        store.deactivate(
            caller.tenant,
            key,
            actor=caller.name,
            locale=locale,
            replaces=_believed_active(replaces),
        )
        watcher.refresh()

    return router


def _believed_active(parameter: str | None) -> str | Unchecked | None:
    """A query has no null, and clients write it as "null" or as nothing."""
    if parameter is None:
        return UNCHECKED
    return None if parameter in ("", "null") else parameter


def _page(found: Sequence[Any], limit: int, cursor: Callable[[Any], str]) -> dict[str, Any]:
    """`found` has one item more than the limit if there is a next page."""
    return {"items": found[:limit], "next": cursor(found[limit - 1]) if found[limit:] else None}
