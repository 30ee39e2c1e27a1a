import { RepcastError } from "../model/errors.js";

const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)(?::-([^}\n]*))?\}/g;
// Characters for private use, which no user's text is expected to hold.
const MARKER = /\uE000(\d+)\uE001/g;
/** A URL up to a place in its user name or password. */
const BEFORE_CREDENTIAL = /^[a-z][a-z0-9+.-]*:\/\/[^/@]*$/i;

/**
 * `${NAME}` and `${NAME:-default}`. They become markers before the YAML is parsed, since braces are not allowed
 * within `{ }` there, and are filled in afterwards, so that no value from the environment is ever read as YAML.
 */
export class Variables {
  private readonly found: { readonly name: string; readonly fallback?: string; readonly literal?: string }[] = [];

  constructor(private readonly environment: NodeJS.ProcessEnv) {}

  mark(source: string): string {
    return source.replace(VARIABLE, (whole: string, escaped: string, name: string, fallback: string | undefined) => {
      this.found.push({ name, fallback, literal: escaped ? whole.slice(1) : undefined });
      return `\uE000${this.found.length - 1}\uE001`;
    });
  }

  fill(text: string): string {
    return text.replace(MARKER, (marker: string, index: string, offset: number) => {
      const variable = this.found[Number(index)];
      if (!variable) return marker;
      const { name, fallback, literal } = variable;
      const value = literal ?? (fallback === undefined ? this.environment[name] : this.environment[name] || fallback);
      if (value === undefined) {
        const remedy = `Export it, or give a default with \${${name}:-value}.`;
        throw new RepcastError("configuration", `the environment variable ${name} is not set`, remedy);
      }
      const [before, after] = [text.slice(0, offset), text.slice(offset)];
      const isCredential = BEFORE_CREDENTIAL.test(before) && /^[^/]*@/.test(after);
      return isCredential ? encodeURIComponent(value) : value;
    });
  }
}
