import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  type LineCounter,
  type Node,
  parseDocument,
  visit,
} from "yaml";
import { RepcastError } from "../model/errors.js";
import { holdsVariable } from "./variables.js";

const MAX_ALIASES = 1000;

const QUOTE_IT = "Check the indentation and the brackets, and put quotes around a value with : # * { [ or a comma.";
/** By the parser's codes, and some of our own. Its messages may quote the file, and so a password. */
const MISTAKES: Readonly<Record<string, readonly [problem: string, remedy: string]>> = {
  TAB_AS_INDENT: ["a tab is used to indent", "Indent with spaces."],
  MULTIPLE_DOCS: ["a second YAML document starts here", "Remove the line of dashes."],
  BAD_ALIAS: ["a value starts with *", 'Put quotes around a pattern, as in "*".'],
  BAD_DQ_ESCAPE: ["a backslash in double quotes starts an escape", "Use single quotes around this value."],
  MISSING_CHAR: ["a quote, bracket, comma or colon is missing", QUOTE_IT],
  BAD_INDENT: ["this line is not indented like its neighbours, or a bracket before it is still open", QUOTE_IT],
  noBreakSpace: ["a no-break space stands where YAML needs a plain one", "Type the line's spaces again."],
  mergeOfText: ["<< is followed by text", "Name a map's anchor, as in <<: *usual."],
  repeatedKey: ["this key is given twice", "Keep one."],
  mapAsKey: ["a value starts with {{", 'Put quotes around a template, as in "{{table}}".'],
  keyAlone: [
    "something within { } is not a key with its value",
    "Write a colon and a space after each key, [ ] around a list, and quotes around a value that holds a comma.",
  ],
  variableInKey: ["a key holds a variable", "Variables are for values: write the key out."],
  tag: ["a value starts with !, which YAML takes for a tag", "Put quotes around it. In a condition, write NOT."],
  manyAliases: [`the file has more than ${MAX_ALIASES} aliases`, "Use fewer."],
};

export interface Parsed {
  readonly document: Document;
  readonly aliased: ReadonlyMap<Alias, Node>;
}

/** Parses every value as text, and refuses valid YAML that would quietly lose a part of what the user typed. */
export function parseYaml(source: string, lineCounter: LineCounter, placeAt: (offset: number) => string): Parsed {
  function refuse(code: string, offset = 0): never {
    const [line = ""] = source.slice(source.lastIndexOf("\n", offset) + 1).split("\n", 1);
    const [problem, remedy] = MISTAKES[/(^ *|:)\u00A0/.test(line) ? "noBreakSpace" : code] ?? [
      "this is not valid YAML",
      QUOTE_IT,
    ];
    throw new RepcastError("configuration", problem, remedy).at(placeAt(offset));
  }

  // The parser's own searches for repeated keys and for anchors take quadratic time.
  const options = {
    schema: "failsafe",
    merge: true,
    uniqueKeys: false,
    logLevel: "error",
    prettyErrors: false,
  } as const;
  const document = parseDocument(source, { ...options, lineCounter, customTags: ["null"] });
  const [error] = document.errors;
  if (error) refuse(error.code, error.pos[0]);
  const anchors = new Map<string, Node>();
  const aliased = new Map<Alias, Node>();
  visit(document, (_, node) => {
    if (!isNode(node)) return;
    const offset = node.range?.[0];
    if (node.tag && node.tag !== "tag:yaml.org,2002:str") refuse("tag", offset);
    if (node.anchor) anchors.set(node.anchor, node);
    if (isAlias(node)) aliased.set(node, anchors.get(node.source) ?? refuse("BAD_ALIAS", offset));
    if (aliased.size > MAX_ALIASES) refuse("manyAliases", offset);
    if (!isMap(node)) return;
    const keys = new Set<unknown>();
    for (const { key, value } of node.items) {
      if (!isScalar(key)) refuse("mapAsKey", offset);
      if (value === null) refuse("keyAlone", key.range?.[0]);
      if (key.source === "<<" && isScalar(value)) refuse("mergeOfText", key.range?.[0]);
      if (holdsVariable(String(key.value))) refuse("variableInKey", key.range?.[0]);
      if (keys.has(key.value)) refuse("repeatedKey", key.range?.[0]);
      keys.add(key.value);
    }
  });
  return { document, aliased };
}
