import { afterAll, beforeAll } from "vitest";
import type { Server } from "../../tools/servers/index.js";

/** A server for the tests of one suite. Its fields are set before the first runs. */
export function serverForSuite<Started extends Server>(start: () => Promise<Started>): Started {
  const server = {} as Started;
  beforeAll(async () => void Object.assign(server, await start()));
  afterAll(() => server.stop?.());
  return server;
}
