import { indexOfName, suggest } from "../../contracts/spelling.js";
import { RepcastError } from "../../model/errors.js";
import type { RecordTerm, Term } from "./terms.js";

type Path = Pick<hbs.AST.PathExpression, "data" | "depth" | "parts" | "original">;

function fieldOf(owner: Term, name: string, path: Path): Term {
  if (owner.kind !== "record") {
    const problem = `${path.original} looks for ${name} in something that has no fields`;
    throw new RepcastError(
      "configuration",
      problem,
      "Inside #each columns, the whole rows are @root.new and @root.old.",
    );
  }
  const names = [...owner.fields.keys()];
  const field = owner.anyField ?? [...owner.fields.values()][indexOfName(name, names)];
  if (field) return field;
  const problem = owner.table ? `${owner.table} has no visible column ${name}` : `unknown name ${path.original}`;
  throw new RepcastError("configuration", problem, suggest(name, names));
}

/** The names that a place in a template can use. A name that a block lacks is looked for in the blocks around it. */
export class Scope {
  constructor(
    private readonly self: Term,
    /** Block parameters, a partial's arguments, and names such as `@index`. */
    private readonly locals: ReadonlyMap<string, Term> = new Map([["@root", self]]),
    private readonly outer?: Scope,
    /** What `../` means. */
    private readonly parent?: Scope,
  ) {}

  inside(self: Term | undefined, locals: Iterable<readonly [string, Term]>): Scope {
    return new Scope(self ?? this.self, new Map(locals), this, self ? this : this.parent);
  }

  get root(): Scope {
    return this.outer?.root ?? this;
  }

  resolve(path: Path): Term {
    if (path.depth > 0) {
      if (this.parent) return this.parent.resolve({ ...path, depth: path.depth - 1 });
      throw new RepcastError("configuration", `${path.original} goes above the top`, "Remove a ../ from it.");
    }
    const [first, ...rest] = path.parts;
    if (first === undefined) return this.self;
    const isOwnField = /^(this\b|\.\/)/.test(path.original);
    const head = isOwnField ? fieldOf(this.self, first, path) : this.find(path.data ? `@${first}` : first);
    if (head) return rest.reduce((owner, name) => fieldOf(owner, name, path), head);
    throw new RepcastError("configuration", `unknown name ${path.original}`, this.remedyFor(first));
  }

  private find(name: string): Term | undefined {
    const own = this.self.kind === "record" ? this.self : undefined;
    const anyField = name.startsWith("@") ? undefined : own?.anyField;
    return this.locals.get(name) ?? own?.fields.get(name) ?? this.outer?.find(name) ?? anyField;
  }

  private names(): string[] {
    const fields = this.self.kind === "record" ? this.self.fields.keys() : [];
    return [...new Set([...this.locals.keys(), ...fields, ...(this.outer?.names() ?? [])])];
  }

  private remedyFor(name: string): string {
    const hasRows = (this.root.self as RecordTerm).fields.has("new");
    if (!hasRows && ["new", "old", "row", "columns", "schema", "table"].includes(name)) {
      return "Under per: transaction, this template serves a whole transaction, which has no single table or row.";
    }
    return suggest(name, this.names()) + (hasRows ? " A column is written new.COLUMN or old.COLUMN." : "");
  }
}
