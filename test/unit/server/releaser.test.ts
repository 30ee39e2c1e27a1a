import fc from "fast-check";
import { expect, test } from "vitest";
import { Releaser } from "../../../src/server/releaser.js";

function releaserOver(count: number) {
  const cursors = Array.from({ length: count }, () => ({ checkpoint: { sequence: 0, parts: 0 }, gap: undefined }));
  const [releaser, released] = [new Releaser(cursors), [] as number[]];
  releaser.attach({ release: (position) => void released.push(Number(position)) });
  const store = (sequence: number, hasPrepared = false) =>
    releaser.stored({ sequence, position: String(sequence) }, hasPrepared);
  return { cursors, releaser, released, store };
}

test("the source is never released past a cursor, never backwards, and in the end to the last position", () => {
  const step = fc.record({ who: fc.nat(2), by: fc.nat(700) });
  const property = fc.property(fc.array(step, { minLength: 1, maxLength: 20 }), (steps) => {
    const { cursors, releaser, released, store } = releaserOver(2);
    let head = 0;
    store(head);
    for (const { who, by } of steps) {
      const checkpoint = cursors[who]?.checkpoint;
      if (checkpoint) checkpoint.sequence = Math.min(head, checkpoint.sequence + by);
      else for (let count = 0; count < by; count++) store(++head);
      releaser.release();
      expect(released.at(-1)).toBeLessThanOrEqual(Math.min(...cursors.map((one) => one.checkpoint.sequence)));
    }
    for (const { checkpoint } of cursors) checkpoint.sequence = head;
    releaser.release();
    expect(released).toEqual(released.toSorted((a, b) => a - b));
    expect(released.at(-1)).toBe(head);
  });
  fc.assert(property, { seed: 4 });
});

test("a detached cursor holds nothing back, and a prepared transaction does", () => {
  const { cursors, released, store } = releaserOver(1);
  cursors[0].gap = {};
  store(1);
  store(2, true);
  expect(released).toEqual([1]);
});

test("without cursors to wait for, what is stored is released at once", () => {
  const { released, store } = releaserOver(0);
  store(5, true);
  expect(released).toEqual([5]);
});
