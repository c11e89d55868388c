// Python's rules for values. A plain object or a Map is a mapping, and an array is a list.

import { WrongValue } from "./errors.js";
/** @import { Site } from "./program.js" */

/** Of `a if b` without `else`: the one undefined value that may be written. */
export const NOTHING = Symbol("nothing");
// eslint-disable-next-line no-control-regex
export const SPACES = /[\p{White_Space}\x1c-\x1f]+/gu;

/** @type {(value: unknown) => boolean} */
export const isUndefined = (value) => value === undefined || value === NOTHING;

/** @type {(value: any) => boolean} */
export function isMapping(value) {
  if (typeof value !== "object" || value === null) return false;
  if (value.constructor === Object) return true;
  const parent = Object.getPrototypeOf(value); // another realm has another Object.prototype
  return (
    parent === Object.prototype || !parent || !Object.getPrototypeOf(parent) || value instanceof Map
  );
}

/**
 * As in JSON, an object's key whose value is undefined is not there.
 * @type {(mapping: any) => any[]}
 */
export function keysOf(mapping) {
  if (mapping instanceof Map) return [...mapping.keys()];
  return Object.keys(mapping).filter((key) => mapping[key] !== undefined);
}

/** @type {(mapping: any, site: Site) => { keys: unknown[], items: unknown[] }} */
export function entriesOf(mapping, site) {
  if (!isMapping(mapping)) refuse(mapping, "a mapping", site);
  if (mapping.constructor !== Object && mapping instanceof Map)
    return { keys: [...mapping.keys()], items: [...mapping.values()] };
  const keys = [];
  const items = [];
  for (const key in mapping) {
    const item = mapping[key];
    if (item === undefined) continue;
    keys.push(key);
    items.push(item);
  }
  return { keys, items };
}

/** @type {(mapping: any, key: unknown) => unknown} */
export function valueAt(mapping, key) {
  if (mapping instanceof Map) return mapping.get(key);
  return typeof key === "string" && Object.hasOwn(mapping, key) ? mapping[key] : undefined;
}

/**
 * What iterating gives in Python, if it can be done.
 * @type {(value: unknown) => any[] | undefined}
 */
export function itemsOf(value) {
  if (Array.isArray(value)) return value;
  if (typeof value === "string" || value instanceof Set) return [...value];
  return isUndefined(value) ? [] : isMapping(value) ? keysOf(value) : undefined;
}

/** @type {(value: unknown) => boolean} */
export function isTrue(value) {
  if (typeof value === "boolean") return value;
  if (typeof value !== "object") return value !== NOTHING && !!value;
  if (Array.isArray(value)) return value.length > 0;
  if (value?.constructor !== Object) return value !== null && itemsOf(value)?.length !== 0;
  for (const key in value) if (/** @type {any} */ (value)[key] !== undefined) return true;
  return false;
}

/**
 * Names a value's type, since a message must not quote the value.
 * @type {(value: any) => string}
 */
export function describe(value) {
  if (value === null || value === undefined || Number.isNaN(value)) return String(value);
  if (typeof value !== "object" || Array.isArray(value))
    return Array.isArray(value) ? "array" : typeof value;
  return isMapping(value) && !(value instanceof Map) ? "object" : value.constructor.name;
}

/** @type {(value: unknown, wanted: string, site: Site, steps?: unknown[]) => never} */
export function refuse(value, wanted, site, steps) {
  const wrong = `must be ${wanted}, not ${describe(value)}`;
  throw new WrongValue(site, isUndefined(value) ? "is needed, and has no value" : wrong, steps);
}

/**
 * Undefined where it would be rubbish.
 * @type {(value: any) => string | undefined}
 */
export function usualText(value) {
  if (typeof value === "string") return value;
  if (typeof value === "number" || typeof value === "bigint")
    return value === value ? `${value}` : undefined;
  if (typeof value === "boolean") return value ? "True" : "False";
  if (value instanceof Date) return value.toJSON() ?? undefined;
  if (typeof value !== "object" || !value || itemsOf(value) || ArrayBuffer.isView(value))
    return undefined;
  return value.toString === Object.prototype.toString ? undefined : `${value}`;
}

/** @type {(value: unknown, site: Site, steps?: unknown[]) => string} */
export const writtenText = (value, site, steps) =>
  value === NOTHING
    ? ""
    : (usualText(value) ?? refuse(value, "text, a number or a boolean", site, steps));

/**
 * For a value that is only tested: Python's `str`.
 * @type {(value: unknown) => string}
 */
export const testedText = (value) => (isUndefined(value) ? "" : (usualText(value) ?? repr(value)));

/** @type {(value: unknown) => string} */
function repr(value) {
  if (Array.isArray(value)) return `[${value.map(repr).join(", ")}]`;
  if (isMapping(value))
    return `{${keysOf(value)
      .map((key) => `${repr(key)}: ${repr(valueAt(value, key))}`)
      .join(", ")}}`;
  if (typeof value !== "string") return usualText(value) ?? (value === null ? "None" : "Undefined");
  const quote = value.includes("'") && !value.includes('"') ? '"' : "'";
  const escaped = value.replace(/(?! )[\\\p{C}\p{Z}]/gu, (character) => {
    const hex = character.codePointAt(0)?.toString(16) ?? "";
    if ("\\\n\r\t".includes(character)) return JSON.stringify(character).slice(1, -1);
    return hex.length < 3
      ? `\\x${hex.padStart(2, "0")}`
      : hex.length < 5
        ? `\\u${hex.padStart(4, "0")}`
        : `\\U${hex.padStart(8, "0")}`;
  });
  return quote + escaped.replaceAll(quote, `\\${quote}`) + quote;
}

/** @type {(value: any, key: string | number, site: Site, steps?: unknown[]) => unknown} */
export function fieldOf(value, key, site, steps) {
  if (isMapping(value)) return valueAt(value, key);
  if (isUndefined(value)) refuse(value, "given", site, steps);
  if (typeof key === "number") return value instanceof Set ? undefined : itemsOf(value)?.at(key);
  if (typeof value !== "object" || !value || itemsOf(value) || key.startsWith("_"))
    return undefined;
  return typeof value[key] === "function" ? undefined : value[key];
}

/** @type {(value: unknown) => boolean} */
export const isNumber = (value) =>
  typeof value === "number" || typeof value === "boolean" || typeof value === "bigint";

/** @type {(left: any, right: any) => boolean} */
export function equal(left, right) {
  if (left === right || typeof left === "string" || typeof right === "string")
    return left === right;
  if (isNumber(left)) return isNumber(right) && left <= right && left >= right;
  if (isUndefined(left)) return isUndefined(right);
  if (Array.isArray(left)) {
    return (
      Array.isArray(right) &&
      left.length === right.length &&
      left.every((item, at) => equal(item, right[at]))
    );
  }
  if (!isMapping(left) || !isMapping(right) || keysOf(left).length !== keysOf(right).length)
    return false;
  return keysOf(left).every((key) => equal(valueAt(left, key), valueAt(right, key)));
}

/**
 * Below 0 if `left` is less, with text by code point. NaN if they cannot be ordered.
 * @type {(left: any, right: any) => number}
 */
export function order(left, right) {
  if (isNumber(left) && isNumber(right)) return left < right ? -1 : Number(left > right);
  const isText = typeof left === "string" && typeof right === "string";
  if (!isText && !(Array.isArray(left) && Array.isArray(right))) return NaN;
  for (let at = 0; at < left.length && at < right.length; at++) {
    if (equal(left[at], right[at])) continue;
    return isText
      ? Number(left.codePointAt(at)) - Number(right.codePointAt(at))
      : order(left[at], right[at]);
  }
  return left.length - right.length;
}

/** @type {(test: "<" | "<=" | "in", left: any, right: any, leftSite: Site, rightSite: Site) => boolean} */
export function compare(test, left, right, leftSite, rightSite) {
  if (test !== "in") {
    const sign = order(left, right);
    if (!Number.isNaN(sign)) return test === "<" ? sign < 0 : sign <= 0;
  } else if (typeof right === "string") {
    if (typeof left === "string") return right.includes(left);
  } else if (isMapping(right)) {
    if (!Array.isArray(left) && !isMapping(left))
      return valueAt(right, left) !== undefined || (right instanceof Map && right.has(left));
  } else {
    const items = itemsOf(right) ?? refuse(right, "text, a list or a mapping", rightSite);
    return items.some((item) => equal(left, item));
  }
  const [blamed, other, site] =
    isUndefined(right) || leftSite === null ? [right, left, rightSite] : [left, right, leftSite];
  return refuse(blamed, `comparable with ${describe(other)}`, site);
}

/** @type {(text: string, at: number) => boolean} */
function isSpace(text, at) {
  const code = text.charCodeAt(at);
  return code <= 32
    ? code >= 28 || (code >= 9 && code <= 13)
    : code >= 0x85 && text[at].search(SPACES) === 0;
}

/** @type {(text: string) => boolean} */
export const endsVisibly = (text) => text !== "" && !isSpace(text, text.length - 1);

/**
 * With `keepIndent`, only blank lines go from the start.
 * @type {(text: string, keepIndent?: boolean) => string}
 */
export function trim(text, keepIndent) {
  let start = 0;
  let end = text.length;
  while (end && isSpace(text, end - 1)) end--;
  while (start < end && isSpace(text, start)) start++;
  return text.slice(keepIndent && start ? text.lastIndexOf("\n", start) + 1 : start, end);
}
