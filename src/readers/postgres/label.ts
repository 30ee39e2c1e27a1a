import pg from "pg";
import { quoted } from "../../model/table.js";
import type { Memo } from "./memo.js";
import { alter, type Publication, readPublications } from "./publications.js";
import type { Session } from "./session.js";

const PREFIX = "Repcast: ";

/**
 * What an agent without the data folder must know. The comment on Repcast's own first publication has one for each
 * slot that has been made, so a labelled slot that is missing was dropped.
 */
export interface Label {
  /** From the memo of the last agent that read a shared source. */
  readonly agent?: string;
  /** The ids of tables that joined the log late, and whose earlier rows may be undelivered. */
  readonly added?: readonly number[];
  /** A gap that has not been accepted. */
  readonly gap?: string;
}

interface Labelled {
  readonly memo: Memo;
  readonly publications: readonly Publication[];
}

const bearerIn = ({ memo, publications }: Labelled): Publication | undefined =>
  publications.find(({ name }) => memo.ownsPublications && name === memo.publications[0]);

export const canLabel = (labelled: Labelled): boolean => bearerIn(labelled)?.isOwned ?? false;

function labelsIn(labelled: Labelled): Map<string, Label> {
  const comment = bearerIn(labelled)?.comment;
  return new Map(Object.entries(comment?.startsWith(`${PREFIX}{`) ? JSON.parse(comment.slice(PREFIX.length)) : {}));
}

export const labelOf = (labelled: Labelled): Label | undefined => labelsIn(labelled).get(labelled.memo.slot);

/** Does nothing if the publication is somebody else's. */
export async function relabel(session: Session, memo: Memo, change: Label): Promise<void> {
  const labelled = { memo, publications: await readPublications(session, memo.publications) };
  const bearer = bearerIn(labelled);
  const labels = labelsIn(labelled).set(memo.slot, { ...labelOf(labelled), ...change });
  const comment = PREFIX + JSON.stringify(Object.fromEntries(labels));
  if (!bearer?.isOwned || comment === bearer.comment) return;
  await alter(session, [`COMMENT ON PUBLICATION ${quoted(bearer.name)} IS ${pg.escapeLiteral(comment)};`]);
}
