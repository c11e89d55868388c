// What the runtime makes of a program, and what it keeps during a render.

import type { Axis, Fragment, Profile, Section, Variable } from "./program.js";

/** `render`'s second argument, as an untyped caller may pass it. */
export interface Keywords {
  context?: any;
  variables?: any;
  locale?: any;
  tenant?: any;
  variants?: any;
  user?: boolean;
}

export interface LinkedAxis extends Omit<Axis, "first" | "initial"> {
  flags: Map<string, number>;
  unset: number; // the flag that is set until a value is chosen
}

export interface Build {
  digest: string;
  count(text: string): number;
  defaults: number[]; // flags
  axes: Map<string, LinkedAxis>;
  declared: Map<string, LinkedAxis>; // those that a context may name
  experiments: Map<string, LinkedAxis>; // by fragment
  variables: Map<string, Variable>;
  fragments: Map<string, Fragment>;
  profiles: Map<string, Profile>;
}

export interface LinkedSection {
  section: Section;
  when: Section["when"];
  fragment: Fragment;
  isIndex: boolean;
}

/** A profile, ready to render. */
export interface Linked {
  build: Build;
  profile: Profile;
  schemaTokens: number;
  tools: LinkedSection[];
  system: LinkedSection[];
  turns: LinkedSection[][];
  user: LinkedSection[];
  variablesOf: Profile["variablesOf"];
  required: LinkedAxis[];
  experiments: LinkedAxis[];
  leastLimit: number; // over all locales
}

/** Each text that was taken from a variable. */
export type Printed = [name: string, text: string][];

/** A section that was included, or a fragment's branch that was taken. */
export interface Mark {
  what: Section | Fragment;
  at: number; // where the section ends in its message, or the branch's place in the outline
  previous: Mark | undefined;
}

/** One render. */
export interface State {
  linked: Linked;
  flags: number[]; // 1 for each value that an axis has
  variables: Record<string, unknown>; // as given
  tenant: unknown;
  forced: Map<string, unknown> | undefined; // the arms that the caller chose
  descriptions: string[]; // of the tools
  system: string;
  turns: string[];
  user: string;
  marked: Mark | undefined; // the last
  fixedTokens: number; // of tools' names and of schemas
  printed: Printed | undefined; // collected only to explain a BudgetError
  // A token has at least one byte, and a UTF-16 unit has at most three. The build counted most of
  // the text, so its tokens are at most 3 × its length, or its bytes, less what those counts save.
  mostTokens: number; // by its length
  byteSlack: number; // what to take off its bytes
  counts: { tokens?: number; toolTokens?: number } | undefined; // once they were asked for
}
