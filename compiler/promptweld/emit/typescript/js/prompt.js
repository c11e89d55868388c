// A rendered prompt. Only its text is made by `render`; the rest is worked out when asked for.

import { createHash } from "node:crypto";
import { budgetOf, valuesOf } from "./budget.js";
import { anthropic, bedrock, gemini, openaiChat, openaiResponses } from "./providers.js";
import { order } from "./values.js";
/** @import { Receipt, RenderedSection, RequestOptions } from "./api.js" */
/** @import { Mark, State } from "./linked.js" */
/** @import { Section } from "./program.js" */

export class Prompt {
  #state;

  constructor(/** @type {State} */ state) {
    const { linked, system, user, tenant } = (this.#state = state);
    this.profile = linked.profile.name;
    this.system = system;
    this.user = user;
    this.tenant = tenant === undefined || tenant === null ? null : `${tenant}`;
  }

  get locale() {
    return valuesOf(this.#state, ":locale")[0];
  }
  get budget() {
    return { ...budgetOf(this.#state).declared };
  }
  get meta() {
    return JSON.parse(this.#state.linked.profile.meta);
  }
  get sections() {
    return choicesOf(this.#state).flatMap(({ sections }) => sections);
  }

  /** @returns {[string, string][]} */
  get examples() {
    const { turns } = this.#state;
    return turns.flatMap((text, at) => (at % 2 || !text ? [] : [[text, turns[at + 1]]]));
  }

  /** @returns {[string, boolean][]} */
  get blocks() {
    const byBlock = new Map(
      includedSections(this.#state).map(({ section, end }) => [section.block, end]),
    );
    byBlock.delete(undefined);
    const ends = [...byBlock.values()];
    return [0, ...ends].flatMap((start, at) =>
      start < this.system.length ? [[this.system.slice(start, ends[at]), at < ends.length]] : [],
    );
  }

  get tools() {
    const { linked, descriptions } = this.#state;
    const sent = new Set(marksOf(this.#state).map(({ what }) => what));
    return linked.profile.tools.flatMap((section, at) => {
      if (!section.tool || !sent.has(section)) return [];
      const { name, parameters } = section.tool;
      return { name, description: descriptions[at], parameters: JSON.parse(parameters) };
    });
  }

  get tokens() {
    const state = this.#state;
    return ((state.counts ??= {}).tokens ??= tokensOf(state, [
      state.system,
      ...state.turns,
      state.user,
    ]));
  }
  get totalTokens() {
    const state = this.#state;
    return (
      this.tokens +
      ((state.counts ??= {}).toolTokens ??= tokensOf(state, state.descriptions)) +
      state.fixedTokens
    );
  }

  /** @returns {Receipt} */
  get receipt() {
    const { linked, forced } = this.#state;
    const choices = choicesOf(this.#state);
    const sections = choices.flatMap((choice) => choice.sections);
    const source = (/** @type {string} */ id) =>
      forced?.has(id) ? "forced" : this.tenant === null ? "default" : "hashed";
    const context = linked.profile.axes.map((axis) => [
      axis,
      linked.build.axes.get(axis)?.many
        ? valuesOf(this.#state, axis)
        : valuesOf(this.#state, axis)[0],
    ]);
    return {
      build: linked.build.digest,
      bundle: linked.profile.bundle,
      profile: this.profile,
      locale: this.locale,
      tenant: this.tenant,
      sections: sections.map(({ id, version, locale, variant }) => ({
        id,
        version,
        locale,
        variant,
      })),
      variants: Object.fromEntries(
        sections.flatMap(({ id, variant }) =>
          variant ? [[id, { variant, source: source(id) }]] : [],
        ),
      ),
      overrides: {},
      context: Object.fromEntries(context.filter(([, value]) => value !== undefined)),
      wording: createHash("sha256")
        .update(choices.map(({ wording }) => wording).join(""))
        .digest("hex")
        .slice(0, 16),
    };
  }

  anthropic(/** @type {RequestOptions} */ options = {}) {
    return anthropic(this, this.#state.linked.profile, options);
  }
  openaiChat(/** @type {RequestOptions} */ options = {}) {
    return openaiChat(this, this.#state.linked.profile, options);
  }
  openaiResponses(/** @type {RequestOptions} */ options = {}) {
    return openaiResponses(this, this.#state.linked.profile, options);
  }
  bedrock(/** @type {RequestOptions} */ options = {}) {
    return bedrock(this, this.#state.linked.profile, options);
  }
  gemini(/** @type {RequestOptions} */ options = {}) {
    return gemini(this, this.#state.linked.profile, options);
  }
}

/** @type {(state: State, texts: string[]) => number} */
const tokensOf = (state, texts) =>
  texts.reduce((sum, text) => sum + state.linked.build.count(text), 0);

/** @type {(state: State) => Mark[]} */
function marksOf(state) {
  const marks = [];
  for (let last = state.marked; last; last = last.previous) marks.push(last);
  return marks.reverse();
}

/** @type {(state: State) => { section: Section, end: number }[]} */
const includedSections = (state) =>
  marksOf(state).flatMap(({ what, at }) => ("layer" in what ? { section: what, end: at } : []));

/**
 * For each section, its bodies, and its lines of the text that `wording` is a digest of.
 * @type {(state: State) => { sections: RenderedSection[], wording: string }[]}
 */
function choicesOf(state) {
  const marked = new Set(
    marksOf(state).map(({ what, at }) => "outline" in what && what.outline[at]),
  );
  return includedSections(state).map(({ section: { id, kind, layer, fragment } }) => {
    /** @type {Map<string, RenderedSection>} */ const bodies = new Map();
    /** @type {Set<string>} */ const lines = new Set();
    /** @type {(key: string, holder: string | null) => void} */
    const follow = (key, holder) =>
      state.linked.build.fragments.get(key)?.outline.forEach((entry, _, outline) => {
        if (entry.guard !== undefined && !marked.has(outline[entry.guard])) return;
        const via = entry.inside ?? holder;
        if ("use" in entry) follow(entry.use, via);
        else lines.add(entry.wording);
        if ("body" in entry)
          bodies.set(entry.wording + via, {
            ...entry.body,
            layer,
            isIndex: kind === "index",
            via,
          });
      });
    follow(fragment, null);
    return {
      sections: [...bodies.values()],
      wording: `${kind} ${id}\n${[...lines].sort(order).join("")}`,
    };
  });
}
