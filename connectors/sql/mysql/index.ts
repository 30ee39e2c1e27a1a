import type { ConnectorKind } from "../../../src/contracts/connector.js";
import { openSession } from "../../../src/readers/mysql/index.js";
import { endpointsOf, type MysqlOptions, optionsSchema } from "../../../src/readers/mysql/url.js";
import { SqlConnector } from "../connector.js";
import { loadedIn, type Target } from "../target.js";
import { MysqlDatabase } from "./database.js";

const mysql: ConnectorKind<MysqlOptions, Target> = {
  ...loadedIn("mysql"),
  options: optionsSchema,
  validate: endpointsOf,
  open: async (context) =>
    new SqlConnector(await MysqlDatabase.on(await openSession(endpointsOf(context), context)), context),
};

export default mysql;
