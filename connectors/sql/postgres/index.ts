import type { ConnectorKind } from "../../../src/contracts/connector.js";
import { openSession } from "../../../src/readers/postgres/index.js";
import { optionsSchema } from "../../../src/readers/postgres/options.js";
import { endpointsOf } from "../../../src/readers/postgres/url.js";
import { SqlConnector } from "../connector.js";
import { loadedIn, type Target } from "../target.js";
import { PostgresDatabase } from "./database.js";

const postgres: ConnectorKind<unknown, Target> = {
  ...loadedIn("standard"),
  options: optionsSchema,
  validate: endpointsOf,
  async open(context) {
    // Triggers and function strings expect the role's own search path.
    const endpoints = endpointsOf(context).map(({ config, tlsChoices }) => ({
      config: { ...config, options: config.options?.replace(" -c search_path=pg_catalog", "") },
      tlsChoices,
    }));
    return new SqlConnector(await PostgresDatabase.on(await openSession(endpoints, context)), context);
  },
};

export default postgres;
