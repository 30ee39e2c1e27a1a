-- create_queue, purge_queue and drop_queue. Their errors are raised in every mode.

-- A bare name is that of a local queue.
CREATE OR REPLACE FUNCTION repcast_private.queue_named(name text) RETURNS text
LANGUAGE sql AS $$
  SELECT queue_of(CASE WHEN strpos(name COLLATE "C", '?') = 0 THEN 'local?queue=' || name ELSE name END)
$$;

-- The queues of an endpoint that has been withdrawn can still be cleared away.
CREATE OR REPLACE FUNCTION repcast_private.known_queue(name text) RETURNS text
LANGUAGE sql AS $$
  SELECT coalesce((SELECT queue FROM queues WHERE queue = target COLLATE "C"), receivable_queue(target))
  FROM queue_named(name) AS target
$$;

-- A setting that is left out keeps its value.
CREATE OR REPLACE FUNCTION repcast.create_queue(
  endpoint text, max_retries integer = NULL, retry_delay interval = NULL, retention interval = NULL,
  exception_queue text = NULL, columns json = NULL
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  target text COLLATE "C" := receivable_queue(queue_named(endpoint));
  exceptions text COLLATE "C" := CASE WHEN exception_queue IS NOT NULL THEN queue_named(exception_queue) END;
BEGIN
  PERFORM check_span('retry_delay', retry_delay), check_span('retention', retention);
  IF max_retries NOT BETWEEN 0 AND 1000 THEN
    PERFORM fail(format('max_retries is %s', max_retries), 'Give 0 to 1000.');
  ELSIF exceptions NOT LIKE 'local?queue=%' OR exceptions = target THEN
    PERFORM fail(format('%s cannot be the exception queue', shown(exception_queue)), 'Name another local queue.');
  END IF;
  PERFORM pg_advisory_xact_lock(lock_key_of(target));
  INSERT INTO queues SELECT * FROM settings_of(target) ON CONFLICT DO NOTHING;
  UPDATE queues q SET
    max_retries = coalesce(create_queue.max_retries, q.max_retries),
    retry_delay = coalesce(create_queue.retry_delay, q.retry_delay),
    retention = coalesce(create_queue.retention, q.retention),
    exception_queue = coalesce(exceptions, q.exception_queue)
  WHERE q.queue = target;
  IF columns IS NOT NULL THEN
    PERFORM replace_typed_view(target, columns);
  END IF;
  IF alias_of(target) <> 'local' AND style_of(target) = 'queue' THEN
    PERFORM open_feed(target, 0, name_of(target), true);
  END IF;
END $$;

-- Gives the number of waiting messages deleted.
CREATE OR REPLACE FUNCTION repcast.purge_queue(endpoint text) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$ SELECT discard(known_queue(endpoint), NULL, NULL) $$;

-- Gives whether there was such a queue. The sweep deletes the messages of its history.
CREATE OR REPLACE FUNCTION repcast.drop_queue(endpoint text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  target text COLLATE "C" := known_queue(endpoint);
  subscription subscriptions;
BEGIN
  PERFORM pg_advisory_xact_lock(lock_key_of(target));
  FOR subscription IN DELETE FROM subscriptions WHERE queue = target RETURNING * LOOP
    PERFORM end_subscription(subscription);
  END LOOP;
  PERFORM remove_feed(target, 0), discard(target, NULL, NULL), drop_typed_view(target);
  UPDATE history SET kept_until = '-infinity' WHERE queue = target AND kept_until > clock_timestamp();
  DELETE FROM queues WHERE queue = target;
  RETURN FOUND;
END $$;
