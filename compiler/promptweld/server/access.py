"""Who is calling, and what they may do. This is settled before a request's body is read."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from inspect import isawaitable
from time import monotonic
from typing import Annotated, Any, TypeAlias

import anyio
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.types import Message

from promptweld.overrides import UnusableDatabase
from promptweld.overrides.credentials import Credential, Role, find_credential, token_digest
from promptweld.overrides.database import Database
from promptweld.server.models import Problem

REQUEST_BYTES = 4 * 2**20
_LOOKUP_SECONDS = 1
_RETRY_SECONDS = 2


@dataclass(frozen=True)
class Identity:
    """`name` is recorded as author and actor, and `review` tells people apart by it."""

    tenant: str
    name: str
    role: Role


Authenticate: TypeAlias = Callable[[Request], Identity | Awaitable[Identity | None] | None]


class BearerTokens:
    """Each request looks its token up. In an outage, services that were seen before still pass."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._services: dict[str, Credential] = {}
        self._retry_at: float | None = None  # set during an outage

    async def identify(self, request: Request) -> Identity:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        found = (
            await self._find(token_digest(token.strip())) if scheme.lower() == "bearer" else None
        )
        if found is None or found.state != "valid":
            why = f"the token is {found.state}" if found else "a valid bearer token is needed"
            raise HTTPException(401, why, {"WWW-Authenticate": "Bearer"})
        return Identity(found.tenant, found.name, found.role)

    async def _find(self, digest: str) -> Credential | None:
        known = self._services.get(digest)
        if known and self._retry_at is not None:
            if monotonic() < self._retry_at:
                return known
            self._retry_at = monotonic() + _RETRY_SECONDS  # so that only this request waits
        try:
            with anyio.fail_after(_LOOKUP_SECONDS if known else None):
                found = await anyio.to_thread.run_sync(
                    find_credential, self._database, digest, abandon_on_cancel=True
                )
        except (UnusableDatabase, TimeoutError):
            if known is None:
                raise
            self._retry_at = monotonic() + _RETRY_SECONDS
            return known
        self._retry_at = None
        if found and found.role == "service":
            self._services[digest] = found
        else:
            self._services.pop(digest, None)
        return found


class HostSignIn:
    """The host application's own sign-in. It may rest on cookies, which other sites can spend."""

    def __init__(self, authenticate: Authenticate) -> None:
        self._authenticate = authenticate

    async def identify(self, request: Request) -> Identity:
        if request.method != "GET" and _is_cross_origin(request):
            raise HTTPException(403, "a page of another origin may not send this request")
        found = await run_in_threadpool(self._authenticate, request)
        identity = await found if isawaitable(found) else found
        if identity is None:
            raise HTTPException(401, "sign in first")
        return identity


def _is_cross_origin(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def router_for(*roles: Role) -> APIRouter:
    """Routes that only these roles may call."""

    class Guarded(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                identity = await request.app.state.sign_in.identify(request)
                if identity.role not in roles:
                    needed = " or ".join(roles)
                    raise HTTPException(403, f"this needs the role {needed}, not {identity.role}")
                request.scope["promptweld.identity"] = identity
                response = await handle(_with_limited_body(request))
                response.headers["Cache-Control"] = "no-store"
                return response

            return guarded

    refusals: dict[int | str, Any] = {
        status: {"model": Problem} for status in (400, 401, 403, 404, 413, 422, 503)
    }
    return APIRouter(prefix="/v1", route_class=Guarded, responses=refusals)


def _with_limited_body(request: Request) -> Request:
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > REQUEST_BYTES:
            raise HTTPException(413, f"the request passes the limit of {REQUEST_BYTES >> 20} MiB")
        return message

    return Request(request.scope, receive)


async def _caller(request: Request) -> Identity:
    identity: Identity = request.scope["promptweld.identity"]
    return identity


Caller: TypeAlias = Annotated[Identity, Depends(_caller)]
