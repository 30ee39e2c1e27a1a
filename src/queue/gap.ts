import { RepcastError } from "../model/errors.js";

/** Explains a cursor's recorded gap. */
export function gapError(subscription: string, gap: string): RepcastError {
  const remedy = `To start it afresh, stop the agent and run repcast drop ${subscription}; then reload its consumers.`;
  return new RepcastError("integrity", `${subscription} has a gap: ${gap}`, remedy);
}
