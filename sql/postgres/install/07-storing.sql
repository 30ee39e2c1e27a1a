-- Putting messages into the queue tables. Nothing here waits for another transaction.

CREATE OR REPLACE FUNCTION repcast_private.settings_of(wanted text) RETURNS repcast_private.queues
LANGUAGE plpgsql AS $$
DECLARE
  settings queues;
BEGIN
  SELECT * INTO settings FROM queues WHERE queue = wanted COLLATE "C";
  IF NOT FOUND THEN
    settings := ROW(wanted, 5, '0', '0', 'local?queue=exceptions', NULL)::queues;
  END IF;
  RETURN settings;
END $$;

-- Whoever adds a queue or its feed holds this lock, so that others can pass by instead of waiting on a unique index.
CREATE OR REPLACE FUNCTION repcast_private.lock_key_of(queue text) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT hashtextextended('repcast ' || queue COLLATE "C", 0) $$;

-- A queue works without its row, so it does no harm to leave this to another transaction that then rolls back.
CREATE OR REPLACE FUNCTION repcast_private.list_queue(wanted text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM queues WHERE queue = wanted COLLATE "C") THEN
    RETURN;
  END IF;
  IF pg_try_advisory_xact_lock(lock_key_of(wanted)) THEN
    BEGIN
      INSERT INTO queues SELECT * FROM settings_of(wanted) ON CONFLICT DO NOTHING;
    EXCEPTION WHEN serialization_failure THEN
      -- The row exists, and is newer than this transaction's snapshot.
      NULL;
    END;
  END IF;
END $$;

-- Stores a message once, with a delivery for each consumer. A message with a fault goes to the exception queue.
CREATE OR REPLACE FUNCTION repcast_private.store(
  m repcast_private.messages, target text, consumers bigint[], urgency integer, delay interval, ttl interval, fault text
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  due_at timestamptz := clock_timestamp() + coalesce(delay, '0');
  exception_queue text;
  recipient bigint;
BEGIN
  IF fault IS NULL AND consumers = '{}' THEN
    RETURN;
  END IF;
  m.id := nextval('repcast_private.messages_id_seq');
  INSERT INTO messages VALUES (m.*);
  IF fault IS NOT NULL THEN
    exception_queue := (settings_of(target)).exception_queue;
    PERFORM list_queue(exception_queue);
    INSERT INTO deliveries (queue, consumer, rank, visible_at, message, is_shared, reason, origin)
    VALUES (exception_queue, 0, 4, clock_timestamp(), m.id, false, fault, target);
    RETURN;
  END IF;
  FOREACH recipient IN ARRAY consumers LOOP
    INSERT INTO deliveries (queue, consumer, rank, visible_at, message, is_shared, expires_at, group_hash)
    VALUES (target, recipient, urgency, due_at, m.id, cardinality(consumers) > 1, due_at + ttl,
      hashtextextended(target || ' ' || m.message_group COLLATE "C", recipient));
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.store_locally(
  m repcast_private.messages, target text, delay interval, ttl interval, fault text
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  consumers bigint[] := '{0}';
BEGIN
  PERFORM list_queue(target);
  IF style_of(target) = 'topic' THEN
    consumers := ARRAY(SELECT consumer FROM subscriptions
      WHERE queue = target COLLATE "C" AND consumer IS NOT NULL AND matches(m, filter::jsonpath));
  END IF;
  PERFORM store(m, target, consumers, coalesce(m.priority, 4), delay, ttl, fault);
END $$;
