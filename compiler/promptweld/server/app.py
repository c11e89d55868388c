"""Puts the routes and the editor's files together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, FastAPI, HTTPException, Response, Security
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer

from promptweld import Prompts, __version__
from promptweld.overrides import OverrideStore
from promptweld.overrides.watcher import Watcher
from promptweld.server import routes
from promptweld.server.access import Authenticate, BearerTokens, HostSignIn
from promptweld.server.models import Health
from promptweld.server.problems import answer_with_problems
from promptweld.server.rendering import rendering_routes

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def create_app(store: OverrideStore, *, authenticate: Authenticate | None = None) -> FastAPI:
    """The API and the editor, to be served or mounted at any path.

    Callers need a bearer token, unless `authenticate` is given. That function, plain or async,
    takes the request and gives an `Identity`, or None to refuse it.
    """
    watcher = Watcher(store.database.with_own_connections())
    watcher.active("")  # raises if the database went away since the store opened it
    prompts = Prompts(store.rules.release, overrides=watcher)
    prompts.warm()
    tokens = BearerTokens(store.database)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        watcher.close()
        tokens.close()

    app = FastAPI(
        title="promptweld",
        summary="Tenants' prompt overrides, held to the rules of one build.",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's pages load their scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    answer_with_problems(app)
    app.state.sign_in = HostSignIn(authenticate) if authenticate else tokens
    # This only declares the scheme in OpenAPI. The routers enforce it.
    scheme = [] if authenticate else [Security(HTTPBearer(auto_error=False))]
    for router in (
        routes.reading_routes(store),
        routes.editing_routes(store),
        routes.activating_routes(store, watcher),
        rendering_routes(prompts),
    ):
        app.include_router(router, dependencies=scheme)
    app.include_router(_page_routes())

    @app.get("/healthz")
    async def show_health() -> Health:
        """Readiness. "degraded": the database is away, and the last known overrides serve."""
        return Health(status="degraded" if watcher.outage else "ok")

    return app


def _page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    contents = {file.name: file.read_bytes() for file in (files(__package__) / "page").iterdir()}

    @router.get("/admin/assets/{name}")
    async def send_file(name: str) -> Response:
        if name not in contents:
            raise HTTPException(404)
        return Response(contents[name], 200, _PAGE_HEADERS, _MEDIA_TYPES[PurePath(name).suffix])

    @router.get("/admin/prompts")
    async def send_page() -> Response:
        return await send_file("index.html")

    # Relative targets, like every link in the page, hold wherever the application is mounted.
    @router.get("/")
    async def lead_to_page() -> Response:
        return RedirectResponse("admin/prompts")

    @router.get("/admin/prompts/")
    async def drop_slash() -> Response:
        return RedirectResponse("../prompts")

    return router
