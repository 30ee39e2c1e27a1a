import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ConnectionSettings } from "../../src/contracts/connection.js";
import { RepcastError } from "../../src/model/errors.js";

const STANDARD_OUTPUT = "file:-";
const URL_FORMS = "Write file:events.jsonl, file:///var/lib/events.jsonl, or file:- for standard output.";

/** The absolute path that a connection names. Undefined for standard output. */
export function pathOf({ url, folder }: ConnectionSettings<unknown>): string | undefined {
  if (url === STANDARD_OUTPUT) return undefined;
  const written = url.slice("file:".length);
  if (!written || written.endsWith("/")) throw new RepcastError("configuration", "the URL names no file", URL_FORMS);
  if (!written.startsWith("//")) return resolve(folder, written);
  try {
    return fileURLToPath(url);
  } catch {
    throw new RepcastError("configuration", "the URL is not that of a local file", URL_FORMS);
  }
}
