import { RepcastError } from "../../model/errors.js";

const MAX_PATTERN_LENGTH = 1000;

/** The pattern's stretches between `%`s, each as a regular expression that cannot backtrack. */
function stretchesOf(pattern: string, escapeCharacter: string | undefined): string[] {
  const stretches: string[] = [];
  let stretch = "";
  let isEscaped = false;
  for (const character of pattern) {
    if (!isEscaped && character === escapeCharacter) {
      isEscaped = true;
      continue;
    }
    if (!isEscaped && character === "%") {
      stretches.push(stretch);
      stretch = "";
    } else stretch += !isEscaped && character === "_" ? "." : `\\u{${character.codePointAt(0)?.toString(16)}}`;
    isEscaped = false;
  }
  if (isEscaped) throw new RepcastError("configuration", "a LIKE pattern ends with its escape character", "Double it.");
  return [...stretches, stretch];
}

/** Takes time in proportion to the text's length times the pattern's, however many `%`s it has. */
export function likeMatcher(pattern: string, escapeCharacter: string | undefined): (text: string) => boolean {
  if (pattern.length > MAX_PATTERN_LENGTH) {
    const problem = `a LIKE pattern has more than ${MAX_PATTERN_LENGTH} characters`;
    throw new RepcastError("configuration", problem, "Shorten it.");
  }
  if (escapeCharacter !== undefined && [...escapeCharacter].length !== 1) {
    throw new RepcastError("configuration", "ESCAPE takes one character", "Write it as in ESCAPE '!'.");
  }
  const searches = stretchesOf(pattern, escapeCharacter).map(
    (stretch, index, all) =>
      new RegExp(index === all.length - 1 ? `${stretch}$` : stretch, index === 0 ? "suy" : "sug"),
  );
  return (text) => {
    let at = 0;
    for (const search of searches) {
      search.lastIndex = at;
      if (!search.test(text)) return false;
      at = search.lastIndex;
    }
    return true;
  };
}
