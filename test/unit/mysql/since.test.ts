import { expect, test } from "vitest";
import { since } from "../../../src/readers/mysql/since.js";

const [A, B] = ["3e11fa47-71ca-11e1-9e33-c80aa9429562", "4e11fa47-71ca-11e1-9e33-c80aa9429562"];

test.each([
  [`${A}:5`, [`${A}:4`, false], [`${A}:5`, true], [`${B}:9`, undefined], [`${A}:tag:9`, undefined]],
  [`${A.toUpperCase()}:1-5`, [`${A}:5`, false], [`${A}:6`, true], [`${B}:1`, true], ["b.000002:9", undefined]],
  [`b.000002:90@1927860000 (${A}:1-5,${B}:1)`, [`${B}:1`, false], [`${B}:2`, true], ["b.000002:89", false]],
  ["b.000009:90", ["b.000009:90", true], ["b.000008:900", false], ["b.000010:4", true], [`${A}:1`, undefined]],
  ["0-1-5", ["0-1-4", false], ["0-2-5", true], ["1-1-9", undefined]],
  ["b.000002:90@1927860000 (0-1-5)", ["0-1-5", false], ["0-1-6", true], ["1-1-1", true]],
])("since %s", (text, ...cases) => {
  expect(cases.map(([position]) => [position, since(text)({ position })])).toEqual(cases);
});

test.each(["", "yesterday", "0/16B3748", "()", "b.000001:0", "(nonsense)"])("%j is no position", (text) => {
  expect(since(text)).toBeUndefined();
});
