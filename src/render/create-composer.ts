import type { Checkpoint } from "../model/change.js";
import { ChangeComposer } from "./change-composer.js";
import type { Composer } from "./composer.js";
import type { Recipe } from "./recipe.js";
import { TransactionComposer } from "./transaction-composer.js";

export const NO_SIZE_LIMIT = Number.MAX_SAFE_INTEGER;

/** `sizeLimit` is where a transaction's message is cut into parts. */
export function createComposer(recipe: Recipe, from: Checkpoint, sizeLimit: number): Composer {
  return recipe.per === "change" ? new ChangeComposer(recipe, from) : new TransactionComposer(recipe, from, sizeLimit);
}
