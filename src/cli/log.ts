import { pino } from "pino";
import type { Log } from "../contracts/log.js";
import { harmless, paintFor, type Style } from "./terminal.js";

const STYLES = { info: "green", warn: "yellow", error: "red" } as const satisfies Record<string, Style>;

function terminalLog(subject: string): Log {
  const paint = paintFor(process.stderr);
  const at = (level: keyof typeof STYLES) => (message: string) => {
    const time = paint("dim", new Date().toTimeString().slice(0, 8));
    process.stderr.write(
      `${time} ${paint(STYLES[level], level.padEnd(5))} ${paint("bold", subject)}${harmless(message)}\n`,
    );
  };
  return {
    info: at("info"),
    warn: at("warn"),
    error: at("error"),
    child: (fields) => terminalLog(`${Object.values(fields).join(" ")}: `),
  };
}

/** Writes to standard error: lines for a person on a terminal, and JSON elsewhere. */
export function createLog(): Log {
  // Whoever reads the log may go away, and replication must not go with them.
  process.stderr.on("error", () => undefined);
  if (process.stderr.isTTY) return terminalLog("");
  const formatters = { level: (level: string) => ({ level }) };
  return pino({ base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters }, process.stderr);
}
