import type { RowDataPacket } from "mysql2";
import type { Line, Script, Values } from "../../contracts/messaging.js";
import type { Row } from "../../model/change.js";
import { PRIVATE_SCHEMA } from "../../model/sent.js";
import type { TableName, TableShape } from "../../model/table.js";
import type { Call } from "../calls.js";
import { accountOf, explained } from "./errors.js";
import { readAccount, unlogged } from "./inspection.js";
import { readLogStatus, readServer } from "./server.js";
import type { Session } from "./session.js";

/** A call inserts a row, and deletes it again. */
export const OUTBOX: TableName = { schema: PRIVATE_SCHEMA, name: "outbox" };

export function callIn({ columns }: TableShape, row: Row | null): Call {
  const textOf = (name: string): string => String(row?.[columns.findIndex((column) => column.name === name)] ?? "");
  return { envelope: textOf("envelope"), body: Buffer.from(textOf("body"), "hex") };
}

const grantTo = (account: string): string => `GRANT EXECUTE ON ${PRIVATE_SCHEMA}.* TO ${account};`;

export function printedScript(script: Script, statements: readonly string[], user: string): string {
  const grant = [`-- Change the host if the agent's account has another.\n${grantTo(accountOf(user, "%"))}`];
  const body = statements.map((statement) => `${statement}$$`);
  return ["SET NAMES utf8mb4;", "DELIMITER $$", ...body, "DELIMITER ;", ...(script === "install" ? grant : [])].join(
    "\n\n",
  );
}

async function call(session: Session, routine: string, values: Values): Promise<string | undefined> {
  await session.rows("START TRANSACTION");
  const sql = `CALL ${PRIVATE_SCHEMA}.${routine}(${values.map(() => "?").join()})`;
  // Prepared, because escaping could double a text, and a packet has a limit.
  const answer = await session
    .answer<RowDataPacket[][]>((done) => session.connection.execute<RowDataPacket[][]>(sql, [...values], done))
    .catch((error: unknown) => Promise.reject(explained(error)));
  await session.rows("COMMIT");
  return answer[0]?.[0]?.result?.toString();
}

/** A routine that the user may not run is as good as missing. */
async function versionIn(session: Session): Promise<number | undefined> {
  const sql = "SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = ? AND ROUTINE_NAME = 'agent_version'";
  if ((await session.rows(sql, [PRIVATE_SCHEMA])).length === 0) return undefined;
  return Number(await call(session, "agent_version", []));
}

export async function lineOn(session: Session, agent: string): Promise<Line> {
  await session.rows("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  const [{ bytes = 0 } = {}] = await session.rows<{ bytes: number }>("SELECT @@max_allowed_packet AS bytes");
  return {
    agent,
    mostBytes: Number(bytes),
    ifHidden: `If it is, run: ${grantTo(await readAccount(session))}`,
    call: (routine, values) => call(session, routine, values),
    version: () => versionIn(session),
    async requireLogged() {
      const status = await readLogStatus(session, await readServer(session));
      if (!status.logs(PRIVATE_SCHEMA)) throw unlogged(PRIVATE_SCHEMA);
    },
    hasWaitingMessages: async () =>
      (await session.rows("SELECT 1 FROM repcast.messages WHERE state <> 'received' LIMIT 1")).length > 0,
    async run(statements) {
      for (const statement of statements) await session.rows(statement);
    },
    close: () => session.close(),
  };
}
