import { DecodingComposer } from "../inbound/decoding-composer.js";
import { PassingComposer } from "../inbound/passing-composer.js";
import { SendingComposer } from "../messaging/sending-composer.js";
import type { Checkpoint } from "../model/change.js";
import { ChangeComposer } from "./change-composer.js";
import type { Composer } from "./composer.js";
import type { Recipe } from "./recipe.js";
import { TransactionComposer } from "./transaction-composer.js";
import { WorkComposer, type WorkText } from "./work-composer.js";
import { workText } from "./work-text.js";

export const NO_SIZE_LIMIT = Number.MAX_SAFE_INTEGER;

function composerOfChanges(recipe: Recipe, from: Checkpoint, sizeLimit: number, textOf?: WorkText): Composer {
  if (recipe.applies) return new WorkComposer(recipe, from, textOf);
  return recipe.per === "change" ? new ChangeComposer(recipe, from) : new TransactionComposer(recipe, from, sizeLimit);
}

/** `sizeLimit` is where a transaction's message is cut into parts. */
export function createComposer(recipe: Recipe, from: Checkpoint, sizeLimit: number, textOf?: WorkText): Composer {
  const { reception } = recipe;
  if (recipe.sends) return new SendingComposer(recipe, from);
  if (reception && !reception.format) return new PassingComposer(recipe, reception, from);
  const composer = composerOfChanges(recipe, from, sizeLimit, textOf);
  return reception?.format
    ? new DecodingComposer(recipe, { ...reception, format: reception.format }, composer, from)
    : composer;
}

/** The same messages, with a body also where the destination needs none. */
export function createShowingComposer(recipe: Recipe, from: Checkpoint, sizeLimit: number): Composer {
  return createComposer(recipe, from, sizeLimit, recipe.applies ? workText(recipe) : undefined);
}
