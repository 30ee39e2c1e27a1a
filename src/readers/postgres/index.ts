import type { ReaderKind } from "../../contracts/reader.js";
import { optionsSchema, type PostgresOptions } from "./options.js";
import { PostgresReader } from "./reader.js";
import { Session } from "./session.js";
import { endpointOf } from "./url.js";

const postgres: ReaderKind<PostgresOptions> = {
  options: optionsSchema,
  validate: endpointOf,
  naming: (settings) => ({ database: endpointOf(settings).config.database, defaultSchema: "public", foldsCase: true }),
  open: async (context) => new PostgresReader(await Session.open(endpointOf(context), context), context),
};

export default postgres;
