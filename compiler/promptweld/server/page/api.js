// Calls the API. A call that meets a lapsed sign-in waits for a new one, and is then sent again.

import { byId, sentence } from "./dom.js";

const TOKEN = "promptweld.token";
const TIMEOUT_MS = 60_000;

let token = remembered();
let signingIn = null;
export let me = null;
export const usesToken = () => Boolean(token);

function remembered(value) {
  try {
    if (value !== undefined) sessionStorage.setItem(TOKEN, value);
    return sessionStorage.getItem(TOKEN);
  } catch {
    return value; // without storage, the token lasts as long as the page
  }
}

async function send(method, path, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body) headers["Content-Type"] = "application/json";
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    return await fetch(`../v1/${path}`, { method, headers, body: JSON.stringify(body), signal });
  } catch {
    throw new Error("The server cannot be reached.");
  }
}

async function failure(response) {
  const problem = await response.json().catch(() => ({}));
  const first = problem.diagnostics?.[0];
  const reason = first ? explain(first) : sentence(problem.message ?? "something went wrong");
  return new Error(reason);
}

// A diagnostic in the words of someone who has never seen the build.
export function explain({ code, message, hint }) {
  const aboutBudget = code === "over-budget" || code === "budget-warning";
  const what = message.split("\n")[0];
  return `${sentence(aboutBudget ? what.replace(/^profile/, "with this text,") : what)} ${sentence(hint)}`;
}

export async function call(method, path, body) {
  const sentAs = me;
  const response = await send(method, path, body);
  if (response.status === 401) {
    if (sentAs === me) await (signingIn ??= signIn(response).finally(() => (signingIn = null)));
    return call(method, path, body);
  }
  if (!response.ok) throw await failure(response);
  return response.status === 204 ? null : response.json();
}

export function query(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return `${path}?${new URLSearchParams(given)}`;
}

export async function everyItem(path, parameters) {
  const items = [];
  let after = null;
  do {
    const page = await call("GET", query(path, { ...parameters, after, limit: 200 }));
    items.push(...page.items);
    after = page.next;
  } while (after);
  return items;
}

export async function start() {
  me = await call("GET", "me");
}

export function signOut() {
  remembered("");
  location.reload();
}

function signIn(refusal) {
  const dialog = byId("sign-in");
  const byToken = refusal.headers.get("WWW-Authenticate") === "Bearer";
  const lapsed = me ? "Your sign-in has ended. Your text is safe. " : "";
  const how = byToken
    ? "Paste the access token that you were given."
    : "Sign in to the application in another tab, then continue here.";
  byId("sign-in-help").textContent = lapsed + how;
  byId("sign-in-error").textContent = "";
  byId("token-field").hidden = !byToken;
  dialog.onclose = () => dialog.showModal(); // nothing works without it
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.querySelector("form").onsubmit = async (event) => {
      event.preventDefault();
      try {
        await accept(byToken ? byId("token").value.replace(/^\s*Bearer |[^!-~]/gi, "") : "");
      } catch (error) {
        byId("sign-in-error").textContent = error.message;
        return;
      }
      byId("token").value = "";
      dialog.onclose = null;
      dialog.close();
      resolve();
    };
  });
}

async function accept(offered) {
  token = offered;
  const response = await send("GET", "me");
  if (!response.ok) throw await failure(response);
  const person = await response.json();
  remembered(token);
  if (me && me.tenant !== person.tenant) {
    // The waiting call was meant for the other tenant, whose draft stays stored under its name.
    location.reload();
    await new Promise(() => {});
  }
  me = person;
  dispatchEvent(new Event("signedin"));
}
