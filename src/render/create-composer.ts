import type { Checkpoint } from "../model/change.js";
import { ChangeComposer } from "./change-composer.js";
import type { Composer } from "./composer.js";
import type { Recipe } from "./recipe.js";
import { TransactionComposer } from "./transaction-composer.js";
import { WorkComposer } from "./work-composer.js";
import { workText } from "./work-text.js";

export const NO_SIZE_LIMIT = Number.MAX_SAFE_INTEGER;

/** `sizeLimit` is where a transaction's message is cut into parts. */
export function createComposer(recipe: Recipe, from: Checkpoint, sizeLimit: number): Composer {
  if (recipe.applies) return new WorkComposer(recipe, from);
  return recipe.per === "change" ? new ChangeComposer(recipe, from) : new TransactionComposer(recipe, from, sizeLimit);
}

/** The same messages, with a body also where the destination needs none. */
export function createShowingComposer(recipe: Recipe, from: Checkpoint, sizeLimit: number): Composer {
  return recipe.applies ? new WorkComposer(recipe, from, workText(recipe)) : createComposer(recipe, from, sizeLimit);
}
