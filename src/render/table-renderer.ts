import { type Change, type ChangeKind, type Row, type Transaction, valueAt } from "../model/change.js";
import { RepcastError } from "../model/errors.js";
import type { Address, Message } from "../model/message.js";
import { qualifiedName, type TableShape, TEXT } from "../model/table.js";
import { type AddressRenderer, addressRenderer, changeProperties } from "./envelope.js";
import { templatesFor } from "./function-string-class.js";
import { memberEncoder } from "./json-values.js";
import { bodySyntax, contentTypeOf, missingTemplate, type Recipe } from "./recipe.js";
import { checkSpecimen } from "./specimen.js";
import type { Template } from "./syntax/syntax.js";
import { compileTemplate } from "./template/compile.js";
import type { Input } from "./template/terms.js";
import { changeVocabulary } from "./vocabulary.js";

interface OperationRenderer {
  readonly body: Template;
  readonly contentType: string;
  /** Absent under `per: transaction`, where a change is only part of a message. */
  readonly envelope?: {
    readonly address: AddressRenderer;
    properties(input: Input): Message["properties"];
  };
}

/** Undefined if the template wrote only white space of its own. A value that is blank is still worth its message. */
function bodyOf(template: Template, input: Input): string | undefined {
  const text = template(input);
  return template.hasText || /\S/.test(text) || template.written(input).length > 0 ? text : undefined;
}

function enveloped({ contentType, envelope }: OperationRenderer, input: Input, body: string): Message | undefined {
  if (!envelope) return undefined;
  const { id, key } = input;
  return {
    id,
    key,
    properties: envelope.properties(input),
    contentType,
    body,
    address: envelope.address.render(input),
  };
}

function keyRenderer(table: TableShape): (row: Row | null) => string | null {
  const members = table.key.map((index, place) => {
    const { name, type } = table.columns[index] ?? { name: "", type: TEXT };
    return { index, name, encode: memberEncoder(`${place === 0 ? "{" : ","}${JSON.stringify(name)}:`, type) };
  });
  return (row) => {
    if (!row || members.length === 0) return null;
    let json = "";
    for (const { index, name, encode } of members) {
      const value = valueAt(row, index);
      if (typeof value === "number") {
        const remedy = "Make the source log whole rows; repcast check shows how.";
        throw new RepcastError("event", `the log left out the value of the key column ${name}`, remedy);
      }
      json += encode(value);
    }
    return `${json}}`;
  };
}

/** A subscription's templates, compiled for one table as its column rules show it. */
export class TableRenderer {
  readonly keyOf: (row: Row | null) => string | null;
  private readonly name: string;
  private readonly operations = new Map<ChangeKind, OperationRenderer>();

  constructor(
    private readonly recipe: Recipe,
    private readonly table: TableShape,
  ) {
    this.name = qualifiedName(table);
    this.keyOf = keyRenderer(table);
    const { operations } = recipe.selection;
    for (const op of operations) this.rendererFor(op);
    if (recipe.splitsKeyChanges && recipe.per === "change" && operations.includes("update")) {
      // An update of the key will need these, so their mistakes should show now.
      const { templates } = templatesFor(recipe.format, table);
      for (const op of ["delete", "insert"] as const) if (templates.has(op)) this.rendererFor(op);
    }
  }

  /** The addresses that do not depend on a row. */
  get fixedAddresses(): Address[] {
    return [...this.operations.values()].flatMap(({ envelope }) =>
      envelope?.address.fixed ? [envelope.address.fixed] : [],
    );
  }

  /** Throws if the class cannot render this table's existing rows. */
  checkSnapshot(): void {
    this.rendererFor("snapshot");
  }

  /** A change's share of a transaction's message; undefined if its template sends nothing. */
  fragment(change: Change, transaction: Transaction, id: string): string | undefined {
    return bodyOf(this.rendererFor(change.op).body, this.inputFor(change, transaction, id));
  }

  /** Undefined if the change's template sends nothing. */
  message(change: Change, transaction: Transaction, id: string): Message | undefined {
    const input = this.inputFor(change, transaction, id);
    const renderer = this.rendererFor(change.op);
    const body = bodyOf(renderer.body, input);
    return body === undefined ? undefined : enveloped(renderer, input, body);
  }

  /** What makes a compacted topic forget a deleted row. Undefined for a row without a key. */
  tombstone(change: Change, transaction: Transaction, id: string): Message | undefined {
    const message = enveloped(this.rendererFor(change.op), this.inputFor(change, transaction, id), "");
    return message?.key ? { ...message, isTombstone: true } : undefined;
  }

  private inputFor(change: Change, transaction: Transaction, id: string): Input {
    return { id, transaction, key: this.keyOf(change.new ?? change.old), old: change.old, new: change.new };
  }

  private rendererFor(op: ChangeKind): OperationRenderer {
    let renderer = this.operations.get(op);
    if (!renderer) {
      renderer = this.compile(op);
      this.operations.set(op, renderer);
    }
    return renderer;
  }

  private compile(op: ChangeKind): OperationRenderer {
    const { recipe } = this;
    const { templates, partials } = templatesFor(recipe.format, this.table);
    const source = templates.get(op) ?? (op === "snapshot" ? templates.get("insert") : undefined);
    if (!source) throw missingTemplate(recipe, op, this.name);
    const root = changeVocabulary(recipe, op, this.table);
    const body = compileTemplate(source, { syntax: bodySyntax(recipe, source), root, partials });
    checkSpecimen(recipe, {
      table: this.table,
      op,
      source,
      render: (change, transaction) => bodyOf(body, this.inputFor(change, transaction, "1")),
    });
    const contentType = contentTypeOf(recipe, source);
    if (recipe.per === "transaction") return { body, contentType };
    return {
      body,
      contentType,
      envelope: {
        address: addressRenderer(recipe, root),
        properties: changeProperties(recipe, root, { op, table: this.name, database: this.table.database }),
      },
    };
  }
}
