"""Load prompts that `promptweld build` compiled, and render them.

Each module that it imports costs a first render about 7% of its time. So all that it needs is in
three: this one, `runtime` and `format`. The rest is imported when it is used.
"""

from __future__ import annotations

from functools import partial
from operator import call

from promptweld import runtime
from promptweld.format import LOCALE, MALFORMED, Writer
from promptweld.runtime import Profile, open_release

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    import promptweld.runtime.arguments
    import promptweld.runtime.assignment
    import promptweld.runtime.budget
    import promptweld.runtime.counting
    import promptweld.runtime.details
    import promptweld.runtime.generated
    import promptweld.runtime.indexed
    import promptweld.runtime.memory
    import promptweld.runtime.providers
    import promptweld.runtime.refusals
    import promptweld.runtime.replies
    import promptweld.runtime.tenants  # noqa: F401
    from promptweld.errors import (
        BudgetError,
        ContextError,
        IntegrityError,
        OutputError,
        OverrideError,
        PromptError,
        VariableError,
    )
    from promptweld.format import SectionText
    from promptweld.format.override import OverrideSource
    from promptweld.format.plan import Section
    from promptweld.runtime import Release
    from promptweld.runtime.details import Details
    from promptweld.runtime.memory import Memory
    from promptweld.runtime.receipt import RenderedSection
    from promptweld.runtime.tenants import TenantView, TenantViews
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'promptweld' has no attribute {name!r}")
        import promptweld.errors

        return getattr(promptweld.errors, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = "0.2.0"
__all__ = [
    "BudgetError",
    "ContextError",
    "IntegrityError",
    "OutputError",
    "OverrideError",
    "Prompt",
    "PromptError",
    "Prompts",
    "VariableError",
    "load",
]

# A profile's first renders walk its plan. So many take about as long as generating its function.
WALKS = 30
_NO_VARIABLES: Mapping[str, Any] = {}


def load(
    path: str | os.PathLike[str] = "build",
    *,
    digest: str | None = None,
    profiles: Iterable[str] | None = None,
    overrides: str | OverrideSource | None = None,
    on_render: Callable[[Prompt], object] | None = None,
) -> Prompts:
    """Verifies and loads a build folder or a release zip.

    `digest` pins the build, and `profiles` narrows it. `overrides` is the URL of the database
    that holds tenants' edits. `on_render` is handed each prompt, for metrics.
    """
    release = open_release(path, digest, profiles)
    if isinstance(overrides, str):
        from promptweld.overrides import watch_overrides

        overrides = watch_overrides(overrides)
    return Prompts(release, overrides=overrides, on_render=on_render)


class Prompt:
    """Only its text is made by `render`. The rest is worked out when it is asked for."""

    # `render` sets these itself: a constructor would take a tenth of its time.
    __slots__ = ("_details", "system", "tenant", "user")
    system: str
    user: str
    tenant: str | None
    _details: Details | tuple[Any, ...]  # until they are needed, a function and its arguments

    def _detailed(self) -> Details:
        details = self._details
        if isinstance(details, tuple):
            details = self._details = call(*details)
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
        return self._detailed().meta()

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
        return runtime.replies.validate(reply, self._detailed().output_schema())


def details_of(prompt: Prompt) -> Details:
    """For promptweld's own use, as in the report."""
    return prompt._detailed()


def _restored(tenant: str | None, details: Details, system: str, user: str) -> Prompt:
    prompt = Prompt()
    prompt.system, prompt.user, prompt.tenant, prompt._details = system, user, tenant, details
    return prompt


class _OpenMembers(dict[str, int]):
    """The bits of an open axis's values. Undeclared ones are usual there, so must be quick too."""

    def __missing__(self, value: object) -> int:
        if type(value) is not str:
            raise KeyError(value)
        return 0


class Prompts:
    """One verified build. It never changes, and threads may share it."""

    def __init__(
        self,
        release: Release,
        *,
        overrides: OverrideSource | None = None,
        on_render: Callable[[Prompt], object] | None = None,
        enforce: bool = True,
    ) -> None:
        self.release = release
        self._on_render = on_render
        self._enforce = enforce
        self._memory: Memory | None = None
        self._space = space = release.space
        # A context starts as the defaults, and each value given flips the bits that it changes.
        self._default_context = space.defaults
        self._flips = {axis: space.flips(axis) for axis in space.axes}
        self._members = {
            axis: _OpenMembers(space.bits[axis]) if declared.get("open") else space.bits[axis]
            for axis, declared in space.axes.items()
            if "any_of" in declared
        }
        self._locales = space.flips(LOCALE)
        self._profiles: dict[Any, Profile] = {}
        self._tenants: TenantViews | None = None
        if overrides is not None:
            self._tenants = runtime.tenants.TenantViews(overrides, release, self._shared_memory())

    def __copy__(self) -> Prompts:
        return self

    def __deepcopy__(self, memo: object) -> Prompts:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self._tenants is not None:
            raise TypeError("a build with overrides cannot be pickled; call `load` in each process")
        return partial(Prompts, on_render=self._on_render, enforce=self._enforce), (self.release,)

    @property
    def digest(self) -> str:
        """Identifies the build; `load(digest=…)` takes it."""
        return self.release.digest

    @property
    def profiles(self) -> tuple[str, ...]:
        return self.release.profiles

    def warm(self) -> None:
        """Loads the tokenizer and decodes every profile now, so that no request waits for it."""
        runtime.counting.meter_of(self.release).load_tokenizer()
        for name in self.profiles:
            profile = self._profile(name)
            if profile.templates:
                profile.templates.warm()
            if not profile.generated:
                self._generate(profile)

    def close(self) -> None:
        """Stops watching the override store, if there is one."""
        if self._tenants:
            self._tenants.source.close()

    def render(
        self,
        profile: str,
        *,
        context: Mapping[str, Any] | None = None,
        variables: Mapping[str, Any] | None = None,
        locale: str | None = None,
        tenant: str | None = None,
        variants: Mapping[str, str] | None = None,
        user: bool = True,
    ) -> Prompt:
        """The profile's prompt in one context. It is within its budget, or this raises.

        `user=False` leaves the user message out, and needs nothing that only that message does.
        """
        # The usual arguments are looked up here, since each call costs a twentieth of a render.
        loaded = self._profiles.get(profile) or self._profile(profile)
        if not user and loaded.has_budget:
            loaded = self._without_user(profile)

        bits = self._default_context
        if context:
            for axis, value in context.items():
                try:
                    if type(value) is str:
                        bits ^= self._flips[axis][value]
                        continue
                    if type(value) is list:
                        members = self._members[axis]
                        for member in value:
                            bits |= members[member]
                        continue
                except (KeyError, TypeError):
                    pass
                bits = runtime.arguments.with_axis(self._space, bits, axis, value)
        if locale is not None:
            try:
                bits ^= self._locales[locale]
            except (KeyError, TypeError):
                bits = runtime.arguments.with_locale(self._space, bits, locale)
        if tenant is not None:
            if type(tenant) is not str or not tenant:
                tenant = runtime.arguments.tenant_text(tenant)
            if loaded.experiments:
                flip = loaded.arms.get(tenant)
                if flip is None:
                    flip = runtime.assignment.add_arms(loaded, tenant, self._shared_memory())
                bits ^= flip
        if variants:
            bits = runtime.arguments.with_variants(self._space, bits, variants)
            variants = dict(variants)  # the receipt is made later
        if bits & loaded.required:
            raise runtime.arguments.missing_axis(self._space, loaded.name, bits & loaded.required)
        view = None
        if self._tenants is not None:
            view = self._tenants.view(tenant)
            bits |= view.tag

        write = loaded.generated or self._writer(loaded)
        prompt: Prompt = write(bits, variables or _NO_VARIABLES, tenant, view, variants)
        return prompt if self._on_render is None else self._observed(prompt, loaded)

    def _writer(self, profile: Profile) -> Callable[..., Prompt]:
        profile.walks += 1
        return partial(_walk, profile) if profile.walks <= WALKS else self._generate(profile)

    def _generate(self, profile: Profile) -> Callable[..., Prompt]:
        try:
            profile.generated = runtime.generated.generate(profile, self._shared_memory(), Prompt)
        except MALFORMED:
            raise profile.misfit() from None
        return profile.generated

    def _shared_memory(self) -> Memory:
        if self._memory is None:
            memory = runtime.memory.Memory()
            self._memory = self._memory or memory  # another thread may have been quicker
        return self._memory

    def _observed(self, prompt: Prompt, profile: Profile) -> Prompt:
        if self._on_render is not None and profile.has_budget:
            try:
                self._on_render(prompt)
            except Exception:
                runtime.counting.meter_of(self.release).throttle.warn(
                    ":observer", "prompt.observer.failed", exc_info=True
                )
        return prompt

    def fragment(self, id: str, *, profile: str | None = None, **keywords: Any) -> str:
        """The body of an indexed fragment; with `profile`, only of one that it indexes.

        It takes `render`'s keywords.
        """
        id = id if isinstance(id, str) else repr(id)  # a model's tool call may hold any JSON
        key: Any = (id, profile)  # no profile has such a name
        if key not in self._profiles:
            name, section = runtime.indexed.find_indexed(self.release, id, profile)
            self._profiles[key] = self._arranged(name, section)
        return self.render(key, **keywords).system

    def _profile(self, name: str) -> Profile:
        return self._profiles.get(name) or self._profiles.setdefault(name, self._arranged(name))

    def _without_user(self, name: str) -> Profile:
        key = (name,)  # no profile has such a name
        if key not in self._profiles:
            self._profiles[key] = self._arranged(name, with_user=False)
        return self._profiles[key]

    def _arranged(self, name: str, only: Section | None = None, with_user: bool = True) -> Profile:
        with_overrides = self._tenants is not None
        try:
            profile = Profile(self.release, name, only, with_user, with_overrides, self._enforce)
        except MALFORMED:
            raise runtime.refusals.misfit(self.release.name, name) from None
        if profile.is_dynamic:
            from promptweld.runtime.templates.evaluation import Templates

            profile.templates = Templates(profile, self._shared_memory())
        return profile


def _walk(
    profile: Profile,
    bits: int,
    variables: Mapping[str, Any],
    tenant: str | None,
    view: TenantView | None,
    forced: Mapping[str, str] | None,
) -> Prompt:
    """Renders by following the plan, which needs no preparation."""
    declared = profile.release.index["variables"]
    if not variables.keys() <= declared.keys():
        raise runtime.arguments.unknown_variable(variables, declared)
    values = {**profile.defaults, **variables}
    bits |= profile.inspect(values)
    evaluation = profile.templates and profile.templates.start(bits, view, variables)
    writer = evaluation or Writer(profile.plan, profile.space, bits, view)
    written: list[list[SectionText]] = []  # for each tool, and then for each message
    texts = []
    bound = 0
    for sections in (*zip(profile.tools), *profile.messages):
        written.append([])
        parts = []
        after = None
        for section in sections:
            if text := writer.section(section, after):
                written[-1].append(text)
                pieces = text.texts[:1]
                for number, name in enumerate(text.names, 1):
                    pieces += profile.text_of(name, values), text.texts[number]
                    bound += len(values[name].encode("utf-8", "surrogatepass"))
                bound += text.bound + (section["tool"]["tokens"] if "tool" in section else 0)
                if text.shows:
                    parts += pieces
                    after = section["kind"]
        texts.append("".join(parts))
    del texts[: len(profile.tools)]

    prompt = Prompt()
    prompt.system, prompt.user, prompt.tenant = texts[0], texts[-1], tenant
    request = values, bits, tenant, view, forced, evaluation
    prompt._details = (lambda: runtime.details.of_walk(profile, texts, written, *request),)
    if bound > profile.warn:
        runtime.budget.check_budget(prompt._detailed(), bound)
    return prompt
