// The text, its placeholders, and what the server says of it while it is typed.

import { call, explain } from "./api.js";
import { byId, element, fill, link, number, quiet } from "./dom.js";
import { showPreview, showSamples } from "./preview.js";

const PAUSE_MS = 250;
const RETRY_MS = 3000;

export const text = byId("text");
let prompt = null; // the descriptor, with the locale that is being edited
let timer;

export function openEditor(descriptor, locale, body, readOnly) {
  prompt = { ...descriptor, locale };
  text.value = body;
  text.readOnly = readOnly;
  text.lang = locale ?? "";
  const details = descriptor.placeholder_details;
  byId("placeholders").hidden = readOnly || !details.length;
  fill(byId("placeholders"), quiet("Insert"), details.map(placeholderButton));
  for (const id of ["diagnostics", "budget", "preview-text"]) fill(byId(id));
  showSamples(details);
  checkSoon(0);
}

// As if it were typed, so that it can be undone.
function type(inserted) {
  text.focus();
  document.execCommand("insertText", false, inserted);
}

export function replaceText(body) {
  text.value = body;
  text.dispatchEvent(new Event("input"));
  text.focus();
}

export function checkSoon(delay = PAUSE_MS) {
  showMarks([]);
  clearTimeout(timer);
  timer = setTimeout(check, delay);
}

function placeholderButton({ written, kind, description, required }) {
  const title = kind === "slot" ? "Text that the application adds when it applies." : description;
  const onclick = () => type(written);
  return element("button", { title, onclick }, written, required && element("small", {}, "required"));
}

async function check() {
  const [asked, body] = [prompt, text.value];
  const outdated = () => asked !== prompt || body !== text.value;
  try {
    const result = await call("POST", "preview", { key: asked.key, locale: asked.locale, body });
    if (outdated()) return;
    text.ariaInvalid = !result.ok;
    const found = locate(result.diagnostics, body);
    showMarks(found);
    showDiagnostics(found);
    showBudget(result);
    showPreview(result.parts);
  } catch (error) {
    if (outdated()) return;
    const message = `This text has not been checked. ${error.message}`;
    fill(byId("diagnostics"), element("li", { className: "warning" }, message));
    fill(byId("budget"));
    clearTimeout(timer);
    timer = setTimeout(check, RETRY_MS);
  }
}

// Adds offsets in the textarea. The server counts code points, and JavaScript UTF-16 units.
function locate(diagnostics, body) {
  const lines = body.split("\n");
  return diagnostics.map((diagnostic) => {
    const { line, column, length } = diagnostic;
    const lineStart = lines.slice(0, line - 1).reduce((sum, one) => sum + one.length + 1, 0);
    const points = [...(lines[line - 1] ?? "")];
    const offset = (count) => lineStart + points.slice(0, count).join("").length;
    return { ...diagnostic, start: offset(column - 1), end: offset(column - 1 + length) };
  });
}

function showMarks(diagnostics) {
  const body = text.value;
  const ranges = diagnostics.filter(({ length }) => length);
  for (const { written } of prompt.placeholder_details) {
    for (let at = body.indexOf(written); at >= 0; at = body.indexOf(written, at + 1)) {
      if (body[at - 1] !== "\\") ranges.push({ start: at, end: at + written.length, severity: "" });
    }
  }
  const pieces = [];
  let done = 0;
  for (const { start, end, severity } of ranges.sort((a, b) => a.start - b.start)) {
    if (start < done) continue;
    pieces.push(body.slice(done, start), element("mark", { className: severity }, body.slice(start, end)));
    done = end;
  }
  fill(byId("marks"), pieces, `${body.slice(done)}\n`);
}

function showDiagnostics(diagnostics) {
  // Several profiles can be over their budget for one reason, and the tightest comes first.
  const aboutBudget = diagnostics.filter(({ code }) => code.includes("budget"));
  const tightest = aboutBudget.find(({ severity }) => severity === "error") ?? aboutBudget[0];
  const items = diagnostics
    .filter((found) => found === tightest || !aboutBudget.includes(found))
    .map((found) => {
      const select = () => {
        text.focus();
        text.setSelectionRange(found.start, found.end);
      };
      const place = found.length > 0 && link(`Line ${found.line}`, select);
      return element("li", { className: found.severity }, explain(found), place);
    });
  fill(byId("diagnostics"), items);
}

function showBudget({ ok, tokens, usage: [tightest] }) {
  const alone = tokens !== null && element("span", {}, `This text: ${number(tokens)} tokens`);
  if (!tightest) {
    const later = !ok && element("span", {}, "The budget is checked once the mistakes are fixed.");
    return fill(byId("budget"), quiet(alone, later));
  }
  const { profile, tokens: most, warn, error } = tightest;
  const room = most > error ? `${number(most - error)} too many` : `${number(error - most)} to spare`;
  const whole = `Longest "${profile}" prompt: ${number(most)} of ${number(error)}`;
  const scale = { max: error, low: Math.min(warn, error), high: error - 0.5, optimum: 0, value: most };
  fill(
    byId("budget"),
    quiet(alone, element("span", {}, `${whole}, `, element("strong", {}, room))),
    element("meter", { ...scale, ariaLabel: "Token budget" }),
  );
}

text.addEventListener("input", () => checkSoon());
