import type { ReaderKind } from "../../contracts/reader.js";
import { openPrimary } from "../hosts.js";
import { MysqlReader } from "./reader.js";
import { readServer, requireWritable } from "./server.js";
import { Session } from "./session.js";
import { endpointsOf, type MysqlOptions, optionsSchema } from "./url.js";

const mysql: ReaderKind<MysqlOptions> = {
  options: optionsSchema,
  validate: endpointsOf,
  naming(settings) {
    const database = endpointsOf(settings)[0]?.database ?? "";
    return { database, defaultSchema: database, foldsCase: false };
  },
  async open(context) {
    const rankOf = (session: Session): Promise<number> => requireWritable(session).then(() => 0);
    const session = await openPrimary(endpointsOf(context), (endpoint) => Session.open(endpoint, context), rankOf);
    return new MysqlReader(session, await readServer(session), context);
  },
};

export default mysql;
