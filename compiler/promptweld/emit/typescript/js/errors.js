/** @import { Origin, Site } from "./program.js" */

// Each name is written out, since a minifier renames classes.
export class PromptError extends Error {
  name = "PromptError";
}

export class ContextError extends PromptError {
  name = "ContextError";
}

export class VariableError extends PromptError {
  name = "VariableError";
}

export class BudgetError extends PromptError {
  name = "BudgetError";
  tokens = 0;
  limit = 0;
  /** @type {[name: string, tokens: number][]} */
  largest = [];
}

/** Becomes a VariableError once its path is known. `steps` lead on from the site's value. */
export class WrongValue {
  constructor(/** @type {Site} */ site, problem = "", /** @type {unknown[]} */ steps = []) {
    this.site = site;
    this.problem = problem;
    this.steps = steps;
  }
}

/** @type {(step: unknown) => string} */
const spell = (step) =>
  typeof step === "string" && /^[\p{XIDS}_]\p{XIDC}*$/u.test(step)
    ? `.${step}`
    : `[${JSON.stringify(step)}]`;

/**
 * Turns a WrongValue into an error that names the value by a path such as `skills[2].name`.
 * @type {(error: unknown, template: string | null, origins: Origin[]) => unknown}
 */
export function explained(error, template, origins) {
  if (!(error instanceof WrongValue)) return error;
  const { paths, included } = error.site === null ? { paths: [] } : origins[error.site];
  const names = paths.flatMap((path) =>
    path ? `"${path[0]}${[...path.slice(1), ...error.steps].map(spell).join("")}"` : [],
  );
  const subject = names.length ? `variable ${[...new Set(names)].join(" or ")}` : "a value";
  const where = template === null ? "" : ` (in template "${template}")`;
  const include = included ? `; it is read in the included template "${included}"` : "";
  return new VariableError(`${subject} ${error.problem}${where}${include}`);
}

export const grouped = (/** @type {number} */ number) => number.toLocaleString("en-US");

/** @type {(kind: string, name: unknown, known: Iterable<string>) => string} */
export function unknown(kind, name, known) {
  const names = [...known].sort();
  const more = names.length > 12 ? ` and ${grouped(names.length - 12)} more` : "";
  const advice = names.length ? `choose from ${names.slice(0, 12).join(", ")}` : "none is declared";
  const given = typeof name === "object" ? JSON.stringify(name) : String(name);
  return `unknown ${kind} "${given}"; ${advice}${more}`;
}

/** @type {<Value>(kind: string, known: Map<string, Value>, name: any) => Value} */
export function lookUp(kind, known, name) {
  const found = known.get(name);
  if (found === undefined) throw new ContextError(unknown(kind, name, known.keys()));
  return found;
}
