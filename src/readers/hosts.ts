import { setTimeout as sleep } from "node:timers/promises";
import { classified, RepcastError } from "../model/errors.js";

/** Once one host is primary, the others have this long to say that they are a later one. */
const GRACE_MS = 1000;

export interface Election<Peer, Standing> {
  /** Throws for a host that is no primary. */
  standingOf(peer: Peer): Promise<Standing>;
  /** Whether a primary is no former one, as far as the other shows. */
  isAbreast(one: Standing, other: Standing): boolean;
  nameOf(peer: Peer): string;
}

/**
 * Connects to the primary among a URL's hosts. All are asked at once, so that a dead one costs no timeout. Of several,
 * the first in the URL wins that is behind none.
 */
export async function openPrimary<Endpoint, Peer extends { close(): Promise<void> }, Standing>(
  endpoints: readonly Endpoint[],
  open: (endpoint: Endpoint) => Promise<Peer>,
  { standingOf, isAbreast, nameOf }: Election<Peer, Standing>,
): Promise<Peer> {
  if (endpoints.length === 1) return open(endpoints[0] as Endpoint);
  const answers: { peer: Peer; standing: Standing }[] = [];
  const attempts = endpoints.map(async (endpoint, index) => {
    const peer = await open(endpoint);
    const standing = await standingOf(peer).catch((error: unknown) => peer.close().then(() => Promise.reject(error)));
    answers[index] = { peer, standing };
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
  const primaries = answers.flat();
  let chosen: Peer | undefined;
  for (const { peer, standing } of primaries) {
    // Hosts that copy each other's writes were asked at different moments, so one that seems behind is asked again.
    const leads = (own: Standing): boolean => primaries.every((other) => isAbreast(own, other.standing));
    if (!chosen && (leads(standing) || (await standingOf(peer).then(leads, () => false)))) chosen = peer;
  }
  for (const attempt of attempts)
    attempt.then((peer) => (peer === chosen ? undefined : peer.close())).catch(() => undefined);
  if (chosen) return chosen;
  const names = primaries.map(({ peer }) => nameOf(peer)).join(" and ");
  const problem = `${names} take writes, and each lacks some of another's`;
  throw new RepcastError("transient", problem, "Make the former primary read-only, or take it out of the URL.");
}
