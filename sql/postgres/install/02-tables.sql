-- The tables and types. A second installation skips them, and so locks none of them.
-- There are no foreign keys, whose locks would make senders, receivers and the agent wait for each other.
DO $$
BEGIN
  IF to_regclass('repcast_private.installation') IS NOT NULL THEN
    RETURN;
  END IF;

  CREATE TABLE repcast_private.installation (version integer PRIMARY KEY, signing_key bytea NOT NULL);
  INSERT INTO installation
  VALUES (1, sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())));

  CREATE TABLE repcast_private.endpoints (
    alias text COLLATE "C" PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('bus', 'file', 'database')),
    agent text NOT NULL
  );

  -- `queue`, in every table, is a whole endpoint, such as local?queue=orders or rabbit?topic=prices.
  CREATE TABLE repcast_private.queues (
    queue text COLLATE "C" PRIMARY KEY,
    max_retries integer NOT NULL,
    retry_delay interval NOT NULL,
    retention interval NOT NULL,
    exception_queue text COLLATE "C" NOT NULL,
    view_name text
  );

  -- `consumer` is new each time a subscription starts, and null while it collects nothing. A queue's consumer is 0.
  CREATE SEQUENCE repcast_private.consumer_ids;
  CREATE TABLE repcast_private.subscriptions (
    name text COLLATE "C" PRIMARY KEY,
    queue text COLLATE "C" NOT NULL,
    selector text,
    filter text,
    is_durable boolean NOT NULL,
    is_subscribed boolean NOT NULL DEFAULT false,
    consumer bigint UNIQUE
  );
  CREATE INDEX ON subscriptions (queue);

  CREATE TABLE repcast_private.messages (
    id bigserial PRIMARY KEY,
    sent_at timestamptz NOT NULL,
    priority integer,
    message_id text,
    key text,
    correlation text,
    reply_to text,
    type text,
    message_group text,
    content_type text,
    properties jsonb NOT NULL,
    body_text text,
    body_bytes bytea
  ) WITH (autovacuum_vacuum_scale_factor = 0.01, vacuum_truncate = false);

  -- One message waiting for one consumer. A row is never updated, and never locked without being deleted:
  -- that is what lets its xmax tell of a rollback.
  CREATE TABLE repcast_private.deliveries (
    id bigserial,
    message bigint NOT NULL,
    consumer bigint NOT NULL,
    visible_at timestamptz NOT NULL,
    rank integer NOT NULL,
    retries integer NOT NULL DEFAULT 0,
    is_shared boolean NOT NULL,
    queue text COLLATE "C" NOT NULL,
    expires_at timestamptz,
    group_hash bigint,
    delayed_by xid8,
    reason text,
    origin text,
    PRIMARY KEY (queue, consumer, rank, visible_at, id)
  ) WITH (autovacuum_vacuum_scale_factor = 0.01, vacuum_truncate = false);
  CREATE INDEX ON deliveries (group_hash, id) WHERE group_hash IS NOT NULL;
  CREATE INDEX ON deliveries (expires_at) WHERE expires_at IS NOT NULL;
  CREATE INDEX ON deliveries (message) WHERE is_shared;

  -- Finished deliveries whose message is still stored: for the retention, or because another consumer may need it.
  CREATE TABLE repcast_private.history (
    id bigint PRIMARY KEY,
    message bigint NOT NULL,
    received_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    kept_until timestamptz NOT NULL,
    retries integer NOT NULL,
    is_shared boolean NOT NULL,
    queue text COLLATE "C" NOT NULL,
    subscription text COLLATE "C",
    received_by text NOT NULL DEFAULT session_user,
    reason text,
    origin text
  );
  CREATE INDEX ON history (kept_until);
  CREATE INDEX ON history (message) WHERE is_shared;

  -- Only ever locked; see the file on rollbacks. Each bucket has four negative weights and ten powers of two.
  CREATE TABLE repcast_private.marks (bucket integer, weight integer, PRIMARY KEY (bucket, weight));
  INSERT INTO marks
  SELECT bucket, CASE WHEN n < 0 THEN n ELSE 1 << n END FROM generate_series(0, 1020) bucket, generate_series(-4, 9) n
  ORDER BY 1, 2;

  CREATE TABLE repcast_private.feeds (
    id bigserial PRIMARY KEY,
    queue text COLLATE "C" NOT NULL,
    consumer bigint NOT NULL,
    label text NOT NULL,
    is_durable boolean NOT NULL,
    is_removed boolean NOT NULL DEFAULT false
  );
  CREATE UNIQUE INDEX ON feeds (queue, consumer) WHERE NOT is_removed;

  -- What the agent knows of a feed or of a sending database. No user's transaction locks these rows.
  CREATE TABLE repcast_private.intakes (
    source text COLLATE "C" PRIMARY KEY,
    digest_count bigint NOT NULL DEFAULT 0,
    position text NOT NULL DEFAULT '',
    is_listening boolean NOT NULL DEFAULT false,
    error text
  );
  CREATE TABLE repcast_private.digests (
    digest uuid,
    ordinal bigint NOT NULL,
    source text COLLATE "C",
    PRIMARY KEY (digest, source)
  );
  CREATE INDEX ON digests (source, ordinal);

  CREATE TYPE repcast.message AS (
    id text, body text, bytes bytea, content_type text, properties jsonb, key text, priority integer, correlation text,
    reply_to text, type text, message_group text, sent_at timestamptz, expires_at timestamptz, retries integer,
    reason text, origin text
  );

  -- What a receiver reads from.
  CREATE TYPE repcast_private.source AS (
    queue text COLLATE "C", consumer bigint, subscription text, filter jsonpath, lacks_feed boolean
  );
  -- A delivery as it was seen without a lock, with the verdict on its xmax.
  CREATE TYPE repcast_private.sighting AS (spot tid, stain xid, verdict integer);
  -- A part of a selector as a jsonpath, with the place of the token after it.
  CREATE TYPE repcast_private.phrase AS (path text, type text, next integer);
END $$;
