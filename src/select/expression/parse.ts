import { RepcastError } from "../../model/errors.js";
import type { Arithmetic, Comparison, Expression } from "./syntax.js";
import { syntaxError, type Token, tokenize } from "./tokens.js";

const MAX_LENGTH = 1_000_000;
const MAX_DEPTH = 200;
const COMPARISONS = ["=", "<>", "!=", "<", "<=", ">", ">="] as const;
const RESERVED = new Set(["and", "or", "not", "between", "in", "like", "escape", "is"]);

const negatedIf = (isNegated: boolean, operand: Expression): Expression =>
  isNegated ? { type: "not", operand } : operand;

class Parser {
  private readonly tokens: Token[];
  private readonly end: Token;
  private index = 0;
  private depth = 0;

  constructor(source: string) {
    this.tokens = tokenize(source);
    this.end = { type: "end", text: "", offset: source.length };
  }

  whole(): Expression {
    const expression = this.disjunction();
    if (this.next.type !== "end") throw syntaxError(this.next, "Expected an operator, AND or OR.");
    return expression;
  }

  private get next(): Token {
    return this.tokens[this.index] ?? this.end;
  }

  private take<Text extends string>(...texts: readonly Text[]): Text | undefined {
    const found = texts.find((text) => text === this.next.text.toLowerCase());
    if (found) this.index++;
    return found;
  }

  private expect(text: string): void {
    if (!this.take(text)) throw syntaxError(this.next, `Expected ${text.toUpperCase()} here.`);
  }

  private deepen(): void {
    if (++this.depth <= MAX_DEPTH) return;
    throw new RepcastError("configuration", `the expression nests more than ${MAX_DEPTH} deep`, "Simplify it.");
  }

  private nested(parse: () => Expression): Expression {
    this.deepen();
    const expression = parse();
    this.depth--;
    return expression;
  }

  private junction(type: "and" | "or", parse: () => Expression): Expression {
    const first = parse();
    const operands = [first];
    while (this.take(type)) operands.push(parse());
    return operands.length > 1 ? { type, operands } : first;
  }

  private disjunction(): Expression {
    return this.junction("or", () => this.junction("and", () => this.negation()));
  }

  private negation(): Expression {
    return this.take("not") ? { type: "not", operand: this.nested(() => this.negation()) } : this.predicate();
  }

  private predicate(): Expression {
    const left = this.sum();
    const comparison = this.take(...COMPARISONS);
    if (comparison) return this.comparison(comparison === "!=" ? "<>" : comparison, left);
    if (this.take("is")) {
      const isNegated = Boolean(this.take("not"));
      this.expect("null");
      return negatedIf(isNegated, { type: "isNull", operand: left });
    }
    const isNegated = Boolean(this.take("not"));
    if (this.take("between")) return negatedIf(isNegated, this.between(left));
    if (this.take("in")) return negatedIf(isNegated, { type: "in", operand: left, choices: this.list() });
    if (this.take("like")) {
      const pattern = this.string();
      const escapeMark = this.take("escape") && this.string();
      return negatedIf(isNegated, { type: "like", operand: left, pattern, escape: escapeMark });
    }
    if (isNegated) throw syntaxError(this.next, "Expected BETWEEN, IN or LIKE after NOT.");
    return left;
  }

  private comparison(operator: Comparison, left: Expression): Expression {
    const token = this.next;
    const right = this.sum();
    if (right.type === "null") throw syntaxError(token, "Nothing compares with NULL: write IS NULL or IS NOT NULL.");
    return { type: "compare", operator, left, right };
  }

  private between(operand: Expression): Expression {
    if (!["column", "compute", "number", "string"].includes(operand.type)) {
      throw syntaxError(this.next, "BETWEEN takes a number, a text or a date, not a condition.");
    }
    const low = this.comparison(">=", operand);
    this.expect("and");
    return { type: "and", operands: [low, this.comparison("<=", operand)] };
  }

  private list(): Expression[] {
    this.expect("(");
    const choices = [this.nested(() => this.sum())];
    while (this.take(",")) choices.push(this.nested(() => this.sum()));
    this.expect(")");
    return choices;
  }

  private string(): string {
    const token = this.next;
    if (token.type !== "string") throw syntaxError(token, "Expected text in single quotes.");
    this.index++;
    return token.text.slice(1, -1).replaceAll("''", "'");
  }

  private chain(operators: readonly Arithmetic[], parse: () => Expression): Expression {
    const depth = this.depth;
    let left = parse();
    for (let operator = this.take(...operators); operator; operator = this.take(...operators)) {
      this.deepen();
      left = this.computed(operator, left, parse());
    }
    this.depth = depth;
    return left;
  }

  private computed(operator: Arithmetic, left: Expression, right: Expression): Expression {
    if ([left, right].every(({ type }) => ["column", "compute", "number", "string", "null"].includes(type))) {
      return { type: "compute", operator, left, right };
    }
    throw new RepcastError("configuration", `${operator} is applied to a condition`, "It takes numbers.");
  }

  private sum(): Expression {
    return this.chain(["+", "-"], () => this.chain(["*", "/"], () => this.signed()));
  }

  private signed(): Expression {
    const sign = this.take("-", "+");
    if (!sign) return this.primary();
    const operand = this.nested(() => this.signed());
    if (operand.type === "number" && /^[\d.]/.test(operand.text)) return { type: "number", text: sign + operand.text };
    return this.computed(sign, { type: "number", text: "0" }, operand);
  }

  private primary(): Expression {
    if (this.take("(")) {
      const inner = this.nested(() => this.disjunction());
      this.expect(")");
      return inner;
    }
    if (this.tokens[this.index + 1]?.type === "string") this.take("date", "time", "timestamp");
    const token = this.next;
    if (token.type === "string") return { type: "string", text: this.string() };
    if (token.type === "number") {
      this.index++;
      return { type: "number", text: token.text };
    }
    const keyword = this.take("true", "false", "null");
    if (keyword) return keyword === "null" ? { type: "null" } : { type: "boolean", value: keyword === "true" };
    return this.reference();
  }

  private reference(): Expression {
    const first = this.next;
    const isQualified = this.tokens[this.index + 1]?.text === ".";
    const image = isQualified ? this.take("new", "old") : undefined;
    if (isQualified && !image) throw syntaxError(first, "Only new. and old. can stand before a column's name.");
    if (image) this.index++;
    const token = this.next;
    const isName = token.type === "quoted" || (token.type === "word" && !RESERVED.has(token.text.toLowerCase()));
    if (!isName) throw syntaxError(token, "Expected a column, a number, or text in single quotes.");
    this.index++;
    if (this.next.text === "(") throw syntaxError(token, "Expressions have no functions.");
    return { type: "column", image, name: token.text };
  }
}

/** Reads the SQL-92 subset of JMS selectors. */
export function parseExpression(source: string): Expression {
  if (source.length > MAX_LENGTH) {
    throw new RepcastError("configuration", `the expression has more than ${MAX_LENGTH} characters`, "Shorten it.");
  }
  return new Parser(source).whole();
}
