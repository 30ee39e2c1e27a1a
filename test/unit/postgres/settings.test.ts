import { expect, onTestFinished, test, vi } from "vitest";
import { defaultName, ownPublications } from "../../../src/readers/postgres/options.js";
import { synchronousStandbyError } from "../../../src/readers/postgres/server.js";
import { endpointsOf } from "../../../src/readers/postgres/url.js";

const endpoint = (url: string) => endpointsOf({ name: "db", url, options: {}, folder: "/", timeoutMs: 30_000 })[0];

test.each([
  [
    "postgres://a%40b:p%2Fq@db.example.com:6432/my%20shop",
    { user: "a@b", password: "p/q", host: "db.example.com", port: 6432, database: "my shop" },
  ],
  ["postgresql://me:p@ss@[::1]/shop", { password: "p@ss", host: "::1", port: 5432 }],
  ["postgres://me@/shop?host=/run/postgresql", { user: "me", host: "/run/postgresql", database: "shop" }],
  ["postgres://me@%2Frun%2Fpostgresql", { host: "/run/postgresql", database: "me" }],
  ["postgres:///shop?user=me&application_name=cdc", { user: "me", application_name: "cdc" }],
])("%s is read as libpq reads it", (url, config) => expect(endpoint(url).config).toMatchObject(config));

test("several hosts are read as libpq reads them", () => {
  const url = "postgres://me:a,b@one:6432,[::1]/shop?target_session_attrs=read-write";
  expect(endpointsOf({ name: "db", url, options: {}, folder: "/", timeoutMs: 1000 })).toMatchObject([
    { config: { host: "one", port: 6432, password: "a,b" } },
    { config: { host: "::1", port: 5432, database: "shop" } },
  ]);
});

test("the environment fills in what the URL leaves out, and cannot unpin a value's form", () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("PGPASSWORD", "from-env").stubEnv("PGUSER", "other").stubEnv("PGOPTIONS", "-c DateStyle=German");
  const { config } = endpoint("postgres://me@db/shop");
  expect(config).toMatchObject({
    user: "me",
    password: "from-env",
    options: expect.stringMatching(/German.*DateStyle=ISO/),
  });
});

test.each([
  ["postgres://me:s3cret#x@db/shop", /malformed/],
  ["postgres://me:s3cret/x@db/shop", /malformed/],
  ["postgres://me:1234/s3cret@db/shop", /malformed/],
  ["postgres://me:1234?s3cret@db/shop", /malformed/],
  ["postgres://me:s3cret%@db/shop", /malformed/],
  ["postgres://me:s3cret@db/shop?channel_binding=require", /cannot be enforced/],
  ["postgres://me:s3cret@db/shop?port=x", /port/],
  ["postgres://me:s3cret@db/shop?sslmod=require", /Did you mean sslmode/],
  ["postgres://me:s3cret@db/shop?sslmode=required", /Did you mean require/],
  ["postgres://me:s3cret@db/shop?sslmode=verify-ca", /needs sslrootcert/],
  ["postgres://me:s3cret@db/shop?sslrootcert=absent.pem", /sslrootcert: ENOENT/],
])("%s is refused without showing the password", (url, problem) => {
  expect(() => endpoint(url)).toThrow(problem);
  expect(() => endpoint(url)).not.toThrow(/s3cret/);
});

test("default names are legal, and differ where the connection or the database does", () => {
  const pairs = [
    ["shop", "shop"],
    ["shop", "eu"],
    ["Shop", "eu"],
    ["sh-op", "eu"],
    ["sh.op", "eu"],
    ["é".repeat(99), "a"],
    ["é".repeat(99), "b"],
  ];
  const names = pairs.flatMap(([connection, database]) => ownPublications(defaultName(connection, database)));
  expect(names.slice(0, 3)).toEqual(["repcast_shop", "repcast_shop_inserts", "repcast_shop_eu"]);
  expect(new Set(names).size).toBe(pairs.length * 2);
  for (const name of names) expect(name).toMatch(/^[a-z0-9_]{1,63}$/);
});

test.each([
  ["", false],
  ["standby1, repcast2", false],
  ['FIRST 1 ("a, repcast")', false],
  ['2 (a, "*")', true],
  ['ANY 1 (a,"Repcast")', true],
])("synchronous_standby_names = %j matches the agent: %s", (setting, matches) => {
  expect(synchronousStandbyError(setting, "repcast") !== undefined).toBe(matches);
});
