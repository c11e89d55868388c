"""A rendered prompt. Only its text is made by `render`; the rest is worked out when asked for."""

from __future__ import annotations

import json

from promptweld import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    import promptweld.runtime.providers
    import promptweld.runtime.replies  # noqa: F401
    from promptweld.runtime.details import Details
    from promptweld.runtime.receipt import RenderedSection


class Prompt:
    # `render` sets these itself: a constructor would take a tenth of its time.
    __slots__ = ("_details", "system", "tenant", "user")
    system: str
    user: str
    tenant: str | None
    _details: Details | tuple[Any, ...]  # until they are needed, a function and its arguments

    def _detailed(self) -> Details:
        details = self._details
        if isinstance(details, tuple):
            details = self._details = details[0](*details[1:])
        return details

    def __repr__(self) -> str:
        return f"<Prompt {self.profile!r}, {sum(map(len, self._detailed().texts)):,} characters>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.tenant, self._detailed(), self.system, self.user)

    def __deepcopy__(self, memo: object) -> Prompt:
        """Its build never changes, so even a deep copy shares it."""
        return _restored(self.tenant, self._detailed(), self.system, self.user)

    @property
    def profile(self) -> str:
        return self._detailed().header["profile"]

    @property
    def locale(self) -> str:
        return self._detailed().locale()

    @property
    def budget(self) -> Mapping[str, Any]:
        """With a scale, `scale` and `overhead` are those of the prompt's locale."""
        return self._detailed().budget()

    @property
    def meta(self) -> dict[str, Any]:
        """The profile's `meta`, or an empty dict. Each call gives a copy of its own."""
        return dict(json.loads(self._detailed().header.get("meta", "{}")))

    @property
    def examples(self) -> list[tuple[str, str]]:
        """The example turns between `system` and `user`, as pairs of question and answer."""
        return self._detailed().examples()

    @property
    def blocks(self) -> list[tuple[str, bool]]:
        """`system` in pieces, each with whether it ends a cached prefix."""
        return self._detailed().blocks()

    @property
    def tokens(self) -> int:
        """The exact count of all messages, in the build's encoding. It may load the tokenizer."""
        return self._detailed().tokens()

    @property
    def total_tokens(self) -> int:
        """What the budget is held against: `tokens`, the tools and the output schema."""
        return self._detailed().total_tokens()

    @property
    def tools(self) -> list[dict[str, Any]]:
        """Those that are sent, as `{name, description, parameters}`. Each call makes new ones."""
        return self._detailed().tools()

    @property
    def sections(self) -> tuple[RenderedSection, ...]:
        """What is in the prompt, in order. A fragment in a slot follows the one that it is in."""
        return self._detailed().sections()

    @property
    def receipt(self) -> dict[str, Any]:
        """What was rendered, ready for `json.dumps`. It holds no values and no text."""
        return self._detailed().receipt()

    def anthropic(
        self,
        *,
        history: Iterable[Any] = (),
        extra_tools: Iterable[Any] = (),
        cache_markers: bool = True,
    ) -> dict[str, Any]:
        """Keyword arguments for `client.messages.create`, less `model` and `max_tokens`.

        In all five methods, `history` is the conversation so far, in the SDK's own shape. It
        comes after the examples and before the user message. `extra_tools`, in the SDK's shape too,
        follow the profile's tools. Neither counts toward the budget.
        """
        return runtime.providers.anthropic(self._detailed(), history, extra_tools, cache_markers)

    def openai_chat(
        self,
        *,
        history: Iterable[Any] = (),
        extra_tools: Iterable[Any] = (),
        cache_markers: bool = False,
    ) -> dict[str, Any]:
        """For `client.chat.completions.create`, less `model`. Markers need gpt-5.6 or later."""
        return runtime.providers.openai_chat(self._detailed(), history, extra_tools, cache_markers)

    def openai_responses(
        self,
        *,
        history: Iterable[Any] = (),
        extra_tools: Iterable[Any] = (),
        cache_markers: bool = False,
    ) -> dict[str, Any]:
        """For `client.responses.create`, less `model`. Markers need gpt-5.6 or later."""
        return runtime.providers.openai_responses(
            self._detailed(), history, extra_tools, cache_markers
        )

    def bedrock(
        self,
        *,
        history: Iterable[Any] = (),
        extra_tools: Iterable[Any] = (),
        cache_markers: bool = True,
    ) -> dict[str, Any]:
        """For boto3's `client.converse`, less `modelId`."""
        return runtime.providers.bedrock(self._detailed(), history, extra_tools, cache_markers)

    def gemini(
        self, *, history: Iterable[Any] = (), extra_tools: Iterable[Any] = ()
    ) -> dict[str, Any]:
        """For `client.models.generate_content`, less `model`. Gemini caches without markers."""
        return runtime.providers.gemini(self._detailed(), history, extra_tools)

    def validate_output(self, reply: str | None) -> Any:
        """The reply as JSON, checked against the profile's output schema, or `OutputError`."""
        return runtime.replies.validate(
            reply, json.loads(self._detailed().header["output_schema"] or "null")
        )


def details_of(prompt: Prompt) -> Details:
    """For promptweld's own use, as in the report."""
    return prompt._detailed()


def _restored(tenant: str | None, details: Details, system: str, user: str) -> Prompt:
    prompt = Prompt()
    prompt.system, prompt.user, prompt.tenant, prompt._details = system, user, tenant, details
    return prompt
