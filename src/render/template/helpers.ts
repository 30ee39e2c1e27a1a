import { suggest } from "../../contracts/spelling.js";
import { ABSENT, UNAVAILABLE, type Value } from "../../model/change.js";
import { RepcastError } from "../../model/errors.js";
import { TEXT } from "../../model/table.js";
import { dbstreamType, dbstreamValue } from "../dbstream-values.js";
import { jsonOf } from "../json-values.js";
import { BOOLEAN, constant, derived, flag, type Term, truthOf, type ValueTerm, variable } from "./terms.js";

type Helper = (first: Term, second: Term, rest: readonly Term[]) => Term;

export function asValue(term: Term): ValueTerm {
  if (term.kind === "value") return term;
  const remedy = "Name one column, as in new.id, go through them with #each, or write (json ...).";
  throw new RepcastError("configuration", "a whole row or list stands where one value is needed", remedy);
}

function testing(test: (value: Value) => boolean): Helper {
  return (term) => derived(asValue(term), BOOLEAN, (value) => (test(value) ? "true" : "false"));
}

function casing(change: (text: string) => string): Helper {
  return (term) => ({
    ...derived(asValue(term), TEXT, (value) => (typeof value === "string" ? change(value) : value)),
    isName: asValue(term).isName,
  });
}

function equal(first: Term, second: Term): ValueTerm {
  const [a, b] = [asValue(first), asValue(second)];
  if (a.constant !== undefined && b.constant !== undefined) return flag(a.constant === b.constant);
  return variable((input) => (a.read(input) === b.read(input) ? "true" : "false"), BOOLEAN);
}

const not = (term: Term): ValueTerm =>
  derived(truthOf(term), BOOLEAN, (truth) => (truth === "true" ? "false" : "true"));

function any(terms: readonly Term[]): ValueTerm {
  const truths = terms.map(truthOf).filter((truth) => truth.constant !== "false");
  if (truths.length === 0 || truths.some((truth) => truth.constant === "true")) return flag(truths.length > 0);
  return variable((input) => (truths.some(({ read }) => read(input) === "true") ? "true" : "false"), BOOLEAN);
}

function withDefault(first: Term, second: Term): ValueTerm {
  const [value, fallback] = [asValue(first), asValue(second)];
  const type = value.type.kind === fallback.type.kind && value.type.kind !== "array" ? { ...value.type } : TEXT;
  return variable((input) => {
    const found = value.read(input);
    return typeof found === "string" ? found : fallback.read(input);
  }, type);
}

/** Each helper, after the number of arguments that it takes. */
const HELPERS = new Map<string, readonly [count: 1 | 2 | "2 or more", Helper]>([
  ["eq", [2, equal]],
  ["ne", [2, (a, b) => not(equal(a, b))]],
  ["not", [1, not]],
  ["or", ["2 or more", (a, b, rest) => any([a, b, ...rest])]],
  ["and", ["2 or more", (a, b, rest) => not(any([a, b, ...rest].map(not)))]],
  ["hasValue", [1, testing((value) => typeof value === "string")]],
  ["isNull", [1, testing((value) => value === null)]],
  ["isAbsent", [1, testing((value) => value === ABSENT)]],
  ["isUnavailable", [1, testing((value) => value === UNAVAILABLE)]],
  ["default", [2, withDefault]],
  ["lower", [1, casing((text) => text.toLowerCase())]],
  ["upper", [1, casing((text) => text.toUpperCase())]],
  ["json", [1, jsonOf]],
  ["dbstreamType", [1, (term) => constant(dbstreamType(asValue(term).type))]],
  ["dbstreamValue", [1, (term) => derived(asValue(term), TEXT, (value) => dbstreamValue(asValue(term).type, value))]],
]);

export function callHelper(name: string, args: readonly Term[]): Term {
  const [count, helper] = HELPERS.get(name) ?? [];
  if (!helper)
    throw new RepcastError("configuration", `there is no helper ${name}`, suggest(name, [...HELPERS.keys()]));
  const [first, second, ...rest] = args;
  if (!first || (count === "2 or more" ? !second : args.length !== count)) {
    throw new RepcastError("configuration", `${name} is given ${args.length} arguments`, `It takes ${count}.`);
  }
  return helper(first, second ?? first, rest);
}
