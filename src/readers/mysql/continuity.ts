import { messageOf, RepcastError } from "../../model/errors.js";
import { gap } from "../gap.js";
import { GtidList, GtidSet } from "./gtid-set.js";
import { isBefore, NO_FILE, type Position } from "./position.js";
import type { Server } from "./server.js";
import type { Flavour, Sql } from "./session.js";

/** What the reader keeps in the queue, beside its position. */
export interface Memo {
  readonly flavour: Flavour;
  /** The server whose files the position names. */
  readonly identity: string;
  /** The id under which Repcast asks for the log. */
  readonly serverId: number;
  /** The schemas that had subscribed tables at the start. */
  readonly schemas: readonly string[];
}

async function requireGtids(sql: Sql, read: GtidSet, isSameServer: boolean): Promise<void> {
  const [sets] = await sql.rows<Record<string, string>>(
    "SELECT @@global.gtid_executed AS executed, @@gtid_purged AS purged",
  );
  if (!GtidSet.parse(sets?.executed ?? "").covers(read)) {
    const problem = `the server has not committed all of ${read}`;
    // A transaction is in the log before it commits, and waits there for a semi-synchronous replica.
    if (isSameServer)
      throw new RepcastError("transient", problem, "If this lasts, its log was reset: run repcast accept-gap --force.");
    throw gap(`${problem}: it is another server, an older copy, or a replica that was promoted while behind`);
  }
  if (!read.covers(GtidSet.parse(sets?.purged ?? ""))) throw gap(`the server has purged transactions after ${read}`);
}

/** MariaDB itself would accept a position in a domain that it has never heard of. */
async function requireDomains(sql: Sql, read: GtidList): Promise<void> {
  const [[state, applied] = []] = await sql.rawRows("SELECT @@gtid_binlog_state, @@gtid_slave_pos");
  const known = `${state},${applied}`.split(",").map((gtid) => gtid.split("-"));
  for (const gtid of String(read).split(",")) {
    const [domain, origin, number = ""] = gtid.split("-");
    if (known.some((own) => own[0] === domain && own[1] === origin && BigInt(own[2] ?? 0) >= BigInt(number))) continue;
    throw gap(
      `the server lacks ${gtid}: it is another server, an older copy, or a replica that was promoted while behind`,
    );
  }
}

/** MariaDB has no identity but its server id, which is often 1. Another server's events begin at other places. */
async function beginsEvent(sql: Sql, { file, offset }: Position): Promise<boolean> {
  try {
    await sql.rows(`SHOW BINLOG EVENTS IN ? FROM ${offset} LIMIT 1`, [file]);
    return true;
  } catch (error) {
    if (/wrong offset/i.test(messageOf(error))) return false;
    throw error;
  }
}

async function requireFile(sql: Sql, position: Position): Promise<void> {
  const { file, offset, gtids } = position;
  const rows = await sql.rows<{ Log_name: string; File_size: number | string }>("SHOW BINARY LOGS");
  const ends = rows.map((row) => ({ file: row.Log_name, offset: Number(row.File_size) }));
  const found = ends.find((end) => end.file === file);
  const isTooShort = (found ? [found] : ends).every((end) => isBefore(end, position));
  if (isTooShort || (found && gtids instanceof GtidList && !(await beginsEvent(sql, position)))) {
    throw gap(`the server's log has no event at ${file}:${offset}: it is another server, or its log was reset`);
  }
  if (gtids) return;
  if (!found) throw gap(`${file} was purged, with the log after ${offset}`);
  if (offset >= 2 ** 32) throw gap(`the server cannot be asked for ${file}:${offset}, which is past 4 GB`);
}

/** Where to ask the server to go on: with GTIDs only if it can use them. Throws if there would be a gap. */
export async function resumption(sql: Sql, server: Server, memo: Memo, position: Position): Promise<Position> {
  const from = { ...position, gtids: server.hasGtids ? position.gtids : undefined };
  const isSameServer = memo.identity === server.identity;
  // GTIDs mean the same on a replica. An empty set would fit any server at all.
  if (memo.flavour !== server.flavour || !(isSameServer || String(from.gtids ?? ""))) {
    throw gap(`the URL leads to server ${server.identity}, but the queue was read from ${memo.identity}`);
  }
  if (!from.file && !from.gtids) throw gap("the position is a GTID set, but the server's GTIDs are off");
  if (isSameServer && from.file) await requireFile(sql, from);
  if (from.gtids instanceof GtidSet) await requireGtids(sql, from.gtids, isSameServer);
  if (from.gtids instanceof GtidList && !isSameServer) await requireDomains(sql, from.gtids);
  return isSameServer ? from : { ...NO_FILE, gtids: from.gtids };
}
