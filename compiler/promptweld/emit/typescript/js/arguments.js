// Turns `render`'s arguments into flags and values, and refuses what the build does not declare.

import { armOf } from "./arms.js";
import { ContextError, lookUp, unknown, VariableError } from "./errors.js";
import { isMapping } from "./values.js";
/** @import { Build, Keywords, Linked, LinkedAxis } from "./linked.js" */

const KEYWORDS = ["variables", "context", "locale", "tenant", "variants", "user"];

/** @type {(value: unknown) => boolean} */
const isName = (value) =>
  ["string", "boolean", "bigint"].includes(typeof value) || Number.isSafeInteger(value);

/** @type {(locale: unknown) => string} */
const folded = (locale) => String(locale).replaceAll("_", "-").toLowerCase();

/**
 * As an object whose keys can be listed. An instance may have `names` as getters.
 * @type {(given: any, names: Iterable<string>) => Record<string, unknown>}
 */
export function listable(given, names) {
  if (isMapping(given)) return given instanceof Map ? Object.fromEntries(given) : given;
  if (!given) return {};
  const fields = [...names].filter((name) => typeof given[name] !== "function");
  return { ...given, ...Object.fromEntries(fields.map((name) => [name, given[name]])) };
}

/** @type {(flags: number[], axis: LinkedAxis, value: any) => void} */
function choose(flags, axis, value) {
  const flag = axis.flags.get(typeof value !== "string" && isName(value) ? `${value}` : value);
  if (flag !== undefined) {
    flags[axis.unset] = 0;
    flags[flag] = 1;
  } else if (!axis.open || !isName(value)) {
    throw new ContextError(unknown(axis.kind, value, axis.flags.keys()));
  }
}

/** @type {(linked: Linked, keywords: Keywords) => number[]} */
export function flagsOf(linked, keywords) {
  let isDefault = linked.required.length === 0;
  for (const name in keywords) {
    if (name === "variables") continue;
    if (name === "context") isDefault &&= !keywords.context;
    else if (KEYWORDS.includes(name)) isDefault = false;
    else throw new TypeError(unknown("argument", name, KEYWORDS));
  }
  return isDefault && keywords.constructor === Object
    ? linked.build.defaults
    : chosenFlags(linked, keywords);
}

/** @type {(linked: Linked, keywords: Keywords) => number[]} */
function chosenFlags({ build, profile, required, experiments }, keywords) {
  const { context, locale = null, tenant = null, variants } = keywords;
  const flags = build.defaults.slice();
  const values =
    context?.constructor === Object ? context : listable(context, build.declared.keys());
  for (const name in values) {
    if (name === "given")
      throw new ContextError('"given" follows from the variables; leave it out of the context');
    const axis = lookUp("axis", build.declared, name);
    const value = values[name];
    if (typeof value === "object" && (Array.isArray(value) || value instanceof Set)) {
      if (!axis.many) throw new ContextError(`axis "${name}" takes one value, not a list`);
      for (const member of value) choose(flags, axis, member);
    } else if (value !== undefined && value !== null) choose(flags, axis, value);
  }
  if (locale !== null) {
    const axis = lookUp("axis", build.axes, ":locale");
    const matches = (/** @type {string} */ name) => folded(name) === folded(locale);
    choose(flags, axis, axis.flags.has(locale) ? locale : (axis.values.find(matches) ?? locale));
  }
  if (tenant !== null) {
    if (tenant === "" || typeof tenant === "boolean" || !isName(tenant)) {
      const wrong = JSON.stringify(tenant);
      throw new ContextError(`a tenant is a string that is not empty, not ${wrong}`);
    }
    for (const axis of experiments) {
      if (axis.experiment) choose(flags, axis, armOf(axis.experiment, `${tenant}`));
    }
  }
  for (const [id, arm] of variants ? forcedArms(variants) : []) {
    const axis = lookUp("fragment with variants", build.experiments, id);
    for (const flag of axis.flags.values()) flags[flag] = 0;
    choose(flags, axis, arm);
  }
  for (const { name, unset, values: choices } of required) {
    if (flags[unset])
      throw new ContextError(
        `profile "${profile.name}" needs the axis "${name}": ${choices.join(", ")}`,
      );
  }
  return flags;
}

/** @type {(variants: object) => Map<string, unknown>} */
export const forcedArms = (variants) =>
  new Map(Object.entries(listable(variants, [])).filter(([, arm]) => arm !== undefined));

/** @type {(build: Build, name: string) => void} */
export function checkDeclared({ variables }, name) {
  if (!variables.has(name)) throw new VariableError(unknown("variable", name, variables.keys()));
}
