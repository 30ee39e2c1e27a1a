-- Housekeeping, in bounded steps. Each gives the number of rows that it handled, and writes nothing if there are none.

-- Each queue and consumer that has deliveries, found with one step in the index each.
CREATE OR REPLACE FUNCTION repcast_private.lines() RETURNS TABLE (queue text, consumer bigint)
LANGUAGE sql STABLE AS $$
  WITH RECURSIVE line AS (
    (SELECT d.queue, d.consumer FROM deliveries d ORDER BY 1, 2 LIMIT 1)
    UNION ALL
    SELECT following.* FROM line, LATERAL (
      SELECT d.queue, d.consumer FROM deliveries d
      WHERE (d.queue, d.consumer) > (line.queue, line.consumer) ORDER BY 1, 2 LIMIT 1) AS following
  )
  SELECT * FROM line
$$;

-- No index finds stains, so this looks where receivers take from. They settle deeper ones themselves.
CREATE OR REPLACE FUNCTION repcast_private.sweep_rollbacks(most integer) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
  due_at timestamptz := clock_timestamp();
BEGIN
  RETURN settle(ARRAY(
    WITH stained AS MATERIALIZED (
      SELECT head.* FROM lines() l, LATERAL (SELECT spot, stain FROM due(l.queue, l.consumer, due_at) LIMIT most) AS head
      WHERE head.stain <> 0
    ), judged AS MATERIALIZED (
      SELECT stain, verdict_on(stain) AS verdict FROM stained GROUP BY stain
    )
    SELECT ROW(spot, stain, verdict)::sighting FROM stained JOIN judged USING (stain) WHERE verdict IS NOT NULL LIMIT most));
END $$;

CREATE OR REPLACE FUNCTION repcast_private.sweep_expired(most integer) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
  due_at timestamptz := clock_timestamp();
BEGIN
  RETURN settle(ARRAY(
    SELECT ROW(spot, stain, verdict)::sighting FROM (
      SELECT ctid AS spot, xmax AS stain, CASE WHEN xmax = 0 THEN 0 ELSE verdict_on(xmax) END AS verdict
      FROM deliveries WHERE expires_at <= due_at ORDER BY expires_at) AS expired
    WHERE verdict IS NOT NULL LIMIT most));
END $$;

-- What was sent to a subscription, or held by a receiver, while the subscription ended.
CREATE OR REPLACE FUNCTION repcast_private.sweep_orphans(most integer) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
  line record;
  handled integer := 0;
BEGIN
  FOR line IN
    SELECT * FROM lines() l WHERE l.consumer <> 0 AND NOT EXISTS (SELECT FROM subscriptions s WHERE s.consumer = l.consumer)
  LOOP
    handled := handled + discard(line.queue, line.consumer, most - handled);
    EXIT WHEN handled >= most;
  END LOOP;
  RETURN handled;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.sweep_history(most integer) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
  due_at timestamptz := clock_timestamp();
  ended history[];
BEGIN
  WITH deleted AS (
    DELETE FROM history h WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM history WHERE kept_until <= due_at ORDER BY kept_until LIMIT most FOR UPDATE SKIP LOCKED))
    RETURNING h
  )
  SELECT coalesce(array_agg(h), '{}') INTO ended FROM deleted;
  DELETE FROM messages WHERE id = ANY (ARRAY(SELECT message FROM unnest(ended) WHERE NOT (is_shared AND is_needed(message))));
  RETURN cardinality(ended);
END $$;

CREATE OR REPLACE FUNCTION repcast_private.sweep_digests(most integer) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
  handled integer;
BEGIN
  DELETE FROM digests WHERE ctid = ANY (ARRAY(
    SELECT aged.ctid FROM intakes i, LATERAL (
      SELECT d.ctid FROM digests d WHERE d.source = i.source AND d.ordinal <= i.digest_count - 100000
      LIMIT most FOR UPDATE SKIP LOCKED) AS aged
    LIMIT most));
  GET DIAGNOSTICS handled = ROW_COUNT;
  RETURN handled;
END $$;

-- One sweep runs at a time, or two could each leave a shared message to the other.
CREATE OR REPLACE FUNCTION repcast.sweep() RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  IF NOT pg_try_advisory_xact_lock(hashtext('repcast'), hashtext('sweep')) THEN
    RETURN 0;
  END IF;
  RETURN sweep_orphans(1000) + sweep_rollbacks(1000) + sweep_expired(1000) + sweep_history(1000) + sweep_digests(1000);
END $$;

CREATE OR REPLACE FUNCTION repcast_private.agent_sweep() RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM flush_log_at_commit();
  RETURN repcast.sweep();
END $$;
