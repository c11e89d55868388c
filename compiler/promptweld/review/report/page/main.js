// Ties the controls and the cards to the state. html.py joins the modules into one script.

import { find } from "./dom.js";
import { alphabetical } from "./facts.js";
import { isExactly } from "./filter.js";
import { remember, state, update, watch } from "./state.js";
import { startTips } from "./tip.js";
import { drawBudgets, drawLegend, drawSavings } from "./view-budgets.js";
import { drawCache } from "./view-cache.js";
import { drawMatrix } from "./view-matrix.js";
import { drawDiagnostics, drawOverview } from "./view-overview.js";
import { drawPrompt } from "./view-prompt.js";

/** @import { State } from "./state.js" */

/**
 * @param {string} selector
 * @param {keyof State} key
 */
function bind(selector, key) {
  const control = /** @type {HTMLInputElement} */ (find(selector));
  const property = control.type === "checkbox" ? "checked" : "value";
  const show = () => {
    // Writing an equal value would interrupt an input method.
    if (control[property] !== state[key]) Object.assign(control, { [property]: state[key] });
  };
  control.addEventListener("input", () => update({ [key]: control[property] }));
  watch([key], show);
  addEventListener("pageshow", show);
}

function chooseExactMatch() {
  const exact = alphabetical.find(({ name }) => isExactly(name, state.profileFilter));
  if (exact) update({ chosen: exact.name });
}

for (const { name } of alphabetical) find("#chosen").append(new Option(name, name));
bind("#profile-filter", "profileFilter");
bind("#fragment-filter", "fragmentFilter");
bind("#own-scale", "ownScale");
bind("#chosen", "chosen");
bind("#order", "order");
bind("#expand", "showText");
find("#profile-filter").addEventListener("input", chooseExactMatch);
// Each link to a card is an entry of its own. "hashchange" may come only after the page is left.
addEventListener("popstate", remember);

drawOverview();
drawDiagnostics();
drawLegend();
watch(["profileFilter", "ownScale"], drawBudgets);
watch(["profileFilter"], drawSavings);
watch(["profileFilter"], drawCache);
watch(["profileFilter", "fragmentFilter"], drawMatrix);
watch(["chosen", "order", "showText"], drawPrompt);
startTips();
