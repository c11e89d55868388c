// Arranges a program for lookup.

import { lookUp } from "./errors.js";
/** @import { Build, Linked, LinkedSection } from "./linked.js" */
/** @import { Profile, Program, Section } from "./program.js" */

/** @type {(program: Program, count: Build["count"]) => Build} */
export function buildOf({ digest, axes, variables, fragments, profiles }, count) {
  /** @type {number[]} */
  const defaults = [];
  const linked = axes.map(
    ({ name, kind, values, first, initial, many, open, required, experiment }) => {
      const flags = new Map(values.map((value, at) => [value, first + at]));
      const unset = first + initial;
      for (let at = 0; at <= values.length; at++) defaults.push(Number(at === initial));
      return { name, kind, values, flags, unset, many, open, required, experiment };
    },
  );
  return {
    digest,
    count,
    defaults,
    axes: new Map(linked.map((axis) => [axis.name, axis])),
    declared: new Map(
      linked.flatMap((axis) => (axis.name.includes(":") ? [] : [[axis.name, axis]])),
    ),
    experiments: new Map(
      linked.flatMap((axis) => (axis.experiment ? [[axis.experiment.id, axis]] : [])),
    ),
    variables: new Map(variables.map((variable) => [variable.name, variable])),
    fragments: new Map(fragments),
    profiles: new Map(profiles.map((profile) => [profile.name, profile])),
  };
}

/** @type {(build: Build, profile: Profile) => Linked} */
export function linkProfile(build, profile) {
  /** @type {(section: Section) => LinkedSection} */
  const linkSection = (section) => ({
    section,
    when: section.when,
    fragment: lookUp("fragment", build.fragments, section.fragment),
    isIndex: section.kind === "index",
  });
  const read = profile.reads.map((axis) => lookUp("axis", build.axes, axis));
  return {
    build,
    profile,
    variablesOf: profile.variablesOf,
    schemaTokens: profile.schema?.tokens ?? 0,
    tools: profile.tools.map(linkSection),
    system: profile.system.map(linkSection),
    turns: profile.turns.map((sections) => sections.map(linkSection)),
    user: profile.user.map(linkSection),
    required: read.filter(({ required }) => required),
    experiments: read.filter(({ experiment }) => experiment),
    leastLimit: Math.min(...profile.budgets.flatMap(({ warn, error }) => [warn, error])),
  };
}
