import type { Transaction } from "../../model/change.js";
import { GtidList, GtidSet } from "./gtid-set.js";
import { isBefore, type Position, parseStart } from "./position.js";

/** The GTIDs of one MySQL origin, or of one MariaDB domain, are numbered in the order of the log. */
function numbered(position: string): { series: string; number: bigint } | undefined {
  const [, origin, domain, number] = /^(?:([\da-f-]{36}(?::[a-z_]\w*)?):|(\d+)-\d+-)(\d+)$/i.exec(position) ?? [];
  return number ? { series: (origin ?? domain ?? "").toLowerCase(), number: BigInt(number) } : undefined;
}

/** Also takes a reader's position as `status` shows it: a file with its time, and GTIDs in parentheses. */
function parse(text: string): Position | undefined {
  const [, file, gtids] = /^(?:(\S+:\d+)(?:@\d+)?)? ?(?:\((.*)\))?$/s.exec(text) ?? [];
  const coordinates = file ? parseStart(file) : undefined;
  if (!gtids) return coordinates ?? parseStart(text);
  const set = parseStart(gtids);
  return set && { ...(coordinates ?? set), gtids: set.gtids };
}

function isAfter({ gtids }: Position, position: string): boolean | undefined {
  const own = numbered(position);
  if (own && gtids instanceof GtidList) return !gtids.hasPassed({ text: position, origin: "", number: own.number });
  return own && gtids instanceof GtidSet ? !gtids.covers(GtidSet.parse(position)) : undefined;
}

/** One GTID means from that transaction on, and a set of them means all that it lacks. */
export function since(text: string): ((transaction: Transaction) => boolean | undefined) | undefined {
  const [single, given] = [numbered(text), parse(text)];
  if (!given) return undefined;
  return ({ position }) => {
    const own = numbered(position);
    if (single) return own?.series === single.series ? own.number >= single.number : undefined;
    const coordinates = own ? undefined : parseStart(position);
    return coordinates && given.file ? !isBefore(coordinates, given) : isAfter(given, position);
  };
}
