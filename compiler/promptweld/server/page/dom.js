// Small pieces of the page. Text only ever becomes a text node, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

// Replaces the children. Arrays are flattened, and false, null and "" are passed over.
export function fill(parent, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) content.append(child);
  parent.replaceChildren(content);
}

export const badge = (text, tone = "") => element("span", { className: `badge ${tone}` }, text);
export const quiet = (...text) => element("p", { className: "quiet" }, text);
export const link = (text, onclick) =>
  element("button", { type: "button", className: "link", onclick }, text);

export const number = (value) => value.toLocaleString("en");
export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function language(locale) {
  if (!locale) return "All languages";
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(locale.replaceAll("_", "-"));
  } catch {
    return locale; // a project may name its locales as it likes
  }
}

let noticeTimer;

// A failure stays until the next action or edit, and a success fades.
export function notify(kind, text = "") {
  for (const id of ["success", "failure"]) byId(id).textContent = id === kind ? text : "";
  clearTimeout(noticeTimer);
  if (kind === "success") noticeTimer = setTimeout(notify, 6000);
}

export function confirmed(title, text, action) {
  const dialog = byId("confirm");
  byId("confirm-title").textContent = title;
  byId("confirm-text").textContent = text;
  byId("confirm-yes").textContent = action;
  byId("confirm-yes").onclick = () => dialog.close("yes");
  byId("confirm-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

const tabs = [...document.querySelectorAll("[role=tab]")];

export function showTab(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    tab.tabIndex = tab === chosen ? 0 : -1;
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}

tabs.forEach((tab, position) => {
  tab.onclick = () => showTab(tab);
  tab.onkeydown = ({ key }) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    if (!step) return;
    const next = tabs.at((position + step) % tabs.length);
    showTab(next);
    next.focus();
  };
});
showTab(tabs[0]);
