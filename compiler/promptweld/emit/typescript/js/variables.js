// A caller's variables as fragments see them: defaults applied, and lists cleaned and limited.

import { explained, WrongValue } from "./errors.js";
import { checkLength } from "./operations.js";
import {
  describe,
  fieldOf,
  isMapping,
  isTrue,
  keysOf,
  refuse,
  SPACES,
  trim,
  usualText,
  valueAt,
} from "./values.js";
/** @import { State } from "./linked.js" */
/** @import { Site, Variable } from "./program.js" */

/** @type {(state: State, name: string) => Variable} */
export const declared = (state, name) =>
  /** @type {Variable} */ (state.linked.build.variables.get(name));

/**
 * NaN is a missing value.
 * @type {(value: unknown) => unknown}
 */
export const nanAsNull = (value) => (value === value ? value : null);

/** @type {(state: State, name: string, value: unknown) => unknown} */
export const orDefault = (state, name, value) => nanAsNull(value) ?? declared(state, name).default;

/**
 * Whether no list is too long, as far as a look at the first levels shows.
 * @type {(value: any, most: number, levels: number) => boolean}
 */
function isShort(value, most, levels) {
  if (typeof value !== "object" || value === null) return true;
  if (!levels || value instanceof Map) return false;
  if (Array.isArray(value))
    return value.length <= most && value.every((item) => isShort(item, most, levels - 1));
  for (const key in value) if (!isShort(value[key], most, levels - 1)) return false;
  return true;
}

/**
 * Checks each list in plain data.
 * @type {(value: unknown, most: number, site: Site, steps?: unknown[]) => unknown}
 */
export function limited(value, most, site, steps = []) {
  if (isShort(value, most, 3)) return value;
  const paths = new Map([[value, steps]]); // it grows, and holds each object once
  for (const [holder, path] of paths) {
    const isList = Array.isArray(holder);
    if (isList) checkLength(holder, most, site, path);
    for (const key of isList ? holder.keys() : isMapping(holder) ? keysOf(holder) : []) {
      const inner = isList ? holder[key] : valueAt(holder, key);
      if (typeof inner === "object" && !paths.has(inner)) paths.set(inner, [...path, key]);
    }
  }
  return value;
}

/**
 * An instance's fields may be computed, so their lists are checked as they are read.
 * @type {(holder: unknown, key: string | number, site: Site, most: number) => unknown}
 */
export function limitedField(holder, key, site, most) {
  const found = fieldOf(holder, key, site);
  return isMapping(holder) ? found : limited(found, most, site, [key]);
}

/** @type {(value: unknown) => boolean} */
export const isGiven = (value) =>
  typeof value === "string" ? trim(value) !== "" : value === 0 || isTrue(value);

/**
 * A plain fragment uses a boolean only as a condition.
 * @type {(value: unknown) => string | undefined}
 */
const scalarText = (value) => (typeof value === "boolean" ? undefined : usualText(value));

/**
 * The items of a `list:` variable, each on one line and cut short. A missing value stays missing.
 * @type {(variable: Variable, value: unknown, site: Site) => string[] | null | undefined}
 */
export function listItems({ maxItems = Infinity, itemChars = Infinity }, value, site) {
  if (value === null || value === undefined) return value;
  if (!Array.isArray(value))
    throw new WrongValue(site, `takes a list of strings, not ${describe(value)}`);
  checkLength(value, maxItems, site);
  return Array.from(value, (item, at) => {
    const text = scalarText(item);
    if (text === undefined)
      throw new WrongValue(
        site,
        `takes a list of strings, and item ${at + 1} is ${describe(item)}`,
      );
    const line = trim(text).split(SPACES).join(" ");
    return line.length > itemChars
      ? [...line.slice(0, 2 * itemChars)].slice(0, itemChars).join("")
      : line;
  });
}

/** @type {(variable: Variable, items: string[] | null | undefined) => string | null | undefined} */
export const listText = ({ list }, items) =>
  items &&
  items.map((item, at) => (list === "numbered" ? `${at + 1}. ${item}` : `- ${item}`)).join("\n");

/**
 * What a plain fragment's placeholder writes.
 * @type {(state: State, name: string, given: unknown) => string}
 */
export function placeholderText(state, name, given) {
  const variable = declared(state, name);
  if (typeof given === "string" && !variable.list) return given;
  try {
    const value = orDefault(state, name, given) ?? refuse(undefined, "given", 0);
    const text = variable.list
      ? listText(variable, listItems(variable, value, 0))
      : scalarText(value);
    if (typeof text === "string") return text;
    throw new WrongValue(0, `takes text or a number, not ${describe(value)}`);
  } catch (error) {
    throw explained(error, null, [{ paths: [[name]] }]);
  }
}
