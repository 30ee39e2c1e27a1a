import { escapeId } from "mysql2";
import { isCertificateError } from "../../contracts/tls.js";
import { messageOf, RepcastError } from "../../model/errors.js";
import { gap } from "../gap.js";

const LOGIN = "Correct the user and the password in the connection's URL, and check the account's host and REQUIRE.";

/** Remedies for the refusals that last, by the server's error number. Any other failure is worth another try. */
const REMEDIES: Readonly<Record<number, string>> = {
  1045: LOGIN,
  1049: "Correct the database's name at the end of the connection's URL.",
  1130: LOGIN,
  1142: "Grant it to the connection's user.",
  1227: "Grant it to the connection's user; repcast check prints the statement.",
  1290: "Connect to the primary: acknowledge: delivered writes its position there.",
  1698: LOGIN,
  1820: "Set a new one with ALTER USER.",
  1862: "Set a new one with ALTER USER.",
  3118: "Unlock it with ALTER USER ... ACCOUNT UNLOCK.",
  3159: "Add ssl-mode=REQUIRED to the connection's URL.",
  4151: "Unlock it with ALTER USER ... ACCOUNT UNLOCK.",
};

const DATABASE_DENIED = 1044;
const CANNOT_READ_LOG = 1236;

export const errorNumber = (error: unknown): number => (error as { errno?: number } | undefined)?.errno ?? 0;

export const lacksTls = (error: unknown): boolean => /does not support secure/.test(messageOf(error));

/** Adds the way past a transaction that one table's rows are to blame for. */
export function blamingTable({ problem, remedy }: RepcastError): RepcastError {
  const wayOn =
    "The reader has stopped before this transaction. To get past it, leave the table out of the subscriptions for " +
    "one run and then snapshot it, or skip to now with repcast accept-gap.";
  return new RepcastError("integrity", problem, `${remedy} ${wayOn}`);
}

export const accountOf = (user: string, host: string): string => `${escapeId(user, true)}@${escapeId(host, true)}`;

function grantFor(denial: string): string {
  const [, user = "", host = "", database = ""] = /'(.*)'@'([^']*)'[^']*'(.*)'/s.exec(denial) ?? [];
  return `Run: GRANT SELECT ON ${escapeId(database, true)}.* TO ${accountOf(user, host)};`;
}

export function explained(error: unknown): RepcastError {
  if (error instanceof RepcastError) return error;
  const problem = messageOf(error).replace(/\.$/, "");
  const number = errorNumber(error);
  if (/same server_(uuid|id)/.test(problem)) {
    return new RepcastError("transient", "another client took the stream over", "Give each its own serverId.");
  }
  const [, mode] = /Cannot replicate .*GTID_MODE = (ON|OFF)\b/.exec(problem) ?? [];
  if (mode) {
    const remedy = `Run: SET GLOBAL gtid_mode = ${mode}_PERMISSIVE; and set it back once the agent has caught up.`;
    return new RepcastError("setup", problem, remedy);
  }
  if (
    number === CANNOT_READ_LOG &&
    /purged|could not find|not in the|more GTIDs|impossible|position >|too old/i.test(problem)
  ) {
    return gap(`the server cannot go on from the queue's position: ${problem}`);
  }
  const remedy = number === DATABASE_DENIED ? grantFor(problem) : REMEDIES[number];
  if (remedy) return new RepcastError("setup", problem, remedy);
  if (lacksTls(error)) return new RepcastError("setup", problem, "Give the server a certificate, or relax ssl-mode.");
  if (isCertificateError(error)) {
    const trust = "Add ssl-ca=FILE with your CA's certificate to the URL, and use a host name that it certifies.";
    return new RepcastError("setup", `the server's certificate is not trusted: ${problem}`, trust);
  }
  return new RepcastError("transient", problem);
}
