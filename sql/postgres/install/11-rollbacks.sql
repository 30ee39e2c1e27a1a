-- What a rollback leaves behind.
--
-- A rolled-back delete leaves its transaction id in the row's xmax: a stain. On a delivery, a stain means one
-- rolled-back receive. Where it must mean something else, the delete runs in a subtransaction, which also locks rows of
-- `marks`, and so stains them with the same id. The weights of those rows are its verdict on all that it deleted:
--   -1       it was received in mode none, and must not come back
--   0 and up this many rolled-back receives are not yet counted in its row
-- A mark counts only for the id that it bears, so one that is lost can lower a count or bring a message back, but
-- can never lose a message.

CREATE OR REPLACE FUNCTION repcast_private.bucket_of(stain xid) RETURNS integer
LANGUAGE sql STABLE AS $$ SELECT (stain::text::bigint % 1021)::integer $$;

-- 'in progress', 'committed' or 'aborted'.
CREATE OR REPLACE FUNCTION repcast_private.outcome_of(stain xid) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  recent bigint := pg_snapshot_xmax(pg_current_snapshot())::text;
  distance integer := (stain::text::bigint - recent)::bit(32)::integer;
BEGIN
  IF stain = 0 THEN
    RETURN 'committed';
  END IF;
  RETURN coalesce(pg_xact_status((recent + distance)::text::xid8), 'aborted');
EXCEPTION WHEN data_exception THEN
  -- Shared locks that were taken by hand leave an id of another kind.
  RETURN 'committed';
END $$;

-- Null if the delivery is not to be had.
CREATE OR REPLACE FUNCTION repcast_private.verdict_on(stain xid) RETURNS integer
LANGUAGE plpgsql AS $$
BEGIN
  CASE outcome_of(stain)
    WHEN 'in progress' THEN
      RETURN NULL;
    WHEN 'committed' THEN
      -- An older snapshot still shows the row, and locking it would be a serialization failure.
      RETURN CASE WHEN current_setting('transaction_isolation') LIKE 'read%' THEN 0 END;
    ELSE
      RETURN (SELECT greatest(coalesce(sum(weight) - 1, 1), -1) FROM marks WHERE bucket = bucket_of(stain) AND xmax = stain);
  END CASE;
END $$;

-- Called by the subtransaction whose id is `own`. Mode none prefers a mark that no rollback still relies on.
CREATE OR REPLACE FUNCTION repcast_private.leave_verdict(own xid, verdict integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF verdict >= 0 THEN
    PERFORM FROM marks WHERE bucket = bucket_of(own) AND weight > 0 AND weight & least(verdict + 1, 1023) <> 0
    FOR UPDATE SKIP LOCKED;
    RETURN;
  END IF;
  PERFORM FROM marks WHERE bucket = bucket_of(own) AND weight < 0 AND outcome_of(xmax) <> 'in progress'
  ORDER BY outcome_of(xmax) = 'aborted', age(xmax) DESC LIMIT 1 FOR UPDATE SKIP LOCKED;
  IF NOT FOUND THEN
    PERFORM fail('too many receives in mode none are in open transactions', 'Commit more often, or receive in batches.');
  END IF;
END $$;

-- Deletes a delivery if it is still as it was seen, and gives it with the id of the deleting (sub)transaction.
CREATE OR REPLACE FUNCTION repcast_private.claim(spot tid, stain xid, OUT delivery repcast_private.deliveries, OUT own xid)
LANGUAGE plpgsql AS $$
DECLARE
  claimed record;
BEGIN
  DELETE FROM deliveries d
  WHERE d.ctid = (SELECT ctid FROM deliveries WHERE ctid = spot AND xmax = stain FOR UPDATE SKIP LOCKED)
  RETURNING d AS whole, d.xmax AS deleter INTO claimed;
  delivery := claimed.whole;
  own := claimed.deleter;
END $$;
