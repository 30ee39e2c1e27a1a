import { distance } from "fastest-levenshtein";

const MOST_LISTED = 24;

/** "Did you mean ...?", if one of `choices` is spelt much like `name`. */
export function suggestNearest(name: string, choices: readonly string[]): string | undefined {
  // Two swapped letters count as two edits, so among equals the one with the same letters goes first.
  const letters = (word: string): string => [...word.toLowerCase()].sort().join("");
  const isShuffled = (choice: string): number => Number(letters(choice) === letters(name));
  const [nearest] = choices
    .map((choice) => ({ choice, edits: distance(name.toLowerCase(), choice.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits || isShuffled(b.choice) - isShuffled(a.choice));
  return nearest && nearest.edits <= Math.max(2, name.length / 4) ? `Did you mean ${nearest.choice}?` : undefined;
}

/** The remedy for a name that is not among `choices`: the nearest spelling, or else the choices. */
export function suggest(name: string, choices: readonly string[]): string {
  if (choices.length === 0) return "There is none to choose from.";
  const listed = choices.slice(0, MOST_LISTED).join(", ");
  return suggestNearest(name, choices) ?? `Choose from: ${listed}${choices.length > MOST_LISTED ? ", ..." : "."}`;
}

/** The index of `name`: spelt exactly, or else the only one that differs in letter case alone. -1 if there is none. */
export function indexOfName(name: string, choices: readonly string[]): number {
  const exact = choices.indexOf(name);
  if (exact >= 0) return exact;
  const lower = name.toLowerCase();
  const isAlike = (choice: string): boolean => choice.toLowerCase() === lower;
  const first = choices.findIndex(isAlike);
  return first === choices.findLastIndex(isAlike) ? first : -1;
}
