import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { z } from "zod";
import { combined, messageOf, RepcastError } from "../model/errors.js";
import { conform, type Path } from "./conform.js";
import { explain, flattened } from "./issues.js";
import { displayPath, readTextFile } from "./text-file.js";
import { Variables } from "./variables.js";

const MAX_ALIASES = 10_000;
const QUOTE_IT = "Check the indentation and the brackets, and put quotes around a value with : # * { [ or a comma.";
const SYNTAX_ERRORS: Readonly<Record<string, readonly [problem: string, remedy: string]>> = {
  TAB_AS_INDENT: ["a tab is used to indent", "Indent with spaces."],
  DUPLICATE_KEY: ["this key is given twice", "Keep one."],
  MULTIPLE_DOCS: ["a second YAML document starts here", "Remove the line of dashes."],
  BAD_ALIAS: ["a value starts with *", 'Put quotes around a pattern, as in "*".'],
  BAD_DQ_ESCAPE: ["a backslash in double quotes starts an escape", "Use single quotes around this value."],
  MISSING_CHAR: ["a quote, bracket, comma or colon is missing", QUOTE_IT],
  BAD_INDENT: ["this line is not indented like its neighbours, or a bracket before it is still open", QUOTE_IT],
};

const jsonSchemas = new WeakMap<z.ZodType, z.core.JSONSchema.JSONSchema>();

function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.JSONSchema {
  const converted = jsonSchemas.get(schema) ?? z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  jsonSchemas.set(schema, converted);
  return converted;
}

/** A YAML file that a user wrote, whose mistakes are reported with their lines. */
export class YamlFile {
  readonly name: string;
  private readonly lines = new LineCounter();
  private readonly variables: Variables;
  private readonly document: Document;
  private readonly content: unknown;

  constructor(path: string, environment: NodeJS.ProcessEnv = process.env) {
    this.name = displayPath(path);
    this.variables = new Variables(environment);
    const source = this.variables.mark(readTextFile(path));
    const options = { schema: "failsafe", merge: true, lineCounter: this.lines, logLevel: "error" } as const;
    this.document = parseDocument(source, { ...options, customTags: ["null"] });
    // The parser's own messages may quote the file, and so a password.
    const [error] = this.document.errors;
    if (error) throw this.syntaxError(error.code, error.pos[0]);
    visit(this.document, {
      Alias: (_, alias) => {
        if (!alias.resolve(this.document)) throw this.syntaxError("BAD_ALIAS", alias.range?.[0] ?? 0);
      },
    });
    try {
      this.content = this.document.toJS({ maxAliasCount: MAX_ALIASES }) ?? {};
    } catch (cause) {
      throw new RepcastError("configuration", `${this.name}: ${messageOf(cause)}`, "Use fewer aliases and merges.");
    }
  }

  /** `file:line` of what `path` leads to, or of the nearest thing around it. */
  placeOf(path: Path): string {
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const step of path) {
      if (isAlias(node)) node = node.resolve(this.document);
      const pair = isMap(node) ? findPair(node.items, String(step)) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const marker = pair?.key ?? node;
      if (isNode(marker) && marker.range) offset = marker.range[0];
    }
    return this.placeAt(offset);
  }

  mistake(path: Path, problem: string, remedy?: string): RepcastError {
    return new RepcastError("configuration", problem, remedy).at(this.placeOf(path));
  }

  /** Validates `value`, by default the whole file. `otherKeys` were taken out of it, and serve as suggestions. */
  read<Output>(
    schema: z.ZodType<Output>,
    path: Path = [],
    value: unknown = this.content,
    otherKeys: string[] = [],
  ): Output {
    const errors: RepcastError[] = [];
    const described = jsonSchemaOf(schema);
    const properties = { ...described.properties, ...Object.fromEntries(otherKeys.map((key) => [key, {}])) };
    const conformed = conform(value, { ...described, properties }, path, {
      fill: (text) => this.variables.fill(text),
      report: (place, error) => errors.push(error.at(this.placeOf(place))),
    });
    if (errors.length > 0) throw combined(errors);
    const result = schema.safeParse(conformed, { reportInput: true });
    if (result.success) return result.data;
    throw combined(
      flattened(result.error.issues).map((issue) => {
        const place = [...path, ...issue.path];
        return explain(issue, place).at(this.placeOf(place));
      }),
    );
  }

  private placeAt(offset: number): string {
    return `${this.name}:${this.lines.linePos(offset).line || 1}`;
  }

  private syntaxError(code: string, offset: number): RepcastError {
    const [problem, remedy] = SYNTAX_ERRORS[code] ?? ["this is not valid YAML", QUOTE_IT];
    return new RepcastError("configuration", problem, remedy).at(this.placeAt(offset));
  }
}

function findPair<Pair extends { key: unknown }>(pairs: readonly Pair[], key: string): Pair | undefined {
  const textOf = (pair: Pair): string => (isScalar(pair.key) ? String(pair.key.value) : "");
  return (
    pairs.find((pair) => textOf(pair) === key) ?? pairs.find((pair) => textOf(pair).toLowerCase() === key.toLowerCase())
  );
}
