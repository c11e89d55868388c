// What generated code does to the state of a render as it writes.

import { writtenText } from "./values.js";
import { placeholderText } from "./variables.js";
/** @import { Mark, State } from "./linked.js" */
/** @import { Entry, Fragment, Site, Test } from "./program.js" */

/**
 * The text of a value that was taken from the variable `name`.
 * @type {(state: State, name: string, value: unknown, site: Site) => string}
 */
export function print(state, name, value, site) {
  const text = typeof value === "string" ? value : writtenText(value, site);
  state.printed?.push([name, text]);
  return text;
}

/** @type {(state: State, name: string, given: unknown) => string} */
export const placeholder = (state, name, given) =>
  print(state, name, placeholderText(state, name, given), null);

/** @type {(state: State, what: Mark["what"], at: number) => void} */
export function mark(state, what, at) {
  state.marked = { what, at, previous: state.marked };
}

/**
 * For text that the build has counted.
 * @type {(state: State, unitSlack: number, byteSlack: number) => void}
 */
export function credit(state, unitSlack, byteSlack) {
  state.mostTokens -= unitSlack;
  state.byteSlack += byteSlack;
}

/**
 * Its text comes after a blank line, so that a message joins one piece for it and not two.
 * @type {(separated: string, unitSlack: number, byteSlack: number, outline: Entry[]) => Fragment}
 */
export function fixedFragment(separated, unitSlack, byteSlack, outline) {
  const text = separated.slice(2);
  return { write: (state) => (credit(state, unitSlack, byteSlack), text), outline, separated };
}

/** @type {(test: Test | undefined, state: State) => boolean | number} */
export const holds = (test, state) =>
  test === undefined || (typeof test === "number" ? state.flags[test] : test(state));

/** @type {(state: State, key: string) => string} */
export const use = (state, key) =>
  /** @type {Fragment} */ (state.linked.build.fragments.get(key)).write(state);

/**
 * It writes on a copy of the state, since the text is not sent from here.
 * @type {(state: State, key: string) => boolean}
 */
export const shows = (state, key) => use({ ...state, printed: undefined }, key) !== "";

/**
 * Those of an axis's values whose flags are set.
 * @type {(state: State, flags: number[], items: unknown[]) => unknown[]}
 */
export const chosenItems = (state, flags, items) => items.filter((_, at) => state.flags[flags[at]]);
