import type { Patience, ReaderKind } from "../../contracts/reader.js";
import { type Election, openPrimary } from "../hosts.js";
import { GtidSet } from "./gtid-set.js";
import { lineOn, printedScript } from "./messaging.js";
import { MysqlReader } from "./reader.js";
import { readServer, requireWritable } from "./server.js";
import { Session } from "./session.js";
import { since } from "./since.js";
import { type Endpoint, endpointsOf, type MysqlOptions, namingOf, optionsSchema } from "./url.js";

/** A primary that was replaced, and has come back, lacks its successor's transactions. */
const BY_GTIDS: Election<Session, GtidSet> = {
  async standingOf(session) {
    await requireWritable(session);
    const isMysql = (await readServer(session)).flavour === "mysql";
    const [[text] = []] = await session.rawRows(`SELECT @@global.${isMysql ? "gtid_executed" : "gtid_binlog_state"}`);
    // MariaDB names the last transaction of each server in each domain, which stands for all before it.
    return GtidSet.parse(isMysql ? String(text) : String(text).replace(/(\d+-\d+)-/g, "$1:1-"));
  },
  isAbreast: (one, other) => one.covers(other),
  nameOf: ({ endpoint }) => `${endpoint.host}:${endpoint.port}`,
};

export const openSession = (endpoints: readonly Endpoint[], patience: Patience): Promise<Session> =>
  openPrimary(endpoints, (endpoint) => Session.open(endpoint, patience), BY_GTIDS);

const mysql: ReaderKind<MysqlOptions> = {
  options: optionsSchema,
  validate: endpointsOf,
  dialect: "mysql",
  naming: namingOf,
  since,
  async open(context) {
    const session = await openSession(endpointsOf(context), context);
    return new MysqlReader(session, await readServer(session), context);
  },
  messaging: {
    scripts: "mysql",
    installationOf: (connection) =>
      endpointsOf(connection)
        .map(({ host, port, socket }) => socket ?? `${host}:${port}`)
        .join(),
    printed: (script, statements, connection) =>
      printedScript(script, statements, endpointsOf(connection)[0]?.user ?? ""),
    async open(connection, signal) {
      const session = await openSession(endpointsOf(connection), { ...connection, signal });
      return lineOn(session, `${session.endpoint.database}/${connection.name}`);
    },
  },
};

export default mysql;
