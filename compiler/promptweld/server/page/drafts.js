// Unsaved text, by tenant, person, prompt and locale. It outlives a reload and a closed browser.

import { me } from "./api.js";

const unstored = new Map(); // what the browser refused to keep

const name = (key, locale) => JSON.stringify(["promptweld", me.tenant, me.name, key, locale]);

export function readDraft(key, locale) {
  try {
    return unstored.get(name(key, locale)) ?? localStorage.getItem(name(key, locale));
  } catch {
    return null;
  }
}

// A text of null removes the draft.
export function writeDraft(key, locale, text) {
  unstored.delete(name(key, locale));
  try {
    if (text === null) localStorage.removeItem(name(key, locale));
    else localStorage.setItem(name(key, locale), text);
  } catch {
    if (text !== null) unstored.set(name(key, locale), text);
  }
}

export const hasDraft = (key) => [null, ...me.locales].some((at) => readDraft(key, at) !== null);

addEventListener("beforeunload", (event) => {
  if (unstored.size) event.preventDefault();
});
