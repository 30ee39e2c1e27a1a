/** Stored as SQLite's user_version. A change to the tables or to a stored JSON form needs a migration. */
export const FORMAT_VERSION = 1;

export const SCHEMA = `
  -- head and bytes count all that was ever queued, so pruning changes neither. had_rival is set from when another
  -- agent is seen to hold the source until this one takes it over.
  CREATE TABLE sources (
    name TEXT PRIMARY KEY,
    head INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0,
    position TEXT,
    memo TEXT NOT NULL DEFAULT 'null',
    had_rival INTEGER NOT NULL DEFAULT 0
  ) WITHOUT ROWID;

  CREATE TABLE shapes (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);

  -- Payloads stand apart, so that a large transaction takes its place in the log without being copied.
  CREATE TABLE chunks (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, payload BLOB NOT NULL);

  -- The chunks of a source's open transaction, and of those that are prepared under a name, which outlast a restart.
  -- A rollback to a savepoint may leave count below what the payload holds. Those without a source wait to be deleted.
  CREATE TABLE staged (
    chunk INTEGER PRIMARY KEY,
    source TEXT,
    prepared TEXT,
    first INTEGER NOT NULL,
    count INTEGER NOT NULL,
    bytes INTEGER NOT NULL
  );
  CREATE INDEX staged_by_owner ON staged (source, prepared, first);

  -- A chunk holds the changes last - count + 1 to last: whole transactions, or a piece of one that was staged.
  -- piece_of is then that transaction as it committed, in JSON. All its pieces but the first continue, and the last
  -- gives the size of them all as its span. A snapshot's chunk is for its audience alone, a subscription.
  CREATE TABLE log (
    source TEXT NOT NULL,
    last INTEGER NOT NULL,
    count INTEGER NOT NULL,
    chunk INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    bytes_before INTEGER NOT NULL,
    piece_of TEXT,
    span INTEGER NOT NULL,
    continues INTEGER NOT NULL,
    stored_ms INTEGER NOT NULL,
    audience TEXT,
    PRIMARY KEY (source, last)
  ) WITHOUT ROWID;
  CREATE INDEX log_spans ON log (source, last, span) WHERE span > 0;

  -- A cursor with a gap holds nothing back.
  CREATE TABLE cursors (
    subscription TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    parts INTEGER NOT NULL,
    delivered INTEGER NOT NULL DEFAULT 0,
    gap TEXT
  ) WITHOUT ROWID;

  -- The tables that a subscription is known to have.
  CREATE TABLE rosters (subscription TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;

  -- One for each table of a snapshot's run. place is the scanner's own, in JSON, and through is the sequence of the
  -- last row queued.
  CREATE TABLE scans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subscription TEXT NOT NULL,
    run TEXT NOT NULL,
    schema TEXT NOT NULL,
    name TEXT NOT NULL,
    condition TEXT,
    rate INTEGER,
    estimate INTEGER,
    place TEXT NOT NULL DEFAULT 'null',
    rows INTEGER NOT NULL DEFAULT 0,
    through INTEGER NOT NULL DEFAULT 0,
    is_read INTEGER NOT NULL DEFAULT 0,
    error TEXT
  );

  CREATE TABLE recipes (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);

  -- What a destination confirmed: the messages that recipe gives for the changes after + 1 to through, except
  -- for the ids in withheld. Ids are never used again, since tail follows them.
  CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subscription TEXT NOT NULL,
    source TEXT NOT NULL,
    after INTEGER NOT NULL,
    parts INTEGER NOT NULL,
    through INTEGER NOT NULL,
    size_limit INTEGER NOT NULL,
    recipe INTEGER NOT NULL,
    count INTEGER NOT NULL,
    withheld TEXT NOT NULL,
    time_ms INTEGER NOT NULL
  );
  CREATE INDEX deliveries_by_place ON deliveries (source, after);

  -- Each keeps its changes as a chunk of its own, so that it outlives the log.
  CREATE TABLE exceptions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subscription TEXT NOT NULL,
    event TEXT NOT NULL,
    reason TEXT NOT NULL,
    time_ms INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    payload BLOB NOT NULL,
    UNIQUE (subscription, event)
  );

  CREATE TABLE status (role TEXT NOT NULL, name TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (role, name)) WITHOUT ROWID;
`;
