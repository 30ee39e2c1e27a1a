import { getEventListeners } from "node:events";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { withDeadline } from "../../../src/contracts/deadline.js";

const never = new Promise<never>(() => {});
let controller: AbortController;
const limited = (work: Promise<unknown>, timeoutMs = 2000) =>
  withDeadline(work, { timeoutMs, signal: controller.signal, what: "connecting" });

beforeEach(() => {
  controller = new AbortController();
  vi.useFakeTimers();
});

afterEach(() => {
  expect(vi.getTimerCount()).toBe(0);
  expect(getEventListeners(controller.signal, "abort")).toEqual([]);
  vi.useRealTimers();
});

test("passes on the work's result or failure", async () => {
  expect(await limited(Promise.resolve(7))).toBe(7);
  await expect(limited(Promise.reject(new Error("refused")))).rejects.toThrow("refused");
});

test("a timeout is transient and names what was waited for", async () => {
  const waiting = limited(never);
  vi.advanceTimersByTime(2000);
  await expect(waiting).rejects.toMatchObject({ kind: "transient", message: "connecting timed out after 2s" });
});

test("an abort rejects at once, and a later failure of the work is not left unhandled", async () => {
  let fail = (_error: Error) => {};
  const waiting = limited(
    new Promise((_, reject) => {
      fail = reject;
    }),
  );
  controller.abort();
  await expect(waiting).rejects.toThrow("connecting was cancelled");
  fail(new Error("late"));
});

test("an earlier abort wins over work that is already done", async () => {
  controller.abort();
  await expect(limited(Promise.resolve(7))).rejects.toThrow("cancelled");
});

test("a timeout too long for a timer does not fire early", async () => {
  const waiting = limited(never, Number.POSITIVE_INFINITY);
  vi.advanceTimersByTime(1e9);
  controller.abort();
  await expect(waiting).rejects.toThrow("cancelled");
});
