import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { succeeds } from "./process.js";

export const LOOPBACK = "127.0.0.1";

const handedOut = new Set<number>();

/** A port below the ephemeral range, where no outgoing connection takes it while its server starts or is halted. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(10_000, 32_768);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    const probe = createServer().listen(port, LOOPBACK);
    if (await succeeds(once(probe, "listening"))) {
      await once(probe.close(), "close");
      return port;
    }
  }
}
