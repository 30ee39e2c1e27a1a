import fc from "fast-check";
import { expect, test } from "vitest";
import { Queue } from "../../../src/queue/queue.js";
import { temporaryFolder, writerFor } from "./support.js";

const WINDOW = 5;

test("a message is a repeat just while it is among the last ones, through commits and restarts", () => {
  const moves = fc.array(fc.oneof({ arbitrary: fc.nat(9), weight: 6 }, fc.constantFrom("commit", "restart")), {
    maxLength: 60,
    size: "max",
  });
  const property = fc.property(moves, (all) => {
    const queue = Queue.open(temporaryFolder());
    const taken = [];
    let { writer } = writerFor(queue);
    for (const move of all) {
      if (move === "commit") queue.flush();
      else if (move === "restart") {
        writer.close();
        ({ writer } = writerFor(queue));
      } else {
        const isRepeat = taken.slice(-WINDOW).includes(move);
        expect(writer.isRepeat(`digest${move}`, WINDOW)).toBe(isRepeat);
        writer.advance("p", true);
        if (!isRepeat) taken.push(move);
      }
    }
    queue.flush();
    expect(queue.store.number("SELECT count(*) FROM seen")).toBeLessThanOrEqual(WINDOW);
    queue.close();
  });
  fc.assert(property, { seed: 20310203, numRuns: 20 });
});
