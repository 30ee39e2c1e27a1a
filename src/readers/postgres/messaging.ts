import type { Line, Script } from "../../contracts/messaging.js";
import { classified, RepcastError } from "../../model/errors.js";
import { PRIVATE_SCHEMA } from "../../model/sent.js";
import { quoted } from "../../model/table.js";
import type { Session } from "./session.js";

const AGENT_ROUTINES = [
  ...["agent_version", "agent_key", "agent_announce", "agent_open_feed", "agent_feeds", "agent_note_feed"],
  ...["agent_forget_feed", "agent_deposit", "agent_transfer", "agent_sweep"],
];

const MAX_JSONB_BYTES = 2 ** 28 - 1;

/** A broker is told to forget a message as soon as its deposit has committed. */
const COMMIT_DURABLY = `SELECT set_config('synchronous_commit', 'local', false)
  WHERE current_setting('synchronous_commit') = 'off'`;

/** JSON must reach a database of any encoding, which then judges each message by itself. */
function inAscii(value: unknown): unknown {
  if (typeof value !== "string" || !value.startsWith("[")) return value;
  return value.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function grantsTo(user: string): string[] {
  const routines = AGENT_ROUTINES.map((name) => `${PRIVATE_SCHEMA}.${name}`).join(", ");
  return [
    `GRANT USAGE ON SCHEMA ${PRIVATE_SCHEMA} TO ${quoted(user)};`,
    `GRANT EXECUTE ON FUNCTION ${routines} TO ${quoted(user)};`,
  ];
}

export function printedScript(script: Script, statements: readonly string[], user: string): string {
  const grants = script === "install" ? grantsTo(user) : [];
  return ["BEGIN;", ...statements, ...grants, "COMMIT;"].join("\n\n");
}

export async function hasAgentRoutine(session: Session, name: string): Promise<boolean> {
  const sql = "SELECT FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE nspname = $1 AND proname = $2";
  return (await session.rows(sql, [PRIVATE_SCHEMA, name])).length > 0;
}

export async function callAgentRoutine(
  session: Session,
  name: string,
  values: readonly unknown[],
): Promise<string | undefined> {
  const sql = `SELECT ${PRIVATE_SCHEMA}.${name}(${values.map((_, index) => `$${index + 1}`).join()})::text AS result`;
  const { result } = await session.row<{ result: string | null }>(sql, values).catch((error: unknown) => {
    if (classified(error).kind !== "setup") throw error;
    const remedy = `As the role that installed it, run: ${grantsTo(session.config.user).join(" ")}`;
    throw new RepcastError("setup", classified(error).problem, remedy);
  });
  return result ?? undefined;
}

export async function lineOn(session: Session, agent: string): Promise<Line> {
  await session.rows(COMMIT_DURABLY);
  return {
    agent,
    mostBytes: MAX_JSONB_BYTES,
    call: (routine, values) => callAgentRoutine(session, routine, values.map(inAscii)),
    version: async () =>
      (await hasAgentRoutine(session, "agent_version"))
        ? Number(await callAgentRoutine(session, "agent_version", []))
        : undefined,
    hasWaitingMessages: async () =>
      (await session.rows("SELECT FROM repcast.messages WHERE state <> 'received' LIMIT 1")).length > 0,
    async run(statements) {
      for (const statement of ["BEGIN", ...statements, "COMMIT"]) await session.rows(statement);
    },
    close: () => session.close(),
  };
}
