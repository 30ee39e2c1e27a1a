import { execFile } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import rhea from "rhea";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import jms from "../../connectors/jms/index.js";
import { startProxy } from "../support/proxy.js";
import { failureOf, message, messages } from "./conformance.js";
import { openForTest } from "./opening.js";

const address = { queue: "orders" };

/** A peer that does what Artemis cannot be made to do on request. */
async function startPeer(handlers, receiver_options = {}) {
  const container = rhea.create_container();
  container.on("receiver_open", ({ receiver }) => receiver.set_target({ address: receiver.target.address }));
  container.on("disconnected", () => {});
  for (const [event, handler] of Object.entries(handlers)) container.on(event, handler);
  const server = container.listen({ host: "127.0.0.1", port: 0, tcp_no_delay: true, receiver_options });
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { container, port: server.address().port };
}

const open = ({ port }, context = {}) =>
  openForTest(jms, { name: "peer", url: `jms://127.0.0.1:${port}`, target: { queue: "{{table}}" }, ...context });

describe("an AMQP 1.0 peer", () => {
  test.each([
    ["releases", (delivery) => delivery.release()],
    ["modifies", (delivery) => delivery.modified({ delivery_failed: true })],
    ["rejects for its own reasons", (delivery) => delivery.reject({ condition: "amqp:internal-error" })],
    ["settles without an outcome", (delivery) => delivery.update(true)],
    ["never settles", () => {}],
  ])("that %s a message fails the write", async (_name, answer) => {
    const peer = await startPeer({ message: ({ delivery }) => answer(delivery) }, { autoaccept: false });
    const connector = await open(peer, { timeoutMs: 2000 });
    const failure = await failureOf(connector.write([message(address)]));
    expect(failure).toMatchObject({ kind: "transient", problem: expect.stringMatching(/refused to send|^sending/) });
  });

  test("that rejects a message as invalid has that one refused", async () => {
    const invalid = { condition: "amqp:invalid-field", description: "no such thing" };
    const answer = ({ delivery, message: { body } }) => (body === "2" ? delivery.reject(invalid) : delivery.accept());
    const connector = await open(await startPeer({ message: answer }, { autoaccept: false }));
    expect(await connector.write(messages(address, 3))).toEqual({
      settled: 3,
      refusals: [{ index: 2, reason: expect.stringContaining("no such thing") }],
    });
  });

  test("that rejects a message for now has those before it counted, even if it accepts them later", async () => {
    const answer = ({ delivery, message: { body } }) =>
      body === "2"
        ? delivery.reject({ condition: "amqp:resource-limit-exceeded" })
        : setTimeout(() => delivery.accept(), 50);
    const connector = await open(await startPeer({ message: answer }, { autoaccept: false }));
    expect(await connector.write(messages(address, 5))).toEqual({ settled: 2, refusals: [] });
    expect((await failureOf(connector.write(messages(address, 1)))).problem).toContain("resource-limit-exceeded");
  });

  test("that is not Artemis cannot be opened for exactly-once delivery, and is left no connection", async () => {
    const proxy = await startProxy((await startPeer({})).port);
    onTestFinished(() => proxy.close());
    const failure = await failureOf(open(proxy, { onceKey: "orders" }));
    expect(failure).toMatchObject({ kind: "configuration", remedy: expect.stringContaining("at-least-once") });
    await vi.waitFor(() => expect(proxy.connections()).toBe(0), 10_000);
  });

  test("that is slow with the first message does not overflow the client's buffer", async () => {
    const answer = ({ delivery, message: { body } }) => setTimeout(() => delivery.accept(), body === "0" ? 1000 : 0);
    const peer = await startPeer({ message: answer }, { autoaccept: false, credit_window: 10_000 });
    expect(await (await open(peer)).write(messages(address, 5000))).toEqual({ settled: 5000, refusals: [] });
  });

  test("that announces a size limit is sent nothing larger", async () => {
    const connector = await open(await startPeer({}, { max_message_size: 20_000 }));
    expect(await connector.sizeLimit(address)).toBeLessThan(20_000);
    const batch = [...messages(address, 1, 15_000), ...messages(address, 1, 20_000)];
    expect(await connector.write(batch)).toMatchObject({ settled: 2, refusals: [{ index: 1 }] });
  });

  test("sees a bounded number of links, however many addresses there are", async () => {
    let [links, mostLinks] = [0, 0];
    const received = [];
    const peer = await startPeer({
      receiver_open() {
        mostLinks = Math.max(mostLinks, ++links);
      },
      receiver_close: () => links--,
      message: ({ receiver }) => received.push(receiver.target.address),
    });
    const names = Array.from({ length: 300 }, (_, index) => `queue${index % 150}`);
    await (await open(peer)).write(names.map((queue) => message({ queue })));
    expect(received).toEqual(names);
    expect(mostLinks).toBeLessThanOrEqual(129);
  });

  test("that goes silent while it withholds credit fails the write", async () => {
    const proxy = await startProxy((await startPeer({}, { credit_window: 0 })).port);
    onTestFinished(() => proxy.close());
    const onBlocked = vi.fn(() => proxy.stall());
    const connector = await open(proxy, { onBlocked, timeoutMs: 2000 });
    expect((await failureOf(connector.write([message(address)]))).problem).toContain("timed out");
    expect(onBlocked.mock.calls).toEqual([[expect.stringContaining("no credit")], [null]]);
  });

  test("gets the whole of a password that is not ASCII", async () => {
    const peer = await startPeer({});
    const check = vi.fn(() => true);
    peer.container.sasl_server_mechanisms.enable_plain(check);
    await open(peer, { url: `jms://zo%C3%AB:${encodeURIComponent("p@ss/wörd")}@127.0.0.1:${peer.port}` });
    expect(check).toHaveBeenCalledWith("zoë", "p@ss/wörd", "127.0.0.1");
  });

  test("leaves no timer and prints nothing, whether a connection is closed, aborted or refused", async () => {
    const peer = await startPeer({
      message: ({ connection, message: { body } }) => body === "close" && connection.close({ condition: "a:b" }),
    });
    const program = `
      import jms from ${JSON.stringify(new URL("../../connectors/jms/index.ts", import.meta.url))};
      const open = (signal) => jms.open({
        url: "jms://127.0.0.1:${peer.port}", options: jms.options.parse({}), timeoutMs: 600_000, signal,
        target: jms.target.parse({ queue: "q" }), onBlocked() {},
      });
      const write = (connector, body) => connector
        .write([{ id: "1", key: null, properties: {}, contentType: "text/plain", body, address: { queue: "q" } }])
        .catch(() => {});
      const controller = new AbortController();
      const [closed, refused] = [await open(new AbortController().signal), await open(new AbortController().signal)];
      await write(closed, "a");
      await closed.close();
      await write(refused, "close");
      const pending = [write(await open(controller.signal), "a"), open(controller.signal).catch(() => {})];
      controller.abort();
      await Promise.all(pending);`;
    const args = ["--import", "tsx", "--input-type=module", "--eval", program];
    expect(await promisify(execFile)(process.execPath, args, { timeout: 60_000 })).toEqual({ stdout: "", stderr: "" });
  });
});
