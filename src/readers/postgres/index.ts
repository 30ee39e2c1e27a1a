import type { ReaderKind } from "../../contracts/reader.js";
import { RepcastError } from "../../model/errors.js";
import { type Election, openPrimary } from "../hosts.js";
import { parseLsn } from "./lsn.js";
import { optionsSchema, type PostgresOptions } from "./options.js";
import { PostgresReader } from "./reader.js";
import { readServer } from "./server.js";
import { Session } from "./session.js";
import { endpointsOf } from "./url.js";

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

const postgres: ReaderKind<PostgresOptions> = {
  options: optionsSchema,
  validate: endpointsOf,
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
    const session = await openPrimary(endpointsOf(context), (endpoint) => Session.open(endpoint, context), BY_TIMELINE);
    return new PostgresReader(session, context);
  },
};

export default postgres;
