import { createHash, timingSafeEqual } from "node:crypto";
import type { Log } from "../../contracts/log.js";
import type { Address } from "../../model/message.js";
import type { Call } from "../calls.js";
import { parseLsn } from "./lsn.js";
import { callAgentRoutine, hasAgentRoutine } from "./messaging.js";
import { CALL_PREFIX, type EmittedCall } from "./pgoutput.js";
import type { Session } from "./session.js";

const SIGNATURE_BYTES = 32;

/** What the envelope of a call holds in PostgreSQL alone. */
interface Stamps {
  /** Its transaction, if it is part of one. */
  readonly xid?: number | string | null;
  readonly atMs?: number;
  /** Set where it only asks for a bus's queue to be received from. */
  readonly feed?: Address;
}

export interface SignedCall extends Call {
  readonly atMs?: number;
}

const sha256 = (...parts: Buffer[]): Buffer => createHash("sha256").update(Buffer.concat(parts)).digest();

/** Anybody may emit a message with Repcast's prefix. Only the routines know the key with which it counts. */
export class SignedCalls {
  private key?: Buffer;
  /** The key is no older than any message before this, so forgeries cannot make it be read again and again. */
  private keyLsn = 0n;
  private hasWarned = false;

  constructor(
    private readonly session: Session,
    private readonly log: Log,
  ) {}

  /** Hands a genuine call on. If it returns a promise, the next message must wait for it. */
  take(
    { content, lsn }: EmittedCall,
    xid: number | undefined,
    accept: (call: SignedCall) => void,
  ): Promise<void> | undefined {
    if (this.isSigned(content)) return this.open(content, xid, accept);
    if (lsn <= this.keyLsn) return this.reject();
    // Messaging may have been installed again since the key was read.
    return this.readKey().then(() => (this.isSigned(content) ? this.open(content, xid, accept) : this.reject()));
  }

  private isSigned(content: Buffer): boolean {
    if (!this.key || content.length <= SIGNATURE_BYTES) return false;
    const digest = createHash("sha256").update(content.subarray(SIGNATURE_BYTES)).digest();
    return timingSafeEqual(sha256(this.key, digest), content.subarray(0, SIGNATURE_BYTES));
  }

  private open(
    content: Buffer,
    xid: number | undefined,
    accept: (call: SignedCall) => void,
  ): Promise<void> | undefined {
    const end = content.indexOf(0, SIGNATURE_BYTES);
    const envelope = content.toString("utf8", SIGNATURE_BYTES, end);
    const { xid: signedXid, atMs, feed } = JSON.parse(envelope) as Stamps;
    // Whoever can read the log could emit a genuine call again.
    if ((signedXid ? Number(BigInt.asUintN(32, BigInt(signedXid))) : undefined) !== xid) return this.reject();
    if (feed) return callAgentRoutine(this.session, "agent_open_feed", [feed.endpoint, feed.queue]).then(() => {});
    accept({ envelope, body: content.subarray(end + 1), atMs });
    return undefined;
  }

  private async readKey(): Promise<void> {
    const { lsn } = await this.session.row<{ lsn: string }>("SELECT pg_current_wal_insert_lsn() AS lsn");
    this.keyLsn = parseLsn(lsn);
    if (!(await hasAgentRoutine(this.session, "agent_key"))) return;
    this.key = Buffer.from((await callAgentRoutine(this.session, "agent_key", [])) ?? "", "hex");
  }

  private reject(): undefined {
    if (this.hasWarned) return;
    this.hasWarned = true;
    this.log.warn(
      `the log has a message with the prefix ${CALL_PREFIX} that the present installation of messaging did not sign, and such messages are not sent`,
    );
  }
}
