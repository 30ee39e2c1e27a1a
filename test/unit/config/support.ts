import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { type Config, loadConfig } from "../../../src/config/load.js";
import type { Selection } from "../../../src/select/selection.js";

export const CONNECTIONS = `connections:
  shop: postgres://repcast@db.example.com/shop
  bus: kafka://k1.example.com
  archive: file:events.jsonl
`;

/** A configuration whose subscription `orders` starts on line 6, with `lines` from line 9 on. */
export function withSubscription(...lines: string[]): string {
  const all = ["from: { connection: shop, tables: [orders] }", "to: archive", ...lines];
  return `${CONNECTIONS}subscriptions:\n  orders:\n${all.map((line) => `    ${line}\n`).join("")}`;
}

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "repcast-config-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function saved(content: string | Buffer): string {
  const path = join(temporaryFolder(), "repcast.yaml");
  writeFileSync(path, content);
  return path;
}

export const load = (content: string | Buffer, environment = {}): Promise<Config> =>
  loadConfig(saved(content), environment);

/** The message of the configuration error that `content` must give, without the folder. */
export async function refusal(content: string | Buffer, environment = {}): Promise<string> {
  const error = await load(content, environment).then(
    () => undefined,
    (cause) => cause,
  );
  expect(error).toMatchObject({ kind: "configuration" });
  return error.message.replaceAll(/\S*repcast-config-\w+\//g, "");
}

/** The selection of a subscription with these settings, as the queue gives it back. */
export async function selectionOf({ tables = ["orders"], exclude = [], ...settings }: Record<string, unknown>) {
  const subscription = { from: { connection: "shop", tables, exclude }, to: "archive", ...settings };
  const { subscriptions } = await load(`${CONNECTIONS}subscriptions:\n  one: ${JSON.stringify(subscription)}\n`);
  return JSON.parse(JSON.stringify(subscriptions[0].recipe.selection)) as Selection;
}
