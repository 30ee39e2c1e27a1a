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

CREATE OR REPLACE FUNCTION repcast_private.is_read_committed() RETURNS boolean
LANGUAGE sql STABLE AS $$ SELECT current_setting('transaction_isolation') IN ('read committed', 'read uncommitted') $$;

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
      RETURN CASE WHEN is_read_committed() THEN 0 END;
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
    -- The failure rolls the claim back, and that is no retry.
    PERFORM leave_verdict(own, 0);
    PERFORM fail('too many receives in mode none are in open transactions', 'Commit more often, or receive in batches.');
  END IF;
END $$;

-- Deletes a delivery if it is still as it was seen, and gives it with the id of the deleting (sub)transaction.
--
-- Between reading xmax and locking the row, another receiver could take it and roll back, and that stain would be
-- lost. An advisory lock closes the gap. It is the session's, since a batch's would not fit in the lock table, so an
-- error leaves it held: hence its key changes every 10 seconds, and it is not taken where serialization can fail.
CREATE OR REPLACE FUNCTION repcast_private.claim(spot tid, stain xid, OUT delivery repcast_private.deliveries, OUT own xid)
LANGUAGE plpgsql AS $$
DECLARE
  guard bigint := CASE WHEN is_read_committed() THEN hashtidextended(spot, (date_part('epoch', clock_timestamp()) / 10)::bigint) END;
  claimed record;
BEGIN
  IF NOT pg_try_advisory_lock(guard) THEN
    RETURN;
  END IF;
  DELETE FROM deliveries d
  WHERE d.ctid = (SELECT ctid FROM deliveries WHERE ctid = spot AND xmax = stain FOR UPDATE SKIP LOCKED)
  RETURNING d AS whole, d.xmax AS deleter INTO claimed;
  PERFORM pg_advisory_unlock(guard);
  delivery := claimed.whole;
  own := claimed.deleter;
END $$;
