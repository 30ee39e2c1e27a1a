/** Random selectors, each with its meaning by the JMS specification. Null is unknown. */
import fc from "fast-check";

type Value = string | number | boolean | null;
export type Properties = Partial<Record<string, Value>>;

interface Term<Result = Value> {
  readonly text: string;
  /** How tightly it binds. Parentheses are written only where they are needed, so that precedence is tested. */
  readonly binding: number;
  of(properties: Properties): Result;
}
type Truth = boolean | null;

const ATOM = 8;
const within = (binding: number, term: Term): string => (term.binding < binding ? `(${term.text})` : term.text);
const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;
const not = (truth: Truth): Truth => (truth === null ? null : !truth);
const and = (one: Truth, other: Truth): Truth => (one === false || other === false ? false : one && other);
const or = (one: Truth, other: Truth): Truth => not(and(not(one), not(other)));

function compare(one: Value, operator: string, other: Value): Truth {
  if (one === null || other === null) return null;
  if (typeof one !== typeof other) return false;
  if (operator === "=" || operator === "<>") return (one === other) === (operator === "=");
  if (typeof one !== "number" || typeof other !== "number") return false;
  return one === other ? operator.endsWith("=") : one < other === operator.startsWith("<");
}

function calculate(one: Value, operator: string, other: Value): Value {
  if (typeof one !== "number" || typeof other !== "number") return null;
  if (operator === "/") return other === 0 ? null : one / other;
  return operator === "*" ? one * other : one + (operator === "+" ? other : -other);
}

/** In a pattern, `!` escapes. */
function isLike(letters: string[], [first, ...rest]: string[]): boolean {
  if (first === undefined) return letters.length === 0;
  if (first === "%") return isLike(letters, rest) || (letters.length > 0 && isLike(letters.slice(1), [first, ...rest]));
  return letters.length > 0 && (first === "_" || first.at(-1) === letters[0]) && isLike(letters.slice(1), rest);
}

const texts = fc.string({ unit: fc.constantFrom(..."aaé'\"\\%_.\n"), maxLength: 2 });
const numbers = fc.constantFrom(0, 1, 2, 3, 0.5);
const values = fc.oneof(texts, numbers, fc.constant(-1), fc.boolean());
export const properties: fc.Arbitrary<Properties> = fc.record(
  { a: values, b: values, c: numbers },
  { requiredKeys: [] },
);

const literal = (value: Value): Term => ({
  text: typeof value === "string" ? quoted(value) : `${value}`,
  binding: ATOM,
  of: () => value,
});
const name = fc.constantFrom("a", "b", "c").map((text): Term => ({ text, binding: ATOM, of: (p) => p[text] ?? null }));

function infix<Result>(
  one: Term,
  operator: string,
  other: Term,
  binding: number,
  of: Term<Result>["of"],
): Term<Result> {
  return { text: `${within(binding, one)} ${operator} ${within(binding + 1, other)}`, binding, of };
}

function arithmetic(depth: number): fc.Arbitrary<Term> {
  const atom = fc.oneof(name, numbers.map(literal));
  if (depth === 0) return atom;
  const inner = arithmetic(depth - 1);
  // These divisors keep every result exact in a double.
  const divisor = fc.constantFrom(0, 2, 0.5).map(literal);
  const operation = fc.oneof(
    fc.tuple(inner, fc.constantFrom(..."+-*"), inner),
    fc.tuple(inner, fc.constant("/"), divisor),
  );
  return fc.oneof(
    atom,
    inner.map((term) => ({
      text: `- ${within(7, term)}`,
      binding: 7,
      of: (p: Properties) => calculate(0, "-", term.of(p)),
    })),
    operation.map(([one, operator, other]) =>
      infix(one, operator, other, "+-".includes(operator) ? 5 : 6, (p) => calculate(one.of(p), operator, other.of(p))),
    ),
  );
}

const number = arithmetic(2);
const anyValue = fc.oneof(name, number, texts.map(literal), fc.boolean().map(literal));
const test = (text: string, of: Term<Truth>["of"]): Term<Truth> => ({ text, binding: 4, of });
const negation = fc.constantFrom("", "NOT ");

function textTest(subject: Term, negated: string, rest: string, holds: (text: string) => boolean): Term<Truth> {
  return test(`${subject.text} ${negated}${rest}`, (p) => {
    const value = subject.of(p);
    return value === null ? null : (typeof value === "string" && holds(value)) !== Boolean(negated);
  });
}

const single: fc.Arbitrary<Term<Truth>> = fc.oneof(
  name.map((term) => test(term.text, (p) => compare(term.of(p), "=", true))),
  fc
    .oneof(
      fc.tuple(anyValue, fc.constantFrom("=", "<>"), anyValue),
      fc.tuple(number, fc.constantFrom("<", "<=", ">", ">="), number),
    )
    .map(([one, operator, other]) => infix(one, operator, other, 4, (p) => compare(one.of(p), operator, other.of(p)))),
  fc
    .tuple(name, negation)
    .map(([term, negated]) =>
      test(`${term.text} is ${negated}null`, (p) => (term.of(p) === null) !== Boolean(negated)),
    ),
  fc
    .tuple(number, negation, number, number)
    .map(([term, negated, low, high]) =>
      test(`${term.text} ${negated}BETWEEN ${low.text} AND ${high.text}`, (p) =>
        negated
          ? or(compare(term.of(p), "<", low.of(p)), compare(term.of(p), ">", high.of(p)))
          : and(compare(term.of(p), ">=", low.of(p)), compare(term.of(p), "<=", high.of(p)))),
    ),
  fc
    .tuple(name, negation, fc.array(texts, { minLength: 1, maxLength: 3 }))
    .map(([term, negated, list]) => textTest(term, negated, `IN (${list.map(quoted)})`, (text) => list.includes(text))),
  fc
    .tuple(name, negation, fc.array(fc.constantFrom(..."aé'\\.%%__", "!%", "!_"), { maxLength: 3 }))
    .map(([term, negated, pattern]) =>
      textTest(term, negated, `LIKE ${quoted(pattern.join(""))} ESCAPE '!'`, (text) => isLike([...text], pattern)),
    ),
);

function condition(depth: number): fc.Arbitrary<Term<Truth>> {
  if (depth === 0) return single;
  const inner = condition(depth - 1);
  return fc.oneof(
    single,
    inner.map((term) => ({ text: `NOT ${within(3, term)}`, binding: 3, of: (p: Properties) => not(term.of(p)) })),
    fc.tuple(inner, inner).map(([one, other]) => infix(one, "AND", other, 2, (p) => and(one.of(p), other.of(p)))),
    fc.tuple(inner, inner).map(([one, other]) => infix(one, "or", other, 1, (p) => or(one.of(p), other.of(p)))),
  );
}

export const selectors = condition(3);
