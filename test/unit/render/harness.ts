import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { stringify } from "yaml";
import { loadConfig } from "../../../src/config/load.js";
import type { Change, Checkpoint, QueuedChange, Row } from "../../../src/model/change.js";
import type { ColumnType, TableShape, ValueKind } from "../../../src/model/table.js";
import type { Outgoing } from "../../../src/render/composer.js";
import { createComposer } from "../../../src/render/create-composer.js";
import type { Recipe } from "../../../src/render/recipe.js";

export const SEEDED = { seed: 20310203, numRuns: 200 };
export const START: Checkpoint = { sequence: 0, parts: 0 };
export const TRANSACTION = {
  id: "7301:0/16B3748",
  xid: "742",
  position: "0/16B3748",
  commitTime: "2031-02-03T09:30:00.25Z",
};

const MARKUP = [..."<>&\"'\\,;|\t\r\n -]{}?!:._x", "]]>", "-->", "<!--", "&amp;", "{{op}}", "?a!new?", "NULL"];
const ODD = ["_x0041_", "xmlns", "__proto__", "\u0085", "\u2028", "\uFEFF", "é", "😀"];
const textOf = (units: string[], minLength = 0) =>
  fc.string({
    unit: fc.oneof(
      { arbitrary: fc.constantFrom(...units), weight: 4 },
      fc.string({ unit: "grapheme", minLength: 1, maxLength: 1 }),
    ),
    minLength,
    maxLength: 6,
  });
export const textThatFitsXml = textOf([...MARKUP, ...ODD]);
export const anyText = textOf([...MARKUP, ...ODD, "\0", "\x01", "\x1B", "\uFFFF"]);
export const anyName = textOf([...MARKUP, ...ODD, "\x01", "\uFFFE", "1"], 1);

export const type = (kind: ValueKind, name: string = kind): ColumnType => ({ kind, name });

/** Its first column is the key. */
export function tableOf(columns: [string, ColumnType][], name = "orders", schema = "public"): TableShape {
  return { database: "shopdb", schema, name, key: [0], columns: columns.map(([name, type]) => ({ name, type })) };
}

export const ORDERS = tableOf([
  ["id", type("integer", "int4")],
  ["note", type("text")],
]);

const change = (op: Change["op"], table: TableShape, old: Row | null, row: Row | null): Change => ({
  op,
  table,
  ordinal: 0,
  old,
  new: row,
});
export const insert = (row: Row, table = ORDERS) => change("insert", table, null, row);
export const update = (old: Row, row: Row, table = ORDERS) => change("update", table, old, row);
export const remove = (old: Row, table = ORDERS) => change("delete", table, old, null);
export const truncate = (table = ORDERS) => change("truncate", table, null, null);

export function queued(...transactions: Change[][]): QueuedChange[] {
  let sequence = 0;
  return transactions.flatMap((changes, index) =>
    changes.map((change, ordinal) => ({
      sequence: ++sequence,
      transaction: index === 0 ? TRANSACTION : { ...TRANSACTION, id: `7301:1/${index}`, xid: `${index}` },
      endsTransaction: ordinal === changes.length - 1,
      change: { ...change, ordinal },
    })),
  );
}

export function compose(recipe: Recipe, queue: QueuedChange[], sizeLimit = 2 ** 30, from = START): Outgoing[] {
  const composer = createComposer(recipe, from, sizeLimit);
  const output: Outgoing[] = [];
  for (const entry of queue.slice(from.sequence)) composer.add(entry, output);
  return output;
}

export const messages = (recipe: Recipe, ...changes: Change[]) =>
  compose(recipe, queued(changes)).map(({ message }) => message);
export const bodies = (recipe: Recipe, ...changes: Change[]) => messages(recipe, ...changes).map(({ body }) => body);

/** Loads a configuration beside the given files, whose paths start at its function-strings folder. */
export async function loadRecipes(configuration: string, files: Record<string, string> = {}): Promise<Recipe[]> {
  const folder = mkdtempSync(join(tmpdir(), "repcast-render-"));
  try {
    writeFileSync(join(folder, "repcast.yaml"), configuration);
    mkdirSync(join(folder, "function-strings"));
    for (const [name, text] of Object.entries(files)) {
      const path = join(folder, "function-strings", name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    }
    const { subscriptions } = await loadConfig(join(folder, "repcast.yaml"), {});
    // The queue stores a recipe as JSON for tail, so it has to work after that journey.
    return subscriptions.map(({ recipe }) => JSON.parse(JSON.stringify(recipe)));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function recipeOf(settings: object = {}, files: Record<string, string> = {}): Promise<Recipe> {
  const configuration = stringify({
    functionStrings: "function-strings",
    connections: {
      shop: "postgres://repcast@localhost/shopdb",
      out: "file:-",
      replica: "postgres://repcast@localhost/reports",
      bus: "kafka://localhost",
      rabbit: "amqp://localhost",
      artemis: "jms://localhost",
    },
    subscriptions: { test: { from: { connection: "shop", tables: ["*.*"] }, to: "out", ...settings } },
  });
  return (await loadRecipes(configuration, files))[0] as Recipe;
}

/** A class whose one template serves every operation. */
export function templated(template: string, contentType = "text/plain", files = {}, settings = {}): Promise<Recipe> {
  return recipeOf(
    { format: "mine", ...settings },
    {
      "mine/class.yaml": `contentType: ${contentType}`,
      ...Object.fromEntries(["insert", "update", "delete", "truncate"].map((op) => [`mine/${op}.hbs`, template])),
      ...Object.fromEntries(Object.entries<string>(files).map(([name, text]) => [`mine/${name}`, text])),
    },
  );
}
