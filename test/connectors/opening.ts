import { onTestFinished } from "vitest";

/** Opens a connector for the length of a test. `options` and `target` are as a user writes them. */
export async function openForTest(kind, { options = {}, target = {}, ...context }) {
  const connector = await kind.open({
    folder: ".",
    timeoutMs: 30_000,
    signal: new AbortController().signal,
    onBlocked() {},
    options: kind.options.parse(options),
    target: kind.target.parse(target),
    ...context,
  });
  onTestFinished(() => connector.close());
  return connector;
}
