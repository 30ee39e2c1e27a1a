-- Routines read these tables only with SELECT ... INTO and cursors. A subquery in SET, IF or RETURN takes shared
-- locks, and sessions would wait for each other. Times are milliseconds since 1970.

-- Always empty: a row is inserted and deleted at once, for the agent to find in the binary log.
CREATE TABLE IF NOT EXISTS repcast_private.outbox (
  id CHAR(36) CHARACTER SET ascii NOT NULL PRIMARY KEY,
  envelope LONGTEXT NOT NULL,
  body LONGBLOB
) ENGINE = InnoDB$$

CREATE TABLE IF NOT EXISTS repcast_private.endpoints (
  name VARCHAR(128) NOT NULL PRIMARY KEY,
  kind VARCHAR(8) NOT NULL,
  agent TEXT NOT NULL
) ENGINE = InnoDB$$

-- Settings only. A queue needs no row, so its first senders have nothing to race for.
CREATE TABLE IF NOT EXISTS repcast_private.queues (
  address VARCHAR(340) NOT NULL PRIMARY KEY,
  exception_queue VARCHAR(340),
  retention_ms BIGINT,
  view_name VARCHAR(64)
) ENGINE = InnoDB$$

CREATE TABLE IF NOT EXISTS repcast_private.messages (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  envelope LONGTEXT NOT NULL,
  body LONGBLOB
) ENGINE = InnoDB$$

-- A message that waits for one consumer. `line` is a queue's address, or '#' and a subscription's token.
-- Rows are never updated, so what a receiver has peeked at is still true once it holds the lock.
CREATE TABLE IF NOT EXISTS repcast_private.deliveries (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  line VARCHAR(340) NOT NULL,
  urgency INT NOT NULL,
  visible_at BIGINT NOT NULL,
  expires_at BIGINT,
  group_key BINARY(16),
  message BIGINT NOT NULL,
  is_shared BOOLEAN NOT NULL,
  reason LONGTEXT,
  origin VARCHAR(340),
  KEY in_order (line, urgency, visible_at),
  KEY by_group (group_key),
  KEY by_expiry (expires_at),
  KEY by_message (message)
) ENGINE = InnoDB$$

CREATE TABLE IF NOT EXISTS repcast_private.history (
  delivery BIGINT NOT NULL PRIMARY KEY,
  address VARCHAR(340) NOT NULL,
  subscription VARCHAR(200),
  message BIGINT NOT NULL,
  reason LONGTEXT,
  origin VARCHAR(340),
  received_at BIGINT NOT NULL,
  received_by TEXT NOT NULL,
  kept_until BIGINT NOT NULL,
  KEY by_age (kept_until),
  KEY by_message (message)
) ENGINE = InnoDB$$

-- Consumers of a shared message cannot see each other's open transactions, so none can tell that it is the last.
-- Each leaves a row here, and the sweep deletes the message when nothing refers to it.
CREATE TABLE IF NOT EXISTS repcast_private.releases (
  delivery BIGINT NOT NULL PRIMARY KEY,
  message BIGINT NOT NULL
) ENGINE = InnoDB$$

-- `token` is set while the subscription collects messages, and is new each time that it starts to.
CREATE TABLE IF NOT EXISTS repcast_private.subscriptions (
  name VARCHAR(200) NOT NULL PRIMARY KEY,
  address VARCHAR(340) NOT NULL,
  selector TEXT,
  program MEDIUMTEXT,
  is_durable BOOLEAN NOT NULL,
  is_subscribed BOOLEAN NOT NULL DEFAULT FALSE,
  token CHAR(32),
  KEY by_address (address),
  KEY by_token (token)
) ENGINE = InnoDB$$

-- The bus queues that SQL receives from. An address may repeat: on a unique key, first receivers would wait.
CREATE TABLE IF NOT EXISTS repcast_private.taps (
  id CHAR(36) CHARACTER SET ascii NOT NULL PRIMARY KEY,
  address VARCHAR(340) NOT NULL,
  KEY by_address (address)
) ENGINE = InnoDB$$

-- Only the agent writes the remaining tables, so no user's transaction holds it up.
CREATE TABLE IF NOT EXISTS repcast_private.feeds (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  line VARCHAR(340) NOT NULL UNIQUE,
  address VARCHAR(340) NOT NULL,
  token CHAR(32) NOT NULL,
  program MEDIUMTEXT,
  is_durable BOOLEAN NOT NULL,
  bus_position LONGTEXT NOT NULL,
  is_listening BOOLEAN NOT NULL DEFAULT FALSE,
  last_error LONGTEXT
) ENGINE = InnoDB$$

-- A feed or a sending database, and how many digests it has given.
CREATE TABLE IF NOT EXISTS repcast_private.sources (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  name_hash BINARY(16) NOT NULL UNIQUE,
  digest_count BIGINT NOT NULL DEFAULT 0,
  is_forgotten BOOLEAN NOT NULL DEFAULT FALSE
) ENGINE = InnoDB$$

-- A ring of 100,000 slots for each source.
CREATE TABLE IF NOT EXISTS repcast_private.digests (
  source BIGINT NOT NULL,
  slot INT NOT NULL,
  digest BINARY(16) NOT NULL,
  PRIMARY KEY (source, slot),
  KEY by_digest (source, digest)
) ENGINE = InnoDB$$
