// Times the trials that emitted.py sends, on the calls for which all three give the same text.

import { json } from "node:stream/consumers";
import { Eta } from "eta";
import { countTokens } from "gpt-tokenizer";
import Handlebars from "handlebars";

const RENDERS = 4000; // by each rival in a round
const WARMING_ROUNDS = 3;

Handlebars.registerHelper({
  next: (index) => index + 1,
  trim: (text) => text.trim(),
  none: (value) => value === null,
  not: (value) => !value,
  and: (left, right) => left && right,
  or: (left, right) => left || right,
  in: (member, list) => list.includes(member),
  eq: (left, right) => left === right,
  ne: (left, right) => left !== right,
  gt: (left, right) => left > right,
  gteq: (left, right) => left >= right,
  lt: (left, right) => left < right,
  lteq: (left, right) => left <= right,
});

const { module, trials, rounds } = await json(process.stdin);
const prompts = (await import(module)).load({ count: countTokens });
const eta = new Eta({ autoEscape: false, autoTrim: false });

function renderersOf({ profile, sources }) {
  const handlebars = Handlebars.compile(sources.Handlebars, {
    noEscape: true,
    ignoreStandalone: true,
  });
  const compiled = eta.compile(sources.Eta);
  return {
    promptweld: (call) => prompts.render(profile, call.keywords).system,
    Handlebars: (call) => handlebars(call.data),
    Eta: (call) => eta.render(compiled, call.data),
  };
}

/** promptweld trims a section's ends, which the engines are not asked to do. */
function agree(renderers, call, opening) {
  try {
    const texts = Object.values(renderers).map((render) => render(call));
    return new Set(texts.map((text) => text.replace(opening, "").trim())).size === 1;
  } catch {
    return false;
  }
}

function secondsOf(render, calls) {
  let sum = 0;
  const start = process.cpuUsage(); // with the garbage collector's threads
  for (let at = 0; at < RENDERS; at++) {
    const text = render(calls[at % calls.length]);
    sum += text.charCodeAt(text.length >> 1); // V8 joins a string's pieces only when it is read
  }
  const { user, system } = process.cpuUsage(start);
  return sum < 0 ? NaN : (user + system) / 1e6 / RENDERS;
}

const results = trials.flatMap((trial) => {
  const renderers = renderersOf(trial);
  const calls = trial.calls
    .map(({ context, variables }) => ({
      keywords: { context, variables },
      data: { ...context, ...variables },
    }))
    .filter((call) => agree(renderers, call, trial.opening));
  if (!calls.length) return [];
  const times = Object.fromEntries(Object.keys(renderers).map((name) => [name, []]));
  for (let round = -WARMING_ROUNDS; round < rounds; round++) {
    for (const [name, render] of Object.entries(renderers)) {
      const seconds = secondsOf(render, calls);
      if (round >= 0) times[name].push(seconds);
    }
  }
  return times;
});
console.log(JSON.stringify(results));
