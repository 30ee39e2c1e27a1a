import { messageOf, RepcastError } from "../../model/errors.js";
import { type Memo, resumption } from "./continuity.js";
import { GtidList, GtidSet } from "./gtid-set.js";
import { type Position, parseStart } from "./position.js";
import type { Server } from "./server.js";
import type { Sql } from "./session.js";

const BETWEEN_TRANSACTIONS = /gtid|rotate|stop|format_desc|checkpoint|encryption/i;

async function withGtids(sql: Sql, { flavour }: Server, position: Position): Promise<Position> {
  const { file, offset } = position;
  const [next] = await sql
    .rows<{ Event_type: string }>(`SHOW BINLOG EVENTS IN ? FROM ${offset} LIMIT 1`, [file])
    .catch((error: unknown) => {
      if (/SHOW BINLOG EVENTS/.test(messageOf(error))) return [{ Event_type: "" }];
      throw error;
    });
  if (next && !BETWEEN_TRANSACTIONS.test(next.Event_type)) {
    throw new RepcastError("integrity", `no transaction begins at ${file}:${offset}`);
  }
  if (flavour === "mysql") return position;
  const [found] = await sql.rows<{ gtids: string | null }>("SELECT BINLOG_GTID_POS(?, ?) AS gtids", [file, offset]);
  return typeof found?.gtids === "string" ? { ...position, gtids: GtidList.parse(found.gtids) } : position;
}

/** The position that a connection's `start` names. Throws unless the server can give all that follows it. */
export async function startPosition(sql: Sql, server: Server, memo: Memo, start: string): Promise<Position> {
  const written = parseStart(start) as Position;
  const refusal = (problem: string): RepcastError =>
    new RepcastError("setup", `start cannot be used: ${problem}`, "Correct it, or take a newer dump.");
  if (written.gtids && written.gtids instanceof GtidSet !== (server.flavour === "mysql")) {
    throw refusal("its GTIDs are of the other kind of server");
  }
  if (written.gtids && !server.hasGtids) throw refusal("gtid_mode is not ON");
  try {
    // GTIDs may come from any server, so they are checked as after a failover.
    const from = await resumption(sql, server, written.gtids ? { ...memo, identity: "" } : memo, written);
    return written.gtids ? from : await withGtids(sql, server, from);
  } catch (error) {
    throw error instanceof RepcastError && error.kind === "integrity" ? refusal(error.problem) : error;
  }
}
