// What the module holds of a build. ../program.py writes it from the plans.
// No name from the sources is ever a key here, so `__proto__` and "2" are names like any other.

import type { Build, State } from "./linked.js";

export interface Program {
  digest: string;
  longestSpace: number; // a longer run of white space is not counted
  axes: Axis[]; // also ":locale", and "variant:ID" for each experiment
  variables: Variable[];
  fragments: [key: string, fragment: Fragment][];
  profiles: Profile[];
}

export interface Axis {
  name: string;
  values: string[];
  first: number; // the flag of its first value; one more follows the last, for having none
  initial: number; // the position of its default, or the number of its values if it has none
  kind: string; // what an error calls its values
  many?: true; // any_of
  open?: true; // values that it does not have are ignored
  required?: true;
  experiment?: Experiment;
}

export interface Experiment {
  id: string;
  arms: { id: string; weight: number }[]; // those with a weight, in the order that wins ties
}

export interface Variable {
  name: string;
  default?: string | string[];
  list?: "numbered" | "bullets";
  itemChars?: number;
  maxItems?: number;
}

export interface Fragment {
  write(state: State): string;
  visible?: Test; // without it, the fragment shows unless its text is empty
  separated?: string; // if its text is fixed: that text after a blank line
  outline: Entry[];
}

/** What a receipt may list. With a `guard`, it does so only if the entry there was marked. */
export type Entry = { guard?: number; inside?: string } & (
  { body: Body; wording: string } | { wording: string } | { use: string }
);

export interface Body {
  id: string;
  version: string;
  locale: string;
  variant: string | null;
  tokens: number;
}

export interface Section {
  id: string;
  fragment: string;
  kind: "body" | "index";
  layer: string;
  block?: number; // the cached prefix that it is in
  when?: Test;
  tool?: { name: string; parameters: string; tokens: number }; // tokens without the description
}

export interface Budget {
  locale: string;
  warn: number; // these two are in the build's tokens
  error: number;
  thousandths: number;
  declared: import("./api.js").Budget;
}

export interface Profile {
  name: string;
  tools: Section[];
  system: Section[];
  turns: Section[][]; // two for each example
  user: Section[];
  reads: string[]; // the one_of axes, also of locale and arm, that its text depends on
  readsWithoutUser: string[];
  bundle: string;
  axes: string[]; // those that its receipts list
  variablesOf(given: unknown, build: Build): Record<string, unknown>; // it checks their names
  indexed: { section: Section; reads: string[] }[]; // the bodies behind its index lines
  budgets: Budget[];
  ttl?: "1h";
  meta: string; // JSON, as is `schema.json`
  schema?: { name: string; json: string; tokens: number };
}

/** A number is a flag that must be set. */
export type Test = number | ((state: State) => boolean | number);

/** A value's place among its function's origins; null if it comes from no variable. */
export type Site = number | null;

/** Where a value came from: several paths if an expression chooses, and false for one ruled out. */
export interface Origin {
  paths: ([name: string, ...steps: unknown[]] | false)[];
  included?: string; // the template that reads it, if another includes that one
}
