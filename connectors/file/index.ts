import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import type { ConnectionSettings } from "../../src/contracts/connection.js";
import type { ConnectorKind } from "../../src/contracts/connector.js";
import { withDeadline } from "../../src/contracts/deadline.js";
import { RepcastError } from "../../src/model/errors.js";
import { type Message, messageRecord } from "../../src/model/message.js";
import { appendLines, checkAppendable } from "./append.js";
import { printLines } from "./standard-output.js";

const STANDARD_OUTPUT = "file:-";
const URL_FORMS = "Write file:events.jsonl, file:///var/lib/events.jsonl, or file:- for standard output.";

const noKeys = z.strictObject({});

function pathOf({ url, folder }: ConnectionSettings<unknown>): string {
  const written = url.slice("file:".length);
  if (!written || written.endsWith("/")) throw new RepcastError("configuration", "the URL names no file", URL_FORMS);
  if (!written.startsWith("//")) return resolve(folder, written);
  try {
    return fileURLToPath(url);
  } catch {
    throw new RepcastError("configuration", "the URL is not that of a local file", URL_FORMS);
  }
}

function linesOf(messages: readonly Message[]): string {
  return messages.map((message) => `${JSON.stringify(messageRecord(message))}\n`).join("");
}

const file: ConnectorKind = {
  options: noKeys,
  target: noKeys,
  splitsKeyChanges: false,
  validate: pathOf,
  addressTemplates: () => ({}),

  async open(context) {
    const { signal, timeoutMs } = context;
    const path = context.url === STANDARD_OUTPUT ? undefined : pathOf(context);
    const deadline = { signal, timeoutMs, what: `writing to ${path ?? "standard output"}` };
    const unlessCancelled = (): Promise<void> => withDeadline(Promise.resolve(), deadline);
    await unlessCancelled();
    return {
      async write(messages) {
        await unlessCancelled();
        const lines = linesOf(messages);
        await (path ? withDeadline(appendLines(path, lines), deadline) : printLines(lines, context));
        return { settled: messages.length, refusals: [] };
      },
      sizeLimit: async () => Number.POSITIVE_INFINITY,
      async verify() {
        if (path) await withDeadline(checkAppendable(path), deadline);
      },
      // Nothing stays open between writes.
      close: async () => {},
    };
  },
};

export default file;
