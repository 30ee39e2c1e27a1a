import { GtidList, GtidSet, type GtidState } from "./gtid-set.js";
import type { Flavour } from "./session.js";

export interface Coordinates {
  readonly file: string;
  readonly offset: number;
  /** When the file was begun, in seconds. It tells the file from another of its name, as after a reset. */
  readonly created?: number;
}

/** A place between two transactions. It has GTIDs while the server gives them. */
export interface Position extends Coordinates {
  readonly gtids?: GtidState;
}

export const parseGtids = (text: string, flavour: Flavour): GtidState =>
  flavour === "mysql" ? GtidSet.parse(text) : GtidList.parse(text);

/** The coordinates of a position that only its GTIDs give, as on a server that the reader is new to. */
export const NO_FILE: Coordinates = { file: "", offset: 0 };

/** `binlog.000007:1234@1927860000`, followed by the GTIDs in parentheses. */
export const formatPosition = ({ file, offset, created, gtids }: Position): string =>
  `${file && `${file}:${offset}`}${created ? `@${created}` : ""}${gtids ? ` (${gtids})` : ""}`.trimStart();

export function parsePosition(text: string, flavour: Flavour): Position {
  const [, file = "", offset = 0, created, gtids] =
    /^(?:([^(].*?):(\d+)(?:@(\d+))?)?(?: ?\((.*)\))?$/s.exec(text) ?? [];
  const coordinates = { file, offset: Number(offset), created: Number(created) || undefined };
  return { ...coordinates, gtids: gtids === undefined ? undefined : parseGtids(gtids, flavour) };
}

const FIRST_EVENT = 4;
const MYSQL_GTIDS = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}((:[a-z_]\w*)?:\d{1,18}(-\d{1,18})?)+$/i;
const MARIADB_GTID = /^\d+-\d+-\d+$/;

/** A connection's `start`, with the line breaks that a server or a dump puts into a long set. Undefined if malformed. */
export function parseStart(text: string): Position | undefined {
  const [, file, offset] = /^([^(].*\.\d+)\s*:\s*(\d{1,15})$/.exec(text.trim()) ?? [];
  if (file) return Number(offset) >= FIRST_EVENT ? { file, offset: Number(offset) } : undefined;
  const entries = text.replace(/\s|\\n/g, "").split(",");
  if (entries.every((entry) => MYSQL_GTIDS.test(entry))) return { ...NO_FILE, gtids: GtidSet.parse(entries.join()) };
  return entries.every((entry) => MARIADB_GTID.test(entry))
    ? { ...NO_FILE, gtids: GtidList.parse(entries.join()) }
    : undefined;
}

/** File numbers outgrow their padding, so names do not sort. */
const numberOf = (file: string): number => Number(file.slice(file.lastIndexOf(".") + 1));

export function isBefore(one: Coordinates, other: Coordinates): boolean {
  return one.file === other.file ? one.offset < other.offset : numberOf(one.file) < numberOf(other.file);
}
