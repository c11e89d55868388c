"""`POST /v1/render`, through which services in other languages get whole prompts."""

from typing import Annotated, Any, Literal

import anyio
from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, Field, StrictBool, StrictInt

from promptweld import Prompts
from promptweld.errors import ContextError
from promptweld.overrides.records import NAME_CHARACTERS, checked_name
from promptweld.server.access import Caller, Identity, router_for
from promptweld.server.models import StrictRequest
from promptweld.server.problems import json_response
from promptweld.server.queues import Queues

Provider = Literal["anthropic", "openai-chat", "openai-responses", "bedrock", "gemini"]


class RenderRequest(StrictRequest):
    profile: str = Field(max_length=NAME_CHARACTERS)
    context: dict[str, Any] | None = None
    variables: dict[str, Any] | None = None
    locale: str | None = Field(None, max_length=NAME_CHARACTERS)
    variants: dict[str, str] | None = Field(None, description="Forces arms, for evals.")
    tenant: Annotated[str, Field(max_length=NAME_CHARACTERS)] | StrictInt | None = Field(
        None, description="Needed with a token for all tenants. Any other may name only its own."
    )
    user: StrictBool = Field(True, description="false leaves the user message out.")
    provider: Provider | None = Field(None, alias="for", description="Adds `request` to the reply.")


class Example(BaseModel):
    user: str
    assistant: str


class Tool(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]


class Rendered(BaseModel):
    tools: list[Tool]
    system: str
    examples: list[Example]
    user: str
    receipt: dict[str, Any]
    meta: dict[str, Any] = Field(description="The profile's `meta`.")
    request: dict[str, Any] | None = Field(None, description="The arguments for the SDK in `for`.")


def rendering_routes(prompts: Prompts) -> APIRouter:
    router = router_for("service", queued=False)
    queues = Queues()  # by the tenant that is rendered for, which one caller may vary
    # Apart from FastAPI's threads, which a hung database fills.
    renderers = anyio.CapacityLimiter(8)

    def render(request: RenderRequest, tenant: str) -> Response:
        arguments: dict[str, Any] = vars(request) | {"tenant": tenant}
        provider = arguments.pop("provider")
        prompt = prompts.render(**arguments)
        examples = [{"user": user, "assistant": answer} for user, answer in prompt.examples]
        reply: dict[str, Any] = {"system": prompt.system, "examples": examples, "user": prompt.user}
        reply |= {"tools": prompt.tools, "receipt": prompt.receipt, "meta": prompt.meta}
        if provider:
            reply["request"] = getattr(prompt, provider.replace("-", "_"))()
        return json_response(reply)

    @router.post("/render", response_model=Rendered)
    async def render_prompt(caller: Caller, request: RenderRequest) -> Response:
        """A whole prompt, with the tenant's overrides and A/B arms."""
        tenant = _tenant_for(caller, request.tenant)
        async with queues.turn(tenant):
            return await anyio.to_thread.run_sync(render, request, tenant, limiter=renderers)

    return router


def _tenant_for(caller: Identity, named: str | int | None) -> str:
    if caller.all_tenants:
        if named is None or not str(named).strip():
            raise ContextError("this token serves all tenants, so the request needs `tenant`")
        return str(named)
    own = checked_name("tenant", caller.tenant)
    if named is not None and str(named) != own:
        raise HTTPException(403, "this token may render only for its own tenant")
    return own
