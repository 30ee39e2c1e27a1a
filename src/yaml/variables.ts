import { RepcastError } from "../model/errors.js";

/** Anything that starts like a variable, so that a malformed one is refused. `${{` is a dollar before a template. */
const VARIABLE = /\$?\$\{(?!\{)(?:(?:\{\{[^{}\n]*\}\}|[^{}\n])*\})?/g;
const WELL_FORMED = /^\$\{([A-Za-z_]\w*)(?::-(.*))?\}$/;
// Characters for private use, which no user's text is expected to hold.
const MARKER = /\uE000(\d+)\uE001/g;

export const holdsVariable = (text: string): boolean => text.search(MARKER) >= 0;

/** Whether a URL's user name, password or parameter value lies between `before` and `after`. */
function isWithinUrlPart(before: string, after: string): boolean {
  const [, rest] = /^[a-z][a-z0-9+.-]*:\/\/(.*)$/is.exec(before) ?? [];
  if (rest === undefined) return false;
  return /[?&]\w+=[^&=]*$/.test(rest) || (!rest.includes("/") && /^[^/]*@/.test(after));
}

/**
 * `${NAME}` and `${NAME:-default}`. They become markers before the YAML is parsed, since braces are not allowed
 * within `{ }` there, and are filled in afterwards, so that no value from the environment is ever read as YAML.
 */
export class Variables {
  private readonly written: string[] = [];

  constructor(private readonly environment: NodeJS.ProcessEnv) {}

  mark(source: string): string {
    return source.replace(VARIABLE, (variable) => `\uE000${this.written.push(variable) - 1}\uE001`);
  }

  fill(text: string): string {
    return text.replace(MARKER, (marker: string, index: string, offset: number) => {
      const variable = this.written[Number(index)];
      if (!variable) return marker;
      const value = this.lookUp(variable);
      return isWithinUrlPart(text.slice(0, offset), text.slice(offset)) ? encodeURIComponent(value) : value;
    });
  }

  private lookUp(variable: string): string {
    if (variable.startsWith("$$")) return variable.slice(1);
    const [, name, fallback] = WELL_FORMED.exec(variable) ?? [];
    if (name === undefined) {
      const remedy = `Write \${NAME} or \${NAME:-default}, not one within another, or $\${ for a plain \${.`;
      throw new RepcastError("configuration", "a variable is malformed", remedy);
    }
    const value = fallback === undefined ? this.environment[name] : this.environment[name] || fallback;
    if (value !== undefined) return value;
    const remedy = `Export it, or give a default with \${${name}:-value}.`;
    throw new RepcastError("configuration", `the environment variable ${name} is not set`, remedy);
  }
}
