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

/** `binlog.000007:1234@1927860000`, followed by the GTIDs in parentheses. */
export const formatPosition = ({ file, offset, created, gtids }: Position): string =>
  `${file}:${offset}${created ? `@${created}` : ""}${gtids ? ` (${gtids})` : ""}`;

export function parsePosition(text: string, flavour: Flavour): Position {
  const [, file = "", offset, created, gtids] = /^(.*?):(\d+)(?:@(\d+))?(?: \((.*)\))?$/s.exec(text) ?? [];
  const coordinates = { file, offset: Number(offset), created: Number(created) || undefined };
  return { ...coordinates, gtids: gtids === undefined ? undefined : parseGtids(gtids, flavour) };
}

/** File numbers outgrow their padding, so names do not sort. */
const numberOf = (file: string): number => Number(file.slice(file.lastIndexOf(".") + 1));

export function isBefore(one: Coordinates, other: Coordinates): boolean {
  return one.file === other.file ? one.offset < other.offset : numberOf(one.file) < numberOf(other.file);
}
