-- msgrecv, msgconsume and msgbrowse.

CREATE OR REPLACE FUNCTION repcast_private.source_of(target text, is_subscription boolean, selector text)
RETURNS repcast_private.source LANGUAGE plpgsql AS $$
DECLARE
  source source;
  subscription subscriptions;
BEGIN
  IF is_subscription THEN
    subscription := subscription_named(target);
    IF NOT subscription.is_subscribed THEN
      PERFORM fail(format('the subscription %s is not subscribed', shown(target)), 'Call repcast.msgsubscribe, and commit.');
    END IF;
    source.queue := subscription.queue;
    source.consumer := subscription.consumer;
  ELSE
    source.queue := receivable_queue(target);
    source.consumer := 0;
    IF style_of(target) = 'topic' THEN
      PERFORM fail(format('%s is a topic, which is read through a subscription', shown(target)),
        'Register one with repcast.msgadmin, start it with repcast.msgsubscribe, and read it with repcast.msgconsume.');
    ELSIF alias_of(target) <> 'local' THEN
      source.lacks_feed := NOT EXISTS (SELECT FROM feeds WHERE queue = source.queue AND consumer = 0 AND NOT is_removed);
    END IF;
  END IF;
  source.filter := filter_of(selector)::jsonpath;
  RETURN source;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.check_count(max_count integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF (max_count BETWEEN 1 AND 10000) IS NOT TRUE THEN
    PERFORM fail(format('max_count is %s', coalesce(max_count::text, 'NULL')), 'Give 1 to 10000.');
  END IF;
END $$;

-- A queue's size swings too fast for its statistics, so the plans are pinned to the indexes.
CREATE OR REPLACE FUNCTION repcast_private.receive(
  target text, is_subscription boolean, selector text, timeout interval, max_count integer
) RETURNS SETOF repcast.message LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  mode text := current_mode();
  source source;
  deadline timestamptz;
  pause interval := '2 ms';
  is_last_look boolean;
  message repcast.message;
  last repcast.message;
  remedy text;
BEGIN
  BEGIN
    PERFORM check_span('timeout', timeout), check_count(max_count), set_config('repcast.last_message', '', false);
    deadline := clock_timestamp() + coalesce(timeout, '0');
    source := source_of(target, is_subscription, selector);
  EXCEPTION WHEN data_exception THEN
    GET STACKED DIAGNOSTICS remedy = PG_EXCEPTION_HINT;
    PERFORM report(SQLSTATE, SQLERRM, remedy), set_config('repcast.last_message', '', false);
    RETURN;
  END;
  IF source.lacks_feed THEN
    -- The agent adds the feed, because this transaction may be about to wait for it, or may roll back.
    PERFORM emit_at_once('"feed":' || json_build_object('endpoint', alias_of(target), 'queue', name_of(target)), '');
  END IF;

  LOOP
    is_last_look := clock_timestamp() >= deadline;
    IF mode = 'none' THEN
      BEGIN
        FOR message IN SELECT * FROM take(source, max_count, true, is_last_look) LOOP
          RETURN NEXT message;
          last := message;
        END LOOP;
      EXCEPTION WHEN invalid_parameter_value THEN
        GET STACKED DIAGNOSTICS remedy = PG_EXCEPTION_HINT;
        PERFORM report(SQLSTATE, SQLERRM, remedy);
        RETURN;
      END;
    ELSE
      FOR message IN SELECT * FROM take(source, max_count, false, is_last_look) LOOP
        RETURN NEXT message;
        last := message;
      END LOOP;
    END IF;
    EXIT WHEN is_last_look OR last.sent_at IS NOT NULL;
    PERFORM pg_sleep(extract(epoch FROM least(pause, deadline - clock_timestamp())));
    pause := least(pause * 2, '100 ms');
  END LOOP;
  IF last.sent_at IS NOT NULL THEN
    PERFORM remember(last);
  END IF;
END $$;

-- msgrecv and msgconsume, each for text, bytes and a batch.
DO $$
DECLARE
  definition text;
BEGIN
  FOR definition IN
    SELECT format($definition$
      CREATE OR REPLACE FUNCTION repcast.%1$s(%2$s text, selector text = NULL, timeout interval = '0'%3$s) RETURNS %4$s
      LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $body$
      BEGIN
        RETURN %5$s FROM receive(%2$s COLLATE "C", %6$L, selector, timeout, %7$s));
      END $body$
    $definition$, name || suffix, target, more_parameters, result_type, result, target = 'subscription', most)
    FROM (VALUES ('msgrecv', 'endpoint'), ('msgconsume', 'subscription')) AS names (name, target), (VALUES
      ('', '', 'text', $result$(SELECT coalesce(body, E'\\x' || encode(bytes, 'hex'))$result$, '1'),
      ('_bytes', '', 'bytea', $result$(SELECT coalesce(bytes, convert_to(body, 'UTF8'))$result$, '1'),
      ('_batch', ', max_count integer = 100', 'SETOF repcast.message', 'QUERY (SELECT *', 'max_count')
    ) AS variants (suffix, more_parameters, result_type, result, most)
  LOOP
    EXECUTE definition;
  END LOOP;
END $$;

-- `endpoint` may also be a subscription's name.
CREATE OR REPLACE FUNCTION repcast.msgbrowse(endpoint text, selector text = NULL, max_count integer = 100)
RETURNS SETOF repcast.message LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
  source source;
  max_retries integer;
  due_at timestamptz := clock_timestamp();
  seen record;
  message repcast.message;
  remedy text;
BEGIN
  PERFORM check_count(max_count);
  source := source_of(endpoint COLLATE "C", strpos(endpoint COLLATE "C", '?') = 0, selector);
  max_retries := (settings_of(source.queue)).max_retries;
  FOR seen IN
    SELECT chosen.m, d.delivery, CASE WHEN d.stain = 0 THEN 0 ELSE verdict_on(d.stain) END AS verdict
    FROM due(source.queue, source.consumer, due_at) d, LATERAL (
      -- The limit keeps the planner from a join that would lose the order.
      SELECT m FROM messages m WHERE m.id = (d.delivery).message AND matches(m, source.filter) LIMIT 1) AS chosen
  LOOP
    message := presented(seen.m, seen.delivery);
    message.retries := message.retries + seen.verdict;
    CONTINUE WHEN (seen.verdict >= 0) IS NOT TRUE
      OR fault_of(message.expires_at, message.retries, message.reason, max_retries) IS NOT NULL;
    RETURN NEXT message;
    max_count := max_count - 1;
    EXIT WHEN max_count = 0;
  END LOOP;
EXCEPTION WHEN data_exception THEN
  GET STACKED DIAGNOSTICS remedy = PG_EXCEPTION_HINT;
  PERFORM report(SQLSTATE, SQLERRM, remedy);
END $$;
