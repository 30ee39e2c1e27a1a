import { createHash } from "node:crypto";
import { type Connection, createConnection, type RowDataPacket } from "mysql2/promise";
import { scriptOf } from "../../src/messaging/scripts.js";

const PATIENCE_SECONDS = 120;

export async function runScript(connection: Connection, script: "install" | "uninstall"): Promise<void> {
  for (const statement of scriptOf("mysql", script)) await connection.query(statement);
}

/** Installs messaging on a server that test files share. If the scripts have changed, it starts afresh. */
export async function installOnce(serverUrl: string): Promise<void> {
  const fingerprint = createHash("sha256").update(scriptOf("mysql", "install").join()).digest("hex");
  const connection = await createConnection({ uri: serverUrl, allowPublicKeyRetrieval: true });
  const scalar = async (sql: string): Promise<unknown> => (await connection.query<RowDataPacket[]>(sql))[0][0]?.value;
  try {
    if (Number(await scalar(`SELECT GET_LOCK('repcast test installation', ${PATIENCE_SECONDS}) AS value`)) !== 1) {
      throw new Error(`Another test has been installing messaging for ${PATIENCE_SECONDS}s`);
    }
    const installed = await scalar(`SELECT table_comment AS value FROM information_schema.tables
      WHERE table_schema = 'repcast_private' AND table_name = 'installation'`);
    if (installed === fingerprint) return;
    await runScript(connection, "uninstall");
    await runScript(connection, "install");
    await connection.query("ALTER TABLE repcast_private.installation COMMENT ?", [fingerprint]);
  } finally {
    await connection.end();
  }
}
