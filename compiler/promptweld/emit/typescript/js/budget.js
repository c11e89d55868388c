// Holds a prompt against its budget, and counts only where its bytes do not show that it fits.

import { BudgetError, grouped, VariableError } from "./errors.js";
import { SPACES } from "./values.js";
/** @import { Printed, State } from "./linked.js" */
/** @import { Budget } from "./program.js" */
/** @typedef {{ tokens: number, message: string }} Excess */
/** @typedef {{ totalTokens: number }} Counted */

const LONGEST_TOKEN = 128; // bytes, in both encodings

/** @type {(count: (text: string) => number, longestSpace: number) => (text: string) => number} */
export const counter = (count, longestSpace) => (text) => {
  if (text.length > longestSpace && text.match(SPACES)?.some((run) => run.length > longestSpace)) {
    const run = `a run of more than ${grouped(longestSpace)} white-space characters`;
    throw new VariableError(`the values: ${run} cannot be counted`);
  }
  // Some tokenizers refuse "<|endoftext|>". Both encodings split it before "|>" anyway.
  return text.split(/(?<=[a-z\d])(?=\|>)/).reduce((sum, part) => sum + (part ? count(part) : 0), 0);
};

/** @type {(state: State, axis: string) => string[]} */
export const valuesOf = ({ linked, flags }, axis) =>
  [...(linked.build.axes.get(axis)?.flags ?? [])].flatMap(([value, flag]) =>
    flags[flag] ? value : [],
  );

/** @type {(state: State) => Budget} */
export const budgetOf = (state) =>
  state.linked.profile.budgets.find(({ locale }) => locale === valuesOf(state, ":locale")[0]) ??
  state.linked.profile.budgets[0];

/** @type {(state: State) => string[]} */
const textsOf = ({ descriptions, system, turns, user }) => [
  ...descriptions,
  system,
  ...turns,
  user,
];

/** @type {(state: State, limit: number) => boolean} */
export const mayExceed = (state, limit) =>
  state.mostTokens + state.fixedTokens > limit && mostByBytes(state) > limit;

/** @type {(state: State) => number} */
const mostByBytes = (state) =>
  textsOf(state).reduce(
    (sum, text) => sum + Buffer.byteLength(text),
    state.fixedTokens - state.byteSlack,
  );

/** @type {(text: string) => number} */
const fewestTokens = (text) =>
  Math.floor(text.replace(/[\u{10000}-\u{10ffff}]/gu, " ").length / LONGEST_TOKEN);

/**
 * In the model's tokens.
 * @type {(state: State, tokens: number) => number}
 */
const scaled = (state, tokens) => Math.ceil((tokens * budgetOf(state).thousandths) / 1000);

/** @type {(state: State, count: number, limit: number, qualifier?: string) => Excess} */
function excess(state, count, limit, qualifier = "") {
  const { scale, overhead = 0 } = budgetOf(state).declared;
  const tokens = scaled(state, count) + overhead;
  const size = `${qualifier}${grouped(tokens)} ${scale ? "of the model's " : ""}tokens`;
  const subject = `profile "${state.linked.profile.name}"`;
  return { tokens, message: `${subject} came to ${size}, over its budget of ${grouped(limit)}` };
}

/**
 * `renderAgain` collects the values.
 * @type {(prompt: Counted, state: State, renderAgain: (printed: Printed) => unknown) => void}
 */
export function enforceBudget(prompt, state, renderAgain) {
  const { error, declared } = budgetOf(state);
  if (!declared.enforce || !mayExceed(state, error)) return;
  // Counting megabytes would take seconds, and their length alone settles it.
  const least = fewestTokens(textsOf(state).join(""));
  if (least <= error && prompt.totalTokens <= error) return;
  const [qualifier, count] =
    least > error ? ["at least ", fewestTokens] : ["", state.linked.build.count];
  /** @type {Printed} */ const printed = [];
  renderAgain(printed);
  const sizes = new Map();
  for (const [name, text] of printed) sizes.set(name, (sizes.get(name) ?? 0) + count(text));
  const ranked = [...sizes].filter(([, size]) => size).sort((a, b) => b[1] - a[1]);
  const largest = ranked.slice(0, 3).map(([name, size]) => [name, scaled(state, size)]);
  const listed = largest
    .map(([name, size]) => `${name} (${qualifier}${grouped(size)} token${size === 1 ? "" : "s"})`)
    .join(", ");
  const { tokens, message } = excess(
    state,
    qualifier ? least : prompt.totalTokens,
    declared.error,
    qualifier,
  );
  throw Object.assign(new BudgetError(message + (listed && `; the largest values are ${listed}`)), {
    tokens,
    limit: declared.error,
    largest,
  });
}

/** @type {(prompt: Counted, state: State) => string | undefined} */
export function budgetWarning(prompt, state) {
  const { warn, error, declared } = budgetOf(state);
  if (!mayExceed(state, Math.min(warn, error))) return undefined;
  try {
    const tokens = prompt.totalTokens;
    if (tokens <= Math.min(warn, error)) return undefined;
    const limit = tokens > error ? declared.error : declared.warn;
    return `prompt.budget.warn: ${excess(state, tokens, limit).message}`;
  } catch (failure) {
    return `prompt.budget.warn: ${failure}`; // a warning must not fail a render that may go through
  }
}
