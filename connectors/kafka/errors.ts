import { isCertificateError } from "../../src/contracts/tls.js";
import { type ErrorKind, messageOf, RepcastError } from "../../src/model/errors.js";
import { describeErrorCode } from "./kafkajs.js";
import { ErrorCode } from "./protocol.js";

type Advice = readonly [ErrorKind, string];

const CHECK_CREATE: Advice = ["setup", "Correct the subscription's to.create, or create the topic yourself."];
const ADVICE: Readonly<Record<number, Advice>> = {
  [ErrorCode.topicNotAuthorized]: [
    "setup",
    "Grant the user Write on the topic, or Read to read it (kafka-acls.sh --add --allow-principal User:NAME --operation Write --topic TOPIC), and Create if it does not exist.",
  ],
  [ErrorCode.clusterNotAuthorized]: [
    "setup",
    "Grant the user Write on its topics, and before Kafka 2.8 IdempotentWrite on the cluster.",
  ],
  [ErrorCode.transactionalIdNotAuthorized]: [
    "setup",
    "Grant the user Write on the transactional id (kafka-acls.sh --add --allow-principal User:NAME --operation Write --transactional-id ID).",
  ],
  [ErrorCode.invalidTransactionTimeout]: [
    "setup",
    "Lower the connection's transactions.timeout, or raise the broker's transaction.max.timeout.ms, which is 15 minutes by default.",
  ],
  [ErrorCode.groupNotAuthorized]: [
    "setup",
    "Grant the user Read on the group (kafka-acls.sh --add --allow-principal User:NAME --operation Read --group GROUP).",
  ],
  [ErrorCode.inconsistentGroupProtocol]: ["setup", "Another program uses this group. Name another in from.group."],
  [ErrorCode.invalidSessionTimeout]: [
    "setup",
    "Keep the connection's timeout within the broker's group.min.session.timeout.ms and its maximum.",
  ],
  [ErrorCode.invalidTopic]: ["setup", "Choose another name in the subscription's to.topic."],
  [ErrorCode.invalidPartitions]: CHECK_CREATE,
  [ErrorCode.invalidReplicationFactor]: CHECK_CREATE,
  [ErrorCode.invalidConfig]: CHECK_CREATE,
  [ErrorCode.policyViolation]: CHECK_CREATE,
  [ErrorCode.invalidRecord]: ["setup", "The broker's log says which of its checks failed."],
  [ErrorCode.notEnoughReplicas]: ["transient", "Bring the replicas back, or lower the topic's min.insync.replicas."],
};

/** Kafka takes the epoch away both from a producer that has a successor and from one whose transaction took too long. */
const FENCED: readonly number[] = [
  ErrorCode.invalidProducerEpoch,
  ErrorCode.invalidTransactionState,
  ErrorCode.invalidProducerIdMapping,
];

function fencedError(action: string): RepcastError {
  return new RepcastError(
    "transient",
    `Kafka would not ${action}: this producer is fenced, because another has taken its transactional id or its transaction timed out`,
    "If that recurs, stop the other agent or give each its own to.transactionalId, or raise the connection's transactions.timeout.",
  );
}

/** Kafka will not create a topic of this name, such as one that differs from another's only in dots and underscores. */
export class UnusableName extends RepcastError {}

/** An error code in a broker's answer. `action` completes "Kafka would not ...". */
export function brokerError(action: string, code: number, detail?: string | null): RepcastError {
  if (FENCED.includes(code)) return fencedError(action);
  const [kind, remedy] = ADVICE[code] ?? ["transient"];
  const cause = detail?.replace(/\.$/, "") || describeErrorCode(code);
  const Failure = code === ErrorCode.invalidTopic ? UnusableName : RepcastError;
  return new Failure(kind, `Kafka would not ${action}: ${cause}`, remedy);
}

export function loginError(broker: string, error: unknown): RepcastError {
  const remedy = "Check the user name, the password and sasl.mechanism, and that this port expects SASL.";
  return new RepcastError("setup", `${broker} refused the login: ${messageOf(error)}`, remedy);
}

/** A broker just hangs up on a client that lacks the TLS or SASL it expects, as it does when it shuts down. */
export function socketError(broker: string, error: unknown, hasServed: boolean): RepcastError {
  const { code = "", reason } = error as { code?: string; reason?: string };
  // OpenSSL's own message is a line of its source code.
  const problem = `the connection to ${broker} failed: ${code.startsWith("ERR_SSL") ? reason : messageOf(error)}`;
  if (isCertificateError(error)) {
    const remedy =
      "Set tls.ca to the authority that signed the broker's certificate, and use a host name that it lists.";
    return new RepcastError("setup", problem, remedy);
  }
  if (/^ERR_(SSL_.*ALERT_(.*CERTIFICATE|UNKNOWN_CA|HANDSHAKE)|OSSL)/.test(code)) {
    return new RepcastError("setup", problem, "Set tls.cert and tls.key to a certificate that the broker trusts.");
  }
  if (hasServed) return new RepcastError("transient", problem);
  const remedy = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E\w+UNREACH|ETIMEDOUT)$/.test(code)
    ? "Check that the broker is running, and that the URL and its advertised.listeners can be reached from here."
    : "If the broker is running, check that the connection's tls and sasl are what this port expects.";
  return new RepcastError("transient", problem, remedy);
}
