import type { Patience, ReaderKind } from "../../contracts/reader.js";
import { RepcastError } from "../../model/errors.js";
import { type Election, openPrimary } from "../hosts.js";
import { parseLsn } from "./lsn.js";
import { optionsSchema, type PostgresOptions } from "./options.js";
import { PostgresReader } from "./reader.js";
import { readServer } from "./server.js";
import { Session } from "./session.js";
import { type Endpoint, endpointsOf } from "./url.js";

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
  naming: (settings) => ({
    database: endpointsOf(settings)[0]?.config.database ?? "",
    defaultSchema: "public",
    foldsCase: true,
  }),
  since(position) {
    if (!/^[\da-f]{1,8}\/[\da-f]{1,8}$/i.test(position)) return undefined;
    const lsn = parseLsn(position);
    return (transaction) => parseLsn(transaction.position) >= lsn;
  },
  async open(context) {
    return new PostgresReader(await openSession(endpointsOf(context), context), context);
  },
};

export default postgres;
