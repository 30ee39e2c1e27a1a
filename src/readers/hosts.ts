import { setTimeout as sleep } from "node:timers/promises";
import { classified, RepcastError } from "../model/errors.js";

/** Once one host is primary, the others have this long to say that they are a later one. */
const GRACE_MS = 1000;

interface Candidate<Peer> {
  readonly peer: Peer;
  readonly rank: number;
}

/**
 * Connects to the primary among a URL's hosts. All are asked at once, so that a dead one costs no timeout. `rankOf`
 * throws for a host that is no primary. Of several, the highest rank wins, and then the first in the URL.
 */
export async function openPrimary<Endpoint, Peer extends { close(): Promise<void> }>(
  endpoints: readonly Endpoint[],
  open: (endpoint: Endpoint) => Promise<Peer>,
  rankOf: (peer: Peer) => Promise<number>,
): Promise<Peer> {
  if (endpoints.length === 1) return open(endpoints[0] as Endpoint);
  const candidates: Candidate<Peer>[] = [];
  const attempts = endpoints.map(async (endpoint, index) => {
    const peer = await open(endpoint);
    const rank = await rankOf(peer).catch((error: unknown) => peer.close().then(() => Promise.reject(error)));
    candidates[index] = { peer, rank };
    return peer;
  });
  await Promise.any(attempts).catch(({ errors }: AggregateError) => {
    const failures = errors.map(classified);
    const refusal = failures.find(({ kind }) => kind !== "transient");
    const problem = `no host is a primary that can be used: ${failures.map((failure) => failure.problem).join("; ")}`;
    const isLasting = failures.every(({ kind }) => kind !== "transient");
    throw new RepcastError(isLasting ? "setup" : "transient", problem, refusal?.remedy);
  });
  await Promise.race([Promise.allSettled(attempts), sleep(GRACE_MS)]);
  const chosen = candidates.reduce((best, other) => (other.rank > best.rank ? other : best)).peer;
  for (const attempt of attempts)
    attempt.then((peer) => (peer === chosen ? undefined : peer.close())).catch(() => undefined);
  return chosen;
}
