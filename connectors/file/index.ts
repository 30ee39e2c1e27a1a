import { z } from "zod";
import type { Connector, ConnectorKind } from "../../src/contracts/connector.js";
import { withDeadline } from "../../src/contracts/deadline.js";
import { appendLines, checkAppendable } from "./append.js";
import { requirePath, validateOnce } from "./exclusive.js";
import { JournalledFile } from "./journal.js";
import { linesOf } from "./lines.js";
import { pathOf } from "./path.js";
import { printLines } from "./standard-output.js";

const noKeys = z.strictObject({});

const file: ConnectorKind = {
  options: noKeys,
  target: noKeys,
  splitsKeyChanges: false,
  validate: pathOf,
  validateOnce,
  endpoint: { forms: [], target: {}, addressOf: () => ({}) },
  addressTemplates: () => ({}),

  async open(context): Promise<Connector> {
    const { signal, timeoutMs, onceKey } = context;
    const path = pathOf(context);
    const deadline = { signal, timeoutMs, what: `writing to ${path ?? "standard output"}` };
    const unlessCancelled = (): Promise<void> => withDeadline(Promise.resolve(), deadline);
    await unlessCancelled();
    if (onceKey !== undefined) return new JournalledFile(requirePath(context), onceKey, deadline);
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
