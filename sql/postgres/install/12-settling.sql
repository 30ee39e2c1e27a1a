-- What becomes of a delivery once it is deleted: history, another try, or the exception queue.

-- Two consumers that finish at once each see the other's delivery, so each leaves a row for the sweep.
CREATE OR REPLACE FUNCTION repcast_private.is_needed(shared_message bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
  RETURN EXISTS (SELECT FROM deliveries WHERE message = shared_message AND is_shared)
    OR EXISTS (SELECT FROM history WHERE message = shared_message AND is_shared);
END $$;

-- Ends a delivery, and gives its message.
CREATE OR REPLACE FUNCTION repcast_private.finish(d repcast_private.deliveries, retention interval)
RETURNS repcast_private.messages LANGUAGE plpgsql AS $$
DECLARE
  m messages;
BEGIN
  IF retention > '0' OR (d.is_shared AND is_needed(d.message)) THEN
    INSERT INTO history (id, message, kept_until, retries, is_shared, queue, subscription, reason, origin)
    VALUES (d.id, d.message, clock_timestamp() + retention, d.retries, d.is_shared, d.queue,
      (SELECT name FROM subscriptions WHERE consumer = d.consumer), d.reason, d.origin);
    SELECT * INTO m FROM messages WHERE id = d.message;
  ELSE
    DELETE FROM messages WHERE id = d.message RETURNING * INTO m;
  END IF;
  RETURN m;
END $$;

-- Why a delivery belongs in the exception queue, or null. One that is there stays there.
CREATE OR REPLACE FUNCTION repcast_private.fault_of(
  expires_at timestamptz, retries integer, reason text, max_retries integer
) RETURNS text LANGUAGE sql AS $$
  SELECT CASE WHEN reason IS NOT NULL THEN NULL
    WHEN retries > max_retries THEN 'too many retries'
    WHEN expires_at <= clock_timestamp() THEN 'expired' END
$$;

CREATE OR REPLACE FUNCTION repcast_private.settle_one(d repcast_private.deliveries, verdict integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  settings queues := settings_of(d.queue);
  fault text := fault_of(d.expires_at, d.retries + verdict, d.reason, settings.max_retries);
BEGIN
  IF verdict < 0 THEN
    PERFORM finish(d, settings.retention);
    RETURN;
  END IF;
  d.retries := d.retries + verdict;
  IF fault IS NOT NULL THEN
    PERFORM list_queue(settings.exception_queue);
    INSERT INTO deliveries (queue, consumer, rank, visible_at, message, retries, is_shared, reason, origin)
    VALUES (settings.exception_queue, 0, 4, clock_timestamp(), d.message, d.retries, d.is_shared, fault,
      coalesce((SELECT name FROM subscriptions WHERE consumer = d.consumer), d.queue));
    RETURN;
  END IF;
  IF verdict > 0 AND settings.retry_delay > '0' THEN
    d.visible_at := clock_timestamp() + settings.retry_delay;
    -- If this transaction received the new row and rolled back, the stain would vanish with the row.
    d.delayed_by := pg_current_xact_id();
  END IF;
  INSERT INTO deliveries VALUES (d.*);
END $$;

-- Writes down what rollbacks and the clock have decided, and gives the number of deliveries changed.
-- Each verdict has a subtransaction that repeats it, so that it outlives a rollback of the caller.
CREATE OR REPLACE FUNCTION repcast_private.settle(sightings repcast_private.sighting[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
  alike sighting[];
  seen sighting;
  claimed record;
  settled integer;
  total integer := 0;
BEGIN
  FOR alike IN SELECT array_agg(s) FROM unnest(sightings) s GROUP BY s.verdict LOOP
    BEGIN
      settled := 0;
      FOREACH seen IN ARRAY alike LOOP
        claimed := claim(seen.spot, seen.stain);
        CONTINUE WHEN claimed.own IS NULL;
        IF settled = 0 THEN
          PERFORM leave_verdict(claimed.own, seen.verdict);
        END IF;
        PERFORM settle_one(claimed.delivery, seen.verdict);
        settled := settled + 1;
      END LOOP;
      total := total + settled;
    EXCEPTION WHEN serialization_failure OR invalid_parameter_value THEN
      -- Another transaction was first, or no mark is free. This is housekeeping, and must not fail a receive.
      NULL;
    END;
  END LOOP;
  RETURN total;
END $$;

-- Deletes up to `most` waiting messages that no receiver holds. A null consumer stands for all of the queue's.
CREATE OR REPLACE FUNCTION repcast_private.discard(target text, only_consumer bigint, most bigint) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
  discarded bigint;
  own xid;
BEGIN
  WITH gone AS (
    DELETE FROM deliveries WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM deliveries
      WHERE queue = target COLLATE "C" AND consumer BETWEEN coalesce(only_consumer, 0) AND coalesce(only_consumer, 9223372036854775807)
      LIMIT most FOR UPDATE SKIP LOCKED))
    RETURNING id, message, is_shared, xmax::text AS deleter
  ), unshared AS (
    DELETE FROM messages WHERE id = ANY (ARRAY(SELECT message FROM gone WHERE NOT is_shared))
  ), shared AS (
    INSERT INTO history (id, message, kept_until, retries, is_shared, queue)
    SELECT id, message, '-infinity', 0, true, target FROM gone WHERE is_shared
  )
  SELECT count(*), min(deleter) INTO discarded, own FROM gone;
  IF discarded > 0 THEN
    PERFORM leave_verdict(own, 0);
  END IF;
  RETURN discarded;
EXCEPTION WHEN serialization_failure THEN
  -- The handler is here to give the verdict a subtransaction of its own.
  RAISE;
END $$;
