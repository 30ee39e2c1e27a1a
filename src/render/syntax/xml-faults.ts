const UNPARSED = /<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>/gs;
const TAG = /<(\/?)([^\s<>/!]*)(?:"[^"]*"|'[^']*'|[^"'>])*>/g;

/** The slips that are made in typing XML: tags that do not pair, and a bare `&` or `<`. */
export function xmlFault(document: string): string | undefined {
  const markup = document.replace(UNPARSED, "");
  if (/&(?!#?\w+;)/.test(markup)) return "a literal & must be written &amp;";
  const open: string[] = [];
  for (const [tag, slash, name] of markup.matchAll(TAG)) {
    if (tag.startsWith("<!")) continue;
    if (!name || tag.includes("<", 1)) return "a literal < must be written &lt;";
    if (slash) {
      const last = open.pop();
      if (last !== name) return last ? `<${last}> is closed by ${tag}` : `${tag} closes nothing`;
    } else if (!tag.endsWith("/>")) open.push(name);
  }
  return open.length > 0 ? `<${open.at(-1)}> is not closed` : undefined;
}
