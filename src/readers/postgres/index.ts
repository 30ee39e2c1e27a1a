import type { Patience, ReaderKind } from "../../contracts/reader.js";
import { RepcastError } from "../../model/errors.js";
import { type Election, openPrimary } from "../hosts.js";
import { parseLsn } from "./lsn.js";
import { lineOn, printedScript } from "./messaging.js";
import { defaultName, optionsSchema, type PostgresOptions } from "./options.js";
import { PostgresReader } from "./reader.js";
import { readServer } from "./server.js";
import { Session } from "./session.js";
import { type Endpoint, endpointsOf, namingOf } from "./url.js";

/** A primary that was replaced, and has come back, is on an earlier timeline. */
const BY_TIMELINE: Election<Session, number> = {
  async standingOf(session) {
    const { isStandby, timeline } = await readServer(session);
    if (isStandby) throw new RepcastError("transient", `${BY_TIMELINE.nameOf(session)} is a standby`);
    return timeline;
  },
  isAbreast: (one, other) => one >= other,
  nameOf: ({ config }) => `${config.host}:${config.port}`,
};

export const openSession = (endpoints: readonly Endpoint[], patience: Patience): Promise<Session> =>
  openPrimary(endpoints, (endpoint) => Session.open(endpoint, patience), BY_TIMELINE);

const postgres: ReaderKind<PostgresOptions> = {
  options: optionsSchema,
  validate: endpointsOf,
  dialect: "standard",
  naming: namingOf,
  since(position) {
    if (!/^[\da-f]{1,8}\/[\da-f]{1,8}$/i.test(position)) return undefined;
    const lsn = parseLsn(position);
    return (transaction) => parseLsn(transaction.position) >= lsn;
  },
  async open(context) {
    return new PostgresReader(await openSession(endpointsOf(context), context), context);
  },
  messaging: {
    scripts: "postgres",
    installationOf: (connection) =>
      endpointsOf(connection)
        .map(({ config }) => `${config.host}:${config.port}/${config.database}`)
        .join(),
    printed: (script, statements, connection) =>
      printedScript(script, statements, endpointsOf(connection)[0]?.config.user ?? ""),
    async open(connection, signal) {
      const session = await openSession(endpointsOf(connection), { ...connection, signal });
      return lineOn(session, connection.options.slot ?? defaultName(connection.name, session.config.database));
    },
  },
};

export default postgres;
