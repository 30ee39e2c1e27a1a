-- One look at a queue. It reads ahead without locks, and locks only what it takes, so receivers pass each other.

CREATE OR REPLACE FUNCTION repcast_private.presented(m repcast_private.messages, d repcast_private.deliveries)
RETURNS repcast.message LANGUAGE sql IMMUTABLE AS $$
  SELECT ROW(m.message_id, m.body_text, m.body_bytes, m.content_type, m.properties, m.key, m.priority, m.correlation,
    m.reply_to, m.type, m.message_group, m.sent_at, d.expires_at, d.retries, d.reason, d.origin)::repcast.message
$$;

-- What is due, in order. Each rank is a range of its own in the index, so delayed messages are never scanned.
CREATE OR REPLACE FUNCTION repcast_private.due(target text, for_consumer bigint, due_at timestamptz)
RETURNS TABLE (spot tid, stain xid, delivery repcast_private.deliveries) LANGUAGE sql STABLE AS $$
  WITH RECURSIVE ranks AS (
    (SELECT rank FROM deliveries WHERE queue = target COLLATE "C" AND consumer = for_consumer ORDER BY rank LIMIT 1)
    UNION ALL
    SELECT following.rank FROM ranks, LATERAL (
      SELECT rank FROM deliveries WHERE queue = target COLLATE "C" AND consumer = for_consumer AND rank > ranks.rank
      ORDER BY rank LIMIT 1) AS following
  )
  SELECT of_rank.* FROM ranks, LATERAL (
    SELECT d.ctid, d.xmax, d FROM deliveries d
    WHERE d.queue = target COLLATE "C" AND d.consumer = for_consumer AND d.rank = ranks.rank AND d.visible_at <= due_at
    ORDER BY d.visible_at, d.id) AS of_rank
$$;

-- Claims a delivery that was rolled back before, so that one more rollback adds to its count.
CREATE OR REPLACE FUNCTION repcast_private.claim_again(
  spot tid, stain xid, verdict integer, OUT delivery repcast_private.deliveries, OUT own xid
) LANGUAGE plpgsql AS $$
DECLARE
  claimed record;
BEGIN
  claimed := claim(spot, stain);
  IF claimed.own IS NOT NULL THEN
    PERFORM leave_verdict(claimed.own, verdict + 1);
  END IF;
  delivery := claimed.delivery;
  own := claimed.own;
EXCEPTION WHEN serialization_failure THEN
  own := NULL;
END $$;

-- For `is_for_good`, which is mode none, the caller provides the subtransaction.
-- A retry's delay is started only by a last look, since a receiver that goes on waiting would keep it from the sweep.
CREATE OR REPLACE FUNCTION repcast_private.take(
  source repcast_private.source, most integer, is_for_good boolean, is_last_look boolean
) RETURNS SETOF repcast.message LANGUAGE plpgsql AS $$
DECLARE
  settings queues := settings_of(source.queue);
  candidates NO SCROLL CURSOR (due_at timestamptz, own_id xid8) FOR
    SELECT d.spot, d.stain, (d.delivery).* FROM due(source.queue, source.consumer, due_at) d
    WHERE ((d.delivery).delayed_by = own_id) IS NOT TRUE
      AND (source.filter IS NULL OR (SELECT matches(m, source.filter) FROM messages m WHERE m.id = (d.delivery).message));
  seen record;
  judged xid := '0';
  verdict integer := 0;
  blocked_group bigint;
  first_in_group bigint;
  overdue sighting[];
  to_delay sighting[];
  may_free_group boolean;
  claimed record;
  delivery deliveries;
  message messages;
  taken integer := 0;
BEGIN
  -- An unnamed portal, which cannot clash with a cursor of the caller's.
  candidates := NULL;
  LOOP
    overdue := '{}';
    to_delay := '{}';
    may_free_group := false;
    blocked_group := NULL;
    OPEN candidates (clock_timestamp(), pg_current_xact_id_if_assigned());
    WHILE taken < most LOOP
      FETCH candidates INTO seen;
      EXIT WHEN NOT FOUND;
      IF seen.stain <> judged THEN
        judged := seen.stain;
        verdict := CASE WHEN judged = 0 THEN 0 ELSE verdict_on(judged) END;
      END IF;
      CONTINUE WHEN verdict IS NULL;

      IF verdict < 0 OR fault_of(seen.expires_at, seen.retries + verdict, seen.reason, settings.max_retries) IS NOT NULL THEN
        IF cardinality(overdue) < 10000 THEN
          overdue := overdue || ROW(seen.spot, seen.stain, verdict)::sighting;
          may_free_group := may_free_group OR seen.group_hash IS NOT NULL;
        END IF;
        CONTINUE;
      ELSIF verdict > 0 AND settings.retry_delay > '0' THEN
        to_delay := to_delay || ROW(seen.spot, seen.stain, verdict)::sighting;
        CONTINUE;
      END IF;

      -- What another receiver holds is still visible here, and so holds up the rest of its group.
      IF seen.group_hash IS NOT NULL THEN
        CONTINUE WHEN seen.group_hash = blocked_group AND seen.id > first_in_group;
        SELECT id INTO first_in_group FROM deliveries WHERE group_hash = seen.group_hash ORDER BY id LIMIT 1;
        blocked_group := CASE WHEN first_in_group < seen.id THEN seen.group_hash END;
        CONTINUE WHEN blocked_group IS NOT NULL;
      END IF;

      IF verdict = 0 OR is_for_good THEN
        claimed := claim(seen.spot, seen.stain);
      ELSE
        claimed := claim_again(seen.spot, seen.stain, verdict);
      END IF;
      CONTINUE WHEN claimed.own IS NULL;
      IF is_for_good AND taken = 0 THEN
        PERFORM leave_verdict(claimed.own, -1);
      END IF;
      delivery := claimed.delivery;
      delivery.retries := delivery.retries + verdict;
      message := finish(delivery, settings.retention);
      RETURN NEXT presented(message, delivery);
      taken := taken + 1;
    END LOOP;
    CLOSE candidates;

    IF is_last_look OR taken > 0 THEN
      overdue := overdue || to_delay;
    END IF;
    EXIT WHEN cardinality(overdue) = 0;
    EXIT WHEN settle(overdue) = 0;
    EXIT WHEN taken > 0 OR NOT may_free_group;
  END LOOP;
END $$;
