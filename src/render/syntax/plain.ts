/** Up to this length, a loop is quicker than a regular expression. */
const SHORT_TEXT = 16;

/** Makes the test that a text has none of the characters that `characters` matches. */
export function lacking(characters: RegExp): (text: string) => boolean {
  const isPlain = Uint8Array.from({ length: 0x80 }, (_, code) => Number(!characters.test(String.fromCharCode(code))));
  return (text) => {
    if (text.length > SHORT_TEXT) return !characters.test(text);
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code >= 0x80 || isPlain[code] === 0) return !characters.test(text);
    }
    return true;
  };
}

/** The same text in one piece. V8 keeps a joined text as a tree of its parts, and would walk that for every message. */
export const flat = (text: string): string => structuredClone(text);
