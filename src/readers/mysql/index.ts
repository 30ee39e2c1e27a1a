import type { ReaderKind } from "../../contracts/reader.js";
import { MysqlReader } from "./reader.js";
import { readServer } from "./server.js";
import { Session } from "./session.js";
import { endpointOf, type MysqlOptions, optionsSchema } from "./url.js";

const mysql: ReaderKind<MysqlOptions> = {
  options: optionsSchema,
  validate: endpointOf,
  naming(settings) {
    const { database } = endpointOf(settings);
    return { database, defaultSchema: database, foldsCase: false };
  },
  async open(context) {
    const session = await Session.open(endpointOf(context), context);
    return new MysqlReader(session, await readServer(session), context);
  },
};

export default mysql;
