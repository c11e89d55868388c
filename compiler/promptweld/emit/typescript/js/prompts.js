// `render` and `fragment`: the sections in order, and then the budget.

import { flagsOf, forcedArms } from "./arguments.js";
import { budgetWarning, counter, enforceBudget, mayExceed } from "./budget.js";
import { ContextError, lookUp, unknown } from "./errors.js";
import { buildOf, linkProfile } from "./linking.js";
import { Prompt } from "./prompt.js";
import { holds, mark } from "./writing.js";
/** @import { LoadOptions } from "./api.js" */
/** @import { Keywords, Linked, LinkedSection, Printed, State } from "./linked.js" */
/** @import { Program } from "./program.js" */

const QUIET_MILLISECONDS = 60_000;
/** @type {string[]} */
const NO_TEXTS = [];

/**
 * A tool is sent even if its description is blank.
 * @type {(tool: LinkedSection, state: State) => string}
 */
function toolDescription({ section, when, fragment }, state) {
  if (!holds(when, state)) return "";
  const written = fragment.write(state);
  const text = holds(fragment.visible, state) ? written : "";
  state.fixedTokens += section.tool?.tokens ?? 0;
  state.mostTokens += 3 * text.length;
  mark(state, section, text.length);
  return text;
}

/** @type {(sections: LinkedSection[], state: State) => string} */
function messageText(sections, state) {
  let whole = "";
  let afterIndex = false;
  for (let at = 0; at < sections.length; at++) {
    const { section, when, fragment, isIndex } = sections[at];
    if (!holds(when, state)) continue;
    const text = fragment.write(state);
    if (text === "" || !holds(fragment.visible, state)) continue;
    if (whole === "") whole = text;
    else if (afterIndex && isIndex) whole = whole + "\n" + text;
    else whole = fragment.separated ? whole + fragment.separated : whole + "\n\n" + text;
    afterIndex = isIndex;
    mark(state, section, whole.length);
  }
  state.mostTokens += 3 * whole.length;
  return whole;
}

/** @type {(linked: Linked, keywords: Keywords, printed?: Printed) => State} */
function writeAll(linked, keywords, printed) {
  /** @type {State} */
  const state = {
    linked,
    flags: flagsOf(linked, keywords),
    variables: linked.variablesOf(keywords.variables, linked.build),
    tenant: keywords.tenant,
    forced: keywords.variants ? forcedArms(keywords.variants) : undefined,
    descriptions: NO_TEXTS,
    system: "",
    turns: NO_TEXTS,
    user: "",
    marked: undefined,
    fixedTokens: linked.schemaTokens,
    printed,
    mostTokens: 0,
    byteSlack: 0,
    counts: undefined,
  };
  if (linked.tools.length) state.descriptions = each(linked.tools, toolDescription, state);
  state.system = messageText(linked.system, state);
  if (linked.turns.length) state.turns = each(linked.turns, messageText, state);
  if (linked.user.length) state.user = messageText(linked.user, state);
  return state;
}

/** @type {<Item>(items: Item[], write: (item: Item, state: State) => string, state: State) => string[]} */
const each = (items, write, state) => items.map((item) => write(item, state));

export class Prompts {
  #build;
  #options;
  #linked = new Map(); // by a profile's name, or by one of its `indexed`
  #linkedWithoutUser = new Map();
  #quietUntil = new Map();

  constructor(/** @type {Program} */ program, /** @type {LoadOptions} */ options) {
    if (typeof options?.count !== "function") {
      throw new TypeError("load({ count }) needs a function that counts a text's tokens");
    }
    this.#build = buildOf(program, counter(options.count, program.longestSpace));
    this.#options = options;
    this.digest = program.digest;
    this.profiles = Object.freeze([...this.#build.profiles.keys()]);
  }

  warm() {
    for (const name of this.profiles) this.#profile(name, true);
  }

  render(/** @type {string} */ name, /** @type {Keywords} */ keywords = {}) {
    const linked = this.#profile(name, keywords.user !== false);
    const state = writeAll(linked, keywords);
    const prompt = new Prompt(state);
    if (mayExceed(state, linked.leastLimit)) this.#checkBudget(prompt, state, keywords);
    try {
      this.#options.onRender?.(/** @type {any} */ (prompt));
    } catch (error) {
      this.#warn(":observer", () => `prompt.observer.failed: ${error}`);
    }
    return prompt;
  }

  /** @type {(id: unknown, keywords?: Keywords & { profile?: string }) => string} */
  fragment(id, { profile: only, ...keywords } = {}) {
    const names = only === undefined || only === null ? this.profiles : [only];
    const profiles = names.map((name) => lookUp("profile", this.#build.profiles, name));
    for (const profile of profiles) {
      const found = profile.indexed.find(({ section }) => section.id === id);
      if (!found) continue;
      if (!this.#linked.has(found)) {
        const alone = {
          ...profile,
          tools: [],
          system: [found.section],
          turns: [],
          user: [],
          reads: found.reads,
        };
        this.#linked.set(found, linkProfile(this.#build, alone));
      }
      return writeAll(this.#linked.get(found), keywords).system;
    }
    const known = profiles.flatMap(({ indexed }) => indexed.map(({ section }) => section.id));
    throw new ContextError(unknown("indexed fragment", id, new Set(known)));
  }

  /** @type {(name: string, hasUser: boolean) => Linked} */
  #profile(name, hasUser) {
    const known = hasUser ? this.#linked : this.#linkedWithoutUser;
    let linked = known.get(name);
    if (!linked) {
      const whole = lookUp("profile", this.#build.profiles, name);
      const shorter = { user: [], reads: whole.readsWithoutUser };
      known.set(
        name,
        (linked = linkProfile(this.#build, hasUser ? whole : { ...whole, ...shorter })),
      );
    }
    return linked;
  }

  /** @type {(prompt: Prompt, state: State, keywords: Keywords) => void} */
  #checkBudget(prompt, state, keywords) {
    enforceBudget(prompt, state, (printed) => writeAll(state.linked, keywords, printed));
    this.#warn(state.linked.profile.name, () => budgetWarning(prompt, state));
  }

  /**
   * At most once a minute for each subject.
   * @type {(subject: string, find: () => string | undefined) => void}
   */
  #warn(subject, find) {
    const message = performance.now() >= (this.#quietUntil.get(subject) ?? 0) && find();
    if (!message) return;
    this.#quietUntil.set(subject, performance.now() + QUIET_MILLISECONDS);
    (this.#options.onWarning ?? console.warn)(message);
  }
}
