// Holds what is known of the tenant's prompts, shows it, and carries out the actions.

import { call, everyItem, me, query, signOut, start, usesToken } from "./api.js";
import { badge, byId, confirmed, element, fill, language, link, moment, notify, showTab } from "./dom.js";
import { hasDraft, readDraft, writeDraft } from "./drafts.js";
import { checkSoon, openEditor, replaceText, text } from "./editor.js";
import { showActivity, showHistory } from "./history.js";

const PAGE_SIZE = 30;

const catalogues = new Map(); // descriptors, by locale
let active = []; // versions, of every prompt
let newest = []; // of every prompt and locale
let open = null; // { descriptor, locale, versions, events }; the last two are pages
let busy = false;

const canSave = () => me.role !== "reader";
const canActivate = () => me.role === "admin";
const normalised = (body) => body.replace(/^\s*\n/, "").trimEnd();
const activeFor = (locale) => active.find((v) => v.key === open.descriptor.key && v.locale === locale);
const inUse = () => activeFor(open.locale) ?? activeFor(null);
const textInUse = () => inUse()?.body ?? open.descriptor.default_body;
const isUnsaved = () => !savedAs() && normalised(text.value) !== textInUse();
const needsAnother = ({ awaiting_review, author }) =>
  awaiting_review && author.toLowerCase() === me.name.toLowerCase();

// Saved after the last change of what is in use for its language, so nobody has decided on it.
const isUntried = ({ id, locale, created_at }) =>
  !open.events.items.some(
    (event) => event.version_id === id || (event.locale === locale && new Date(event.at) > new Date(created_at)),
  );

// The version whose text is in the editor.
function savedAs() {
  const body = normalised(text.value);
  const candidates = [activeFor(open.locale), ...open.versions.items];
  return candidates.find((version) => version?.locale === open.locale && version.body === body);
}

function address(key, locale) {
  return `#${query("", { prompt: key, locale }).slice(1)}`;
}

// Loading

async function catalogue(locale) {
  if (!catalogues.has(locale)) catalogues.set(locale, await everyItem("prompts/descriptors", { locale }));
  return catalogues.get(locale);
}

async function load(key) {
  const [versions, events, nowActive, nowNewest] = await Promise.all([
    call("GET", query("prompts", { key, limit: PAGE_SIZE })),
    call("GET", query("audit", { key, limit: PAGE_SIZE })),
    everyItem("prompts", { active: true }),
    everyItem("prompts", { newest: true }),
  ]);
  [active, newest] = [nowActive, nowNewest];
  return { versions, events };
}

async function openFromAddress() {
  const asked = location.hash;
  const wanted = new URLSearchParams(asked.slice(1));
  const locale = me.locales.find((one) => one === wanted.get("locale")) ?? null;
  const descriptors = await catalogue(locale);
  const descriptor = descriptors.find(({ key }) => key === wanted.get("prompt")) ?? descriptors[0];
  if (!descriptor) return showCatalogue();
  const loaded = await load(descriptor.key);
  if (asked !== location.hash) return;
  const fromCatalogue = byId("catalogue").contains(document.activeElement);
  open = { descriptor, locale, ...loaded };
  byId("note").value = "";
  openEditor(descriptor, locale, readDraft(descriptor.key, locale) ?? textInUse(), !canSave());
  show();
  if (fromCatalogue) byId("label").focus();
}

async function reload() {
  const shown = open;
  const loaded = await load(shown.descriptor.key);
  if (shown !== open) return;
  Object.assign(open, loaded);
  show();
  checkSoon(0);
}

function older(path, page) {
  const parameters = { key: open.descriptor.key, limit: PAGE_SIZE, after: page.next };
  const append = async () => {
    const { items, next } = await call("GET", query(path, parameters));
    Object.assign(page, { items: [...page.items, ...items], next });
    show();
  };
  return page.next && (() => act(append));
}

// Showing

function show() {
  const { descriptor, locale, versions, events } = open;
  const panel = document.activeElement.closest(".panel");
  document.title = `${descriptor.label} · Prompts`;
  byId("prompt").hidden = false;
  byId("label").textContent = descriptor.label;
  byId("description").textContent = descriptor.description;
  byId("locale").value = locale ?? "";
  showStatus();
  showHistory(versions.items, versionActions, older("prompts", versions));
  showActivity(events.items, older("audit", events));
  showEditState();
  showCatalogue();
  if (panel && !panel.contains(document.activeElement)) panel.focus();
}

function showPerson() {
  byId("tenant").textContent = me.tenant;
  byId("person").textContent = `${me.name} (${me.role})`;
  byId("sign-out").hidden = !usesToken();
  text.readOnly = !canSave();
}

function showCatalogue() {
  const words = byId("search").value.trim().toLowerCase();
  const descriptors = catalogues.get(open?.locale ?? null) ?? [];
  const edited = Map.groupBy(active, ({ key }) => key);
  const toReview = new Set(newest.filter((version) => version.awaiting_review).map(({ key }) => key));
  const items = descriptors
    .filter(({ key, label, description }) => `${key} ${label} ${description}`.toLowerCase().includes(words))
    .map(({ key, label }) => {
      const current = key === open.descriptor.key;
      const entry = element(
        "a",
        { href: address(key, open.locale), ariaCurrent: current ? "page" : null },
        element("strong", {}, label),
        edited.has(key) ? badge("Customised", "good") : badge("Default"),
        edited.get(key)?.some(({ behind }) => behind) && badge("Default changed", "warning"),
        toReview.has(key) && badge("Awaiting review", "warning"),
        hasDraft(key) && badge("Unsaved", "warning"),
      );
      return element("li", {}, entry);
    });
  fill(byId("catalogue"), items);
  byId("no-prompts").hidden = items.length > 0;
  byId("no-prompts").textContent = words ? "No prompt matches." : "There are no prompts to edit.";
}

function showStatus() {
  const { descriptor, locale } = open;
  const line = (className, words, action) => element("div", { className }, element("span", {}, words), action);
  const used = inUse();
  const lines = [];
  if (used) {
    const shared = used.locale !== locale;
    const source = shared ? " It is the text for all languages." : "";
    const back = locale && activeFor(null) ? "Use the text for all languages" : "Return to the default";
    const title = element("strong", {}, `Version ${used.number} is in use.`);
    const words = [title, ` Saved by ${used.author}, ${moment(used.created_at)}.${source}`];
    lines.push(line("good", words, canActivate() && !shared && link(back, () => deactivate(used, back))));
  } else {
    const translated = !locale && me.locales.length > 1;
    const more = translated ? " A version for all languages replaces its translations too." : "";
    lines.push(line("plain", [element("strong", {}, "The default is in use."), more]));
  }
  const own = locale ? [] : me.locales.filter(activeFor).map(language);
  if (own.length) lines.push(line("plain", `A separate version is in use for ${own.join(", ")}.`));
  if (used?.behind) {
    const words = "The default has changed since this version was written.";
    lines.push(line("warning", words, link("Compare", () => compare(used))));
  }
  for (const version of newest.filter((v) => v.key === descriptor.key && !v.active)) {
    const which = `Version ${version.number}${version.locale ? ` (${language(version.locale)})` : ""}`;
    if (version.awaiting_review) {
      const words = `${which} is waiting for an admin other than ${version.author} to activate it.`;
      lines.push(line("warning", words, link("Review", () => compare(version))));
    } else if (isUntried(version)) {
      const words = `${which}, saved by ${version.author}, has not been activated.`;
      lines.push(line("warning", words, link("Show it", () => compare(version))));
    }
  }
  fill(byId("status"), lines);
}

function showEditState() {
  const { descriptor } = open;
  const [saved, unsaved] = [savedAs(), isUnsaved()];
  const waiting = saved && !saved.active;
  const state = unsaved ? "Unsaved changes" : waiting ? `Version ${saved.number}, not in use` : "";
  byId("edit-state").textContent = state;
  byId("edit-state").classList.toggle("warning", unsaved);
  byId("saving").hidden = !canSave();
  byId("load-default").hidden = !canSave() || normalised(text.value) === descriptor.default_body;
  byId("discard").hidden = !unsaved;
  byId("discard").classList.toggle("push", byId("load-default").hidden);
  // Not `disabled`, which would take the keyboard's focus away after each save.
  byId("save").ariaDisabled = !unsaved;
  const publish = byId("publish");
  publish.hidden = !canActivate() || (waiting ? needsAnother(saved) : descriptor.review);
  publish.textContent = waiting ? `Activate version ${saved.number}` : "Save and activate";
  publish.ariaDisabled = !unsaved && !waiting;
  byId("save").classList.toggle("primary", publish.hidden);
}

function versionActions(version) {
  const current = activeFor(version.locale);
  const verb = current && current.number > version.number && !version.awaiting_review ? "Roll back to this" : "Activate";
  const allowed = canActivate() && !version.active && !needsAnother(version);
  return [
    canSave() && link("Copy to the editor", () => startFrom(version.body)),
    allowed && link(verb, () => act(() => activate(version))),
  ];
}

function compare(version) {
  showTab(byId("history-tab"));
  const toggle = byId(`version-${version.number}`)?.querySelector("button");
  if (toggle?.ariaExpanded === "false") toggle.click();
  (toggle ?? byId("history")).focus();
}

// Actions

// One at a time, so that a double click saves once. A failure leaves the editor as it is.
async function act(action) {
  if (busy) return;
  busy = true;
  notify();
  try {
    await action();
  } catch (error) {
    notify("failure", `${error.message}${open && isUnsaved() ? " Your text is still here." : ""}`);
  } finally {
    busy = false;
  }
}

function keepDraft() {
  const { key } = open.descriptor;
  const had = hasDraft(key);
  writeDraft(key, open.locale, isUnsaved() ? text.value : null);
  showEditState();
  if (had !== hasDraft(key)) showCatalogue();
}

async function save() {
  const shown = open;
  const draft = { key: shown.descriptor.key, locale: shown.locale, body: text.value };
  const version = await call("POST", "prompts", { ...draft, note: byId("note").value });
  if (readDraft(draft.key, draft.locale) === draft.body) writeDraft(draft.key, draft.locale, null);
  shown.versions.items.unshift(version);
  newest = [version, ...newest.filter((v) => v.key !== version.key || v.locale !== version.locale)];
  if (shown === open) {
    byId("note").value = "";
    if (text.value === draft.body && !savedAs()) text.value = version.body;
  }
  show();
  notify("success", `Saved as version ${version.number}. It is not in use yet.`);
  return version;
}

// The editor follows what is in use, unless it holds text of its own.
async function changing(request, message) {
  const shown = open;
  await request;
  const [before, untouched] = [text.value, !isUnsaved()];
  notify("success", message);
  await reload();
  if (shown === open && untouched && text.value === before) {
    text.value = textInUse();
    checkSoon(0);
    showEditState();
  }
}

function activate({ id, number }) {
  const request = call("POST", `prompts/${encodeURIComponent(id)}/activate`);
  return changing(request, `Version ${number} is now in use.`);
}

async function deactivate({ key, locale, number }, label) {
  const effect = `Version ${number} stops being used at once. It stays in the history.`;
  if (!(await confirmed(`${label}?`, effect, label))) return;
  const path = query(`prompts/active/${encodeURIComponent(key)}`, { locale: locale ?? "*" });
  await act(() => changing(call("DELETE", path), `Version ${number} is no longer in use.`));
  byId("label").focus();
}

async function startFrom(body) {
  const loss = ["Discard your changes?", "The text in the editor has not been saved.", "Discard"];
  if (!isUnsaved() || (await confirmed(...loss))) replaceText(body);
}

const saveIfChanged = () => canSave() && isUnsaved() && act(save);

// Until another text has loaded, the language that is shown stays the one that a save goes to.
function chooseLocale({ target }) {
  location.hash = address(open.descriptor.key, target.value);
  target.value = open.locale ?? "";
}

async function navigate() {
  const asked = location.hash;
  notify();
  try {
    await openFromAddress();
  } catch (error) {
    if (asked !== location.hash) return;
    notify("failure", error.message);
    // A link to the present address does nothing, so it could not be tried again.
    if (open) history.replaceState(null, "", address(open.descriptor.key, open.locale));
  }
}

text.addEventListener("input", keepDraft);
text.addEventListener("input", () => notify());
byId("search").oninput = showCatalogue;
byId("sign-out").onclick = signOut;
byId("locale").onchange = chooseLocale;
byId("load-default").onclick = () => startFrom(open.descriptor.default_body);
byId("discard").onclick = () => startFrom(textInUse());
byId("saving").onsubmit = (event) => {
  event.preventDefault();
  saveIfChanged();
};
byId("publish").onclick = ({ target }) => {
  if (target.ariaDisabled !== "true") act(async () => activate(savedAs() ?? (await save())));
};
addEventListener("keydown", (event) => {
  if (event.key?.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey) || !open) return;
  event.preventDefault();
  if (!document.querySelector("dialog[open]")) saveIfChanged();
});
addEventListener("signedin", () => {
  if (!open) return;
  showPerson();
  keepDraft();
  show();
});

await act(async () => {
  await start();
  showPerson();
  byId("locale-field").hidden = me.locales.length < 2;
  fill(byId("locale"), [null, ...me.locales].map((one) => new Option(language(one), one ?? "")));
  byId("workspace").hidden = false;
  addEventListener("hashchange", navigate);
  await navigate();
});
