import pg from "pg";
import { quoted } from "../../model/table.js";
import type { Memo } from "./memo.js";
import { alter, type Publication } from "./publications.js";
import type { Session } from "./session.js";

const PREFIX = "Repcast: ";

/** What an agent without the data folder must know. It is the comment on Repcast's own first publication. */
export interface Label {
  /** The slot has been made, so one that is missing was dropped. */
  readonly slot: string;
  /** The ids of tables that joined the log late, and whose earlier rows may be undelivered. */
  readonly added?: readonly number[];
  /** What stopped the last agent. */
  readonly gap?: string;
}

interface Labelled {
  readonly memo: Memo;
  readonly publications: readonly Publication[];
}

const bearerIn = ({ memo, publications }: Labelled): Publication | undefined =>
  publications.find(({ name }) => memo.ownsPublications && name === memo.publications[0]);

export const canLabel = (labelled: Labelled): boolean => bearerIn(labelled)?.isOwned ?? false;

export function labelOf(labelled: Labelled): Label | undefined {
  const comment = bearerIn(labelled)?.comment;
  const label: Label | undefined = comment?.startsWith(`${PREFIX}{`)
    ? JSON.parse(comment.slice(PREFIX.length))
    : undefined;
  return label?.slot === labelled.memo.slot ? label : undefined;
}

/** Does nothing if the publication is somebody else's. */
export async function relabel(session: Session, labelled: Labelled, change: Omit<Label, "slot">): Promise<void> {
  const bearer = bearerIn(labelled);
  const comment = PREFIX + JSON.stringify({ slot: labelled.memo.slot, ...labelOf(labelled), ...change });
  if (!bearer?.isOwned || comment === bearer.comment) return;
  await alter(session, [`COMMENT ON PUBLICATION ${quoted(bearer.name)} IS ${pg.escapeLiteral(comment)};`]);
}
