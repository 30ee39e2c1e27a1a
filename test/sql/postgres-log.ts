import { createHash } from "node:crypto";
import { expect } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import type { Row, Session } from "./postgres-session.js";

export interface Logged {
  readonly envelope: Row;
  readonly body: Buffer;
  /** Of its transaction, if it is transactional. */
  readonly xid?: string;
}

const sha256 = (...parts: Buffer[]): Buffer => createHash("sha256").update(Buffer.concat(parts)).digest();
/** In pgoutput's Message: the tag, the flags and the LSN, then the prefix and the content's length. */
const PREFIX_AT = 10;
const PREFIX = "repcast.message\0";
const CONTENT_AT = PREFIX_AT + PREFIX.length + 4;

/** Gives what reads the messages that were logged since it last did, and checks their signatures. */
export async function watchLog(sql: Session): Promise<() => Promise<Logged[]>> {
  const name = uniqueName("watch");
  const key = Buffer.from(await sql.agent("key"), "hex");
  await sql.rows(`CREATE PUBLICATION ${name}`);
  await sql.rows("SELECT pg_create_logical_replication_slot($1, 'pgoutput', true)", name);
  return async () => {
    await sql.agent("sweep");
    const rows = await sql.rows(
      `SELECT xid::text, data FROM pg_logical_slot_get_binary_changes($1, NULL, NULL,
         'proto_version', '1', 'publication_names', $2, 'messages', 'true')`,
      name,
      name,
    );
    return rows
      .filter(({ data }) => data.toString("latin1", PREFIX_AT, PREFIX_AT + PREFIX.length) === PREFIX)
      .map(({ xid, data }) => {
        const payload: Buffer = data.subarray(CONTENT_AT + 32);
        expect(data.subarray(CONTENT_AT, CONTENT_AT + 32)).toEqual(sha256(key, sha256(payload)));
        const end = payload.indexOf(0);
        const envelope = JSON.parse(payload.toString("utf8", 0, end));
        return { envelope, body: payload.subarray(end + 1), xid: data[1] ? xid : undefined };
      });
  };
}
