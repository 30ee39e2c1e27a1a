import { onTestFinished, test } from "vitest";
import { startMysql } from "../../tools/servers/index.js";
import { createRig } from "../support/rig.js";
import { checkValues } from "./values-check.js";
import { BINARY_JSON, MARIADB_TYPES, VECTORS } from "./values-mysql-extras.js";
import { EVERY_CHARACTER, inCharset, NUMBERS, STRINGS, TIMES, textLiteral } from "./values-mysql-types.js";

const SOURCE = { hexText: (value: string) => `HEX(CONVERT(${value} USING utf8mb4))` };
const PARTIAL_JSON = "binlog_row_value_options = 'PARTIAL_JSON'";

async function check(serverUrl: string, setting: string, extras: object) {
  const settings = `SET sql_mode = '', time_zone = '+00:00', ${setting}, @every = ${textLiteral(EVERY_CHARACTER)}`;
  const rig = await createRig(settings, { serverUrl });
  const charsets = (await rig.sql("SHOW CHARACTER SET")).map((row) => row.Charset).filter((name) => name !== "binary");
  const tables = { numbers: NUMBERS, times: TIMES, strings: STRINGS, charsets: charsets.flatMap(inCharset), ...extras };
  await checkValues(rig, SOURCE, tables);
}

test.each([
  ["9", { vectors: VECTORS }],
  ["8.4", {}],
])("MySQL %s's values arrive as the server prints them", async (version, extras) => {
  const server = await startMysql({ version });
  onTestFinished(() => server.stop());
  await check(server.url, PARTIAL_JSON, { documents: BINARY_JSON, ...extras });
});

test("MariaDB's values arrive as the server prints them", () =>
  check(process.env.MARIADB_URL, "column_compression_threshold = 20", { extras: MARIADB_TYPES }));
