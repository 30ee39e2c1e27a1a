import { RepcastError } from "../model/errors.js";

/** Explains a cursor's recorded gap. */
export function gapError(subscription: string, gap: string): RepcastError {
  const remedy = `To go on from now, run repcast accept-gap ${subscription}, with --snapshot to send its tables again.`;
  return new RepcastError("integrity", `${subscription} has a gap: ${gap}`, remedy);
}

export const suspensionReason = (subscription: string, time: string): string =>
  `an operator suspended it at ${time}. To go on, run repcast resume ${subscription}.`;
