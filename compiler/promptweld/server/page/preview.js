// This prompt alone, with sample values that never leave the browser.

import { byId, element, fill } from "./dom.js";

const samples = new Map();
let shown = [];

export function showSamples(placeholders) {
  shown = [];
  const fields = placeholders
    .filter(({ kind }) => kind === "variable")
    .map(({ name, description }) => {
      const oninput = ({ target }) => {
        samples.set(name, target.value);
        showPreview(shown);
      };
      const input = element("input", { value: samples.get(name) ?? "", placeholder: description, oninput });
      return element("label", { className: "field" }, `Try a value for ${name}`, input);
    });
  fill(byId("samples"), fields);
}

export function showPreview(parts) {
  shown = parts;
  const pieces = parts.map(({ kind, text }) => {
    if (kind === "text") return text;
    const filled = kind === "slot" ? `${text}: added when it applies` : samples.get(text) || text;
    return element("mark", { className: kind }, filled);
  });
  fill(byId("preview-text"), pieces);
}
