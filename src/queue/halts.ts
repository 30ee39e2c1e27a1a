import { RepcastError } from "../model/errors.js";

/** Explains a cursor's recorded gap. */
export function gapError(subscription: string, gap: string): RepcastError {
  const remedy = `To go on from now, run repcast accept-gap ${subscription}, with --snapshot to send its tables again.`;
  return new RepcastError("integrity", `${subscription} has a gap: ${gap}`, remedy);
}

export const suspensionReason = (subscription: string, cause: string): string =>
  `${cause}. To go on, run repcast resume ${subscription}.`;

export const unfinishedReplay = (subscription: string): string =>
  `a takeover has cut a replay short, so old rows may have the last word until repcast snapshot ${subscription}`;
