import { GtidList, GtidSet, type GtidState } from "./gtid-set.js";
import type { Flavour } from "./session.js";

export interface Coordinates {
  readonly file: string;
  readonly offset: number;
}

/** A place between two transactions. It has GTIDs while the server gives them. */
export interface Position extends Coordinates {
  readonly gtids?: GtidState;
}

export const parseGtids = (text: string, flavour: Flavour): GtidState =>
  flavour === "mysql" ? GtidSet.parse(text) : GtidList.parse(text);

/** `binlog.000007:1234`, followed by the GTIDs in parentheses. */
export const formatPosition = ({ file, offset, gtids }: Position): string =>
  gtids ? `${file}:${offset} (${gtids})` : `${file}:${offset}`;

export function parsePosition(text: string, flavour: Flavour): Position {
  const [, file = "", offset, gtids] = /^(.*?):(\d+)(?: \((.*)\))?$/s.exec(text) ?? [];
  return { file, offset: Number(offset), gtids: gtids === undefined ? undefined : parseGtids(gtids, flavour) };
}

/** File numbers outgrow their padding, so names do not sort. */
const numberOf = (file: string): number => Number(file.slice(file.lastIndexOf(".") + 1));

export function isBefore(one: Coordinates, other: Coordinates): boolean {
  return one.file === other.file ? one.offset < other.offset : numberOf(one.file) < numberOf(other.file);
}
