import { type BigIntStats, readlinkSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Outlet } from "../../src/contracts/connector.js";
import { RepcastError } from "../../src/model/errors.js";
import { sideFilesOf } from "./checkpoint.js";
import { inodeOf } from "./disk.js";
import { pathOf } from "./path.js";

/** As many as Linux follows. */
const MAX_LINKS = 40;
/** These look like regular files when the stream is redirected to one. */
const STREAM_PATHS = /^\/(dev\/std(in|out|err)$|dev\/fd\/|proc\/)/;

function notRegular(what: string): RepcastError {
  const problem = `exactly-once delivery needs a regular file to read back, which ${what} is not`;
  return new RepcastError("configuration", problem, "Name a file, or use delivery: at-least-once.");
}

export function requirePath(outlet: Outlet): string {
  const path = pathOf(outlet);
  if (path === undefined || STREAM_PATHS.test(path)) throw notRegular(path ?? "standard output");
  return path;
}

export function requireRegular(found: BigIntStats | undefined, path: string): void {
  if (found && !found.isFile()) throw notRegular(path);
}

/** What is missing or forbidden is for `check` and the first write to report. */
function ifVisible<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

const visibleStat = (path: string): BigIntStats | undefined => ifVisible(() => statSync(path, { bigint: true }));

/** The same for all names of one file, also before the file or its folder exists. */
function targetOf(path: string, links: number = 0): string {
  const found = visibleStat(path);
  if (found) return inodeOf(found);
  const folder = dirname(path);
  if (folder === path) return path;
  const link = links < MAX_LINKS ? ifVisible(() => readlinkSync(path)) : undefined;
  return link ? targetOf(resolve(folder, link), links + 1) : join(targetOf(folder, links), basename(path));
}

/** Recovery takes the lines after the checkpoint for the subscription's own, so nothing else may write there. */
export function validateOnce(outlet: Outlet, others: readonly Outlet[]): void {
  const path = requirePath(outlet);
  requireRegular(visibleStat(path), path);
  const taken = new Map([path, ...sideFilesOf(path)].map((own) => [targetOf(own), own]));
  for (const other of others) {
    const otherPath = pathOf(other);
    const shared = otherPath && taken.get(targetOf(otherPath));
    if (!shared) continue;
    throw new RepcastError(
      "configuration",
      `exactly-once delivery needs ${shared} to itself, and another subscription writes to it through ${other.name}`,
      "Give each subscription a connection with a file of its own.",
    );
  }
}
