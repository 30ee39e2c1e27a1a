import { expect, test } from "vitest";
import { endpointsOf } from "../../../src/readers/mysql/url.js";

const endpoint = (url: string, options = {}) =>
  endpointsOf({ name: "db", url, options, folder: "/", timeoutMs: 1000 })[0];

test.each([
  ["mysql://a%40b:p%2Fq@db.example.com/my%20shop", { user: "a@b", password: "p/q", port: 3306, database: "my shop" }],
  ["mariadb://me@/shop?socket=/run/mysqld.sock", { socket: "/run/mysqld.sock", tlsChoices: [undefined] }],
  [
    "mysql://me@db:3307/shop?SSL_MODE=verify_identity",
    { port: 3307, tlsChoices: [{ rejectUnauthorized: true, expectedName: "db" }] },
  ],
])("%s is read", (url, parts) => expect(endpoint(url)).toMatchObject(parts));

test.each([
  ["mysql://me:s3cret@db", /needs a user and a database/],
  ["mysql://me:s3cret/x@db/shop", /malformed.*mysql:\/\/USER/],
  ["mysql://me:s3cret@db/shop?ssl-mod=x", /Did you mean ssl-mode/],
  ["mysql://me:s3cret@db/shop?ssl-mode=require", /Did you mean REQUIRED/],
  ["mysql://me:s3cret@db/shop?ssl-mode=VERIFY_CA", /needs ssl-ca/],
])("%s is refused without showing the password", (url, problem) => {
  expect(() => endpoint(url)).toThrow(problem);
  expect(() => endpoint(url)).not.toThrow(/s3cret/);
});

test("each of several hosts has its own port, and its own name to verify", () => {
  const url = "mysql://me:a,b@one:3307,[::1],three/shop?ssl-mode=VERIFY_IDENTITY";
  expect(endpointsOf({ name: "db", url, options: {}, folder: "/", timeoutMs: 1000 })).toMatchObject([
    { host: "one", port: 3307, password: "a,b" },
    { host: "::1", port: 3306 },
    { host: "three", tlsChoices: [{ expectedName: "three" }] },
  ]);
});

test("TLS cannot be set twice", () => {
  expect(() => endpoint("mysql://me@db/shop?ssl-mode=DISABLED", { tls: true })).toThrow(/both/);
});
