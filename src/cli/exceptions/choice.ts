import { RepcastError } from "../../model/errors.js";
import type { Choice } from "../../server/desk/exceptions.js";
import type { GlobalOptions } from "../arguments.js";

export interface Choosing extends GlobalOptions {
  /** A subscription's name, or true for every one. */
  readonly all?: string | true;
}

export function parseNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new RepcastError("configuration", `${text} is not an exception's number`, "See repcast exceptions list.");
}

export function choiceOf({ all }: Choosing, numbers: readonly string[]): Choice {
  if ((all === undefined) === (numbers.length === 0))
    throw new RepcastError(
      "configuration",
      "it is not clear which exceptions are meant",
      "Give their numbers, or --all.",
    );
  return all === undefined ? { ids: numbers.map(parseNumber) } : { subscription: all === true ? null : all };
}
