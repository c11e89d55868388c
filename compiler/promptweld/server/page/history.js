// The lists of versions and of activations, and the comparison of two texts.

import { call, query } from "./api.js";
import { badge, byId, element, fill, language, link, moment, notify, quiet } from "./dom.js";

const TAGS = { added: "ins", removed: "del", same: "span" };

// `actions` gives a version's buttons, and `more` loads older entries if there are any.
export function showHistory(versions, actions, more) {
  const entries = versions.map((version) => {
    const comparison = element("div", { className: "comparison", hidden: true });
    const toggle = link("Compare", () => {
      comparison.hidden = !comparison.hidden;
      toggle.ariaExpanded = !comparison.hidden;
      if (!comparison.hidden) showComparison(comparison, version, versions);
    });
    toggle.ariaExpanded = false;
    return element(
      "li",
      { id: `version-${version.number}` },
      element(
        "div",
        { className: "title" },
        element("strong", {}, `Version ${version.number}`),
        version.active && badge("In use", "good"),
        version.awaiting_review && badge("Awaiting review", "warning"),
        version.locale && badge(language(version.locale)),
      ),
      version.note && element("p", {}, version.note),
      quiet(`${version.author}, ${moment(version.created_at)}`),
      element("div", { className: "buttons" }, toggle, actions(version)),
      comparison,
    );
  });
  showEntries("history", entries, more, "No versions yet. Each save adds one here.");
}

export function showActivity(events, more) {
  const entries = events.map(({ actor, action, number, locale, at }) => {
    const what = `${action}d version ${number}${locale ? ` (${language(locale)})` : ""}`;
    const line = element("p", {}, element("strong", {}, actor), ` ${what}`);
    return element("li", {}, line, quiet(moment(at)));
  });
  showEntries("activity", entries, more, "Nothing has been activated yet.");
}

function showEntries(id, entries, more, whenEmpty) {
  const list = entries.length ? element("ol", { className: "entries" }, entries) : quiet(whenEmpty);
  fill(byId(id), list, more && link("Show older", more));
}

function showComparison(place, version, versions) {
  const others = versions.filter((other) => other !== version);
  const choice = element(
    "select",
    {},
    new Option("The default", "default"),
    others.map(({ id, number, active }) => new Option(`Version ${number}${active ? " (in use)" : ""}`, id)),
  );
  choice.value = others.find((other) => other.active && other.locale === version.locale)?.id ?? "default";
  const changes = element("div", { className: "prose", dir: "auto" });
  choice.onchange = async () => {
    const against = choice.value;
    try {
      const { segments } = await call("GET", query(`prompts/${encodeURIComponent(version.id)}/diff`, { against }));
      if (against !== choice.value) return;
      const differs = segments.some(({ kind }) => kind !== "same");
      const marked = segments.map(({ kind, text }) => element(TAGS[kind], {}, text));
      fill(changes, differs ? marked : "The two texts are the same.");
    } catch (error) {
      notify("failure", error.message);
    }
  };
  fill(place, element("label", { className: "field" }, "Changes since", choice), changes);
  choice.onchange();
}
