import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { Transform } from "node:stream";

export interface TcpProxy {
  readonly port: number;
  /** How many clients are connected. */
  connections(): number;
  /** Destroys the open connections. */
  cut(): void;
  /** Forwards requests until the server next says anything; drops that, and destroys the open connections. */
  cutBeforeAnswer(): void;
  /** Stops forwarding, without closing. New connections hang too. */
  stall(): void;
  /** Cuts, and refuses new connections. */
  refuse(): Promise<void>;
  /** Back to normal, on the same port. What was stalled flows again. */
  accept(): Promise<void>;
  close(): Promise<void>;
}

export interface ProxyOptions {
  /** Alters what the server says, for a protocol in which it tells its clients where to connect. */
  rewriteAnswer?(chunk: Buffer, proxyPort: number): Buffer;
}

interface Link {
  readonly client: Socket;
  readonly upstream: Socket;
  readonly answers: Transform;
}

const HOST = "127.0.0.1";

function flow({ client, upstream, answers }: Link): void {
  client.pipe(upstream);
  answers.pipe(client);
}

/** A TCP proxy on loopback, in front of a server on loopback, that fails on request. */
export async function startProxy(targetPort: number, { rewriteAnswer }: ProxyOptions = {}): Promise<TcpProxy> {
  const links = new Set<Link>();
  let isStalled = false;
  let cutsAtAnswer = false;

  function sever(link: Link): void {
    links.delete(link);
    link.client.destroy();
    link.upstream.destroy();
  }

  function cut(): void {
    cutsAtAnswer = false;
    for (const link of links) sever(link);
  }

  const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const upstream = connect({ host: HOST, port: targetPort, noDelay: true, allowHalfOpen: true });
    const answers = new Transform({
      transform(chunk: Buffer, _encoding, done) {
        if (cutsAtAnswer) cut();
        else done(null, rewriteAnswer?.(chunk, port) ?? chunk);
      },
    });
    const link = { client, upstream, answers };
    links.add(link);
    client.on("error", () => sever(link)).on("close", () => sever(link));
    // The client learns of the server's failure as an end of stream, and only once the proxy forwards again.
    upstream.on("error", () => answers.end()).pipe(answers);
    answers.on("end", () => client.destroySoon());
    if (!isStalled) flow(link);
  });

  async function refuse(): Promise<void> {
    const closed = server.listening && once(server.close(), "close");
    cut();
    await closed;
  }

  await once(server.listen(0, HOST), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    port,
    connections: () => links.size,
    cut,
    cutBeforeAnswer() {
      cutsAtAnswer = true;
    },
    stall() {
      isStalled = true;
      for (const { client, answers } of links) {
        client.unpipe();
        answers.unpipe();
      }
    },
    refuse,
    async accept() {
      if (isStalled) links.forEach(flow);
      isStalled = false;
      cutsAtAnswer = false;
      if (!server.listening) await once(server.listen(port, HOST), "listening");
    },
    close: refuse,
  };
}
