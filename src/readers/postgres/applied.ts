import { classified, RepcastError } from "../../model/errors.js";
import { qualifiedName, quoted, type TableName } from "../../model/table.js";
import type { Session } from "./session.js";

/** Each transaction that Repcast applies begins with a logical message of this prefix, which holds a token. */
export const APPLIED_PREFIX = "repcast.applied";

/** Where Repcast keeps the checkpoints of a database that it loads, each with its token. */
export const CHECKPOINTS: TableName = { schema: "repcast", name: "lastcommit" };

const EXISTS = "SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = $2";

function unreadable({ config }: Session): RepcastError {
  const [table, user] = [qualifiedName(CHECKPOINTS), quoted(config.user)];
  const grants = `GRANT USAGE ON SCHEMA ${CHECKPOINTS.schema} TO ${user}; GRANT SELECT (token) ON ${table} TO ${user};`;
  const problem = `Repcast loads this database, and the user may not read ${table} to tell those changes from others`;
  return new RepcastError("setup", problem, `Set captureApplied: true to take them too, or run: ${grants}`);
}

/** Anybody may emit such a message, and could hide a change by it. So it counts only with a token from the table. */
export function tokenChecker(session: Session): (token: string) => Promise<boolean> {
  const genuine = new Set<string>();
  return async (token) => {
    if (genuine.has(token)) return true;
    if (!/^[\w-]+$/.test(token) || (await session.rows(EXISTS, [CHECKPOINTS.schema, CHECKPOINTS.name])).length === 0)
      return false;
    const rows = await session
      .rows(`SELECT FROM ${qualifiedName(CHECKPOINTS)} WHERE token = $1`, [token])
      .catch((error: unknown) => {
        throw classified(error).kind === "setup" ? unreadable(session) : error;
      });
    if (rows.length > 0) genuine.add(token);
    return rows.length > 0;
  };
}
