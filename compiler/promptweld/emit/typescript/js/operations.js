// Jinja's loops and filters, as generated code calls them.

import { grouped, WrongValue } from "./errors.js";
import {
  describe,
  entriesOf,
  fieldOf,
  isMapping,
  isNumber,
  isUndefined,
  itemsOf,
  keysOf,
  NOTHING,
  order,
  refuse,
  testedText,
  valueAt,
  writtenText,
} from "./values.js";
/** @import { Site } from "./program.js" */

const DEEPEST_JSON = 1000; // as Python's limit on recursion
const SURROGATE = /[\ud800-\udfff]/;
const ESCAPES = new Map(
  Object.entries({ "&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&#39;", '"': "&#34;" }),
);
// eslint-disable-next-line no-control-regex
const LINE_BREAK = /\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]/;

/** @type {(value: unknown, site: Site) => unknown[]} */
export function loopItems(value, site) {
  if (Array.isArray(value)) return value;
  if (value === NOTHING) return [];
  return isMapping(value) ? keysOf(value) : refuse(value, "an array, an object or a Map", site);
}

/** @type {(items: unknown[], most: number, site: Site, steps?: unknown[]) => void} */
export function checkLength(items, most, site, steps) {
  if (items.length <= most) return;
  const problem = `has ${grouped(items.length)} items, and its \`max_items\` is ${grouped(most)}`;
  throw new WrongValue(site, problem, steps);
}

/** @type {(item: unknown, count: number, site: Site) => unknown[]} */
export function unpacked(item, count, site) {
  const parts = listOf(item, site);
  if (parts.length === count) return parts;
  throw new WrongValue(site, `must have ${count} parts to unpack, not ${parts.length}`);
}

/** @type {(value: unknown, site: Site) => unknown} */
export const needed = (value, site) => (value === undefined ? refuse(value, "given", site) : value);

/** @type {(value: unknown, site: Site) => number} */
export function lengthOf(value, site) {
  // Listing a text's code points would take longer than the rest of a small render.
  if (typeof value === "string" && !SURROGATE.test(value)) return value.length;
  return (itemsOf(value) ?? refuse(value, "text, a list or a mapping", site)).length;
}

/** @type {(value: unknown, site: Site) => unknown[]} */
export const listOf = (value, site) => itemsOf(value) ?? refuse(value, "a list", site);

/** @type {(value: unknown, site: Site) => unknown[][]} */
export function pairsOf(value, site) {
  const { keys, items } = entriesOf(value, site);
  return keys.map((key, at) => [key, items[at]]);
}

/** @type {(text: string) => string} */
export const escapeHtml = (text) => text.replace(/[&<>'"]/g, (found) => `${ESCAPES.get(found)}`);

/** @type {(text: string, options: { prefix: string, first: boolean, blank: boolean }) => string} */
export function indent(text, { prefix, first, blank }) {
  const lines = `${text}\n`.split(LINE_BREAK).slice(0, -1);
  return lines.map((line, at) => ((at ? line || blank : first) ? prefix + line : line)).join("\n");
}

/**
 * `keys` are the fields to follow from each item.
 * @type {(value: unknown, separator: string, keys: (string | number)[], isWritten: boolean, site: Site) => string}
 */
export function join(value, separator, keys, isWritten, site) {
  const items = listOf(value, site);
  let text = "";
  for (let at = 0; at < items.length; at++) {
    let found = items[at];
    for (let step = 0; step < keys.length; step++)
      found = fieldOf(found, keys[step], site, [at, ...keys.slice(0, step)]);
    if (typeof found !== "string")
      found = isWritten ? writtenText(found, site, [at, ...keys]) : testedText(found);
    text += at ? separator + found : found;
  }
  return text;
}

/** @type {(text: string, characters: string) => string} */
export function strip(text, characters) {
  const [points, unwanted] = [[...text], new Set(characters)];
  const isKept = (/** @type {string} */ point) => !unwanted.has(point);
  return points.slice(points.findIndex(isKept), points.findLastIndex(isKept) + 1).join("");
}

/**
 * Jinja's `tojson`, before it escapes HTML.
 * @type {(value: any, site: Site, level: string | null, depth?: number) => string}
 */
function toJson(value, site, level, depth = 0) {
  if (typeof value === "string") return JSON.stringify(value).replace(/[^ -~]/g, unicodeEscape);
  if (value === null || isNumber(value)) return `${value}`;
  const isList = Array.isArray(value);
  if (depth > DEEPEST_JSON)
    throw new WrongValue(site, "cannot be written as JSON: it holds itself, or is too deep");
  if (!isList && !isMapping(value))
    throw new WrongValue(site, `cannot be written as JSON: it has ${describe(value)}`);
  const line = `\n${(level ?? "").repeat(depth)}`;
  const inner = line + (level ?? "");
  const json = (/** @type {unknown} */ part) => toJson(part, site, level, depth + 1);
  const members = isList
    ? value.map(json)
    : keysOf(value)
        .sort(order)
        .map((key) => `${json(`${key}`)}: ${json(valueAt(value, key))}`);
  const text =
    level === null || !members.length
      ? members.join(", ")
      : inner + members.join(`,${inner}`) + line;
  return isList ? `[${text}]` : `{${text}}`;
}

const unicodeEscape = (/** @type {string} */ unit) =>
  `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** @type {(value: unknown, site: Site, level: string | null) => string} */
export function htmlSafeJson(value, site, level) {
  if (isUndefined(value)) refuse(value, "given", site);
  return toJson(value, site, level).replace(/[<>&']/g, unicodeEscape);
}
