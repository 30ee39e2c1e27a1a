import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter } from "yaml";
import { z } from "zod";
import { combined, messageOf, RepcastError } from "../model/errors.js";
import { conform, type Path } from "./conform.js";
import { explain, flattened } from "./issues.js";
import { type Parsed, parseYaml } from "./syntax.js";
import { displayPath, readTextFile } from "./text-file.js";
import { Variables } from "./variables.js";

const MAX_ALIAS_EXPANSIONS = 10_000;
const MOST_REPORTED = 20;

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
  private readonly parsed: Parsed;
  private readonly content: unknown;

  constructor(path: string, environment: NodeJS.ProcessEnv = process.env) {
    this.name = displayPath(path);
    this.variables = new Variables(environment);
    const source = this.variables.mark(readTextFile(path));
    this.parsed = parseYaml(source, this.lines, (offset) => this.placeAt(offset));
    try {
      this.content = this.parsed.document.toJS({ maxAliasCount: MAX_ALIAS_EXPANSIONS }) ?? {};
    } catch (cause) {
      throw new RepcastError(
        "configuration",
        `${this.name}: ${messageOf(cause)}`,
        "Use fewer aliases, and merge only maps.",
      );
    }
  }

  /** `file:line` of what `path` leads to, or of the nearest thing around it. */
  placeOf(path: Path): string {
    let node: unknown = this.parsed.document.contents;
    let offset = 0;
    for (const step of path) {
      if (isAlias(node)) node = this.parsed.aliased.get(node);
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
      report: (place, error) => {
        if (errors.length < MOST_REPORTED) errors.push(error.at(this.placeOf(place)));
      },
    });
    if (errors.length > 0) throw combined(errors);
    const result = schema.safeParse(conformed, { reportInput: true });
    if (result.success) return result.data;
    throw combined(
      flattened(result.error.issues)
        .slice(0, MOST_REPORTED)
        .map((issue) => {
          const place = [...path, ...issue.path];
          return explain(issue, place).at(this.placeOf(place));
        }),
    );
  }

  private placeAt(offset: number): string {
    return `${this.name}:${this.lines.linePos(offset).line || 1}`;
  }
}

function findPair<Pair extends { key: unknown }>(pairs: readonly Pair[], key: string): Pair | undefined {
  const textOf = (pair: Pair): string => (isScalar(pair.key) ? String(pair.key.value) : "");
  return (
    pairs.find((pair) => textOf(pair) === key) ?? pairs.find((pair) => textOf(pair).toLowerCase() === key.toLowerCase())
  );
}
