-- Messages that the agent brings from a bus or from another database. No content may fail these routines.

-- A message whose text the database's encoding lacks keeps that text as \u escapes, and gets a fault.
CREATE OR REPLACE FUNCTION repcast_private.readable(arrival text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
  escaped jsonb;
BEGIN
  RETURN arrival::jsonb;
EXCEPTION WHEN data_exception OR feature_not_supported THEN
  -- Escaped backslashes are respelt first, so that every \u that remains begins an escape.
  escaped := regexp_replace(replace(arrival, $e$\\$e$, $e$\u005c$e$), $e$\\u(?!00[0-7])|\\u(?=0000)$e$, $e$\\\\u$e$, 'g');
  RETURN escaped || jsonb_build_object('fault', coalesce(escaped ->> 'fault',
    format($e$the encoding %s lacks some of its characters, which are kept as \u escapes$e$, getdatabaseencoding())));
END $$;

CREATE OR REPLACE FUNCTION repcast_private.arrivals_in(batch text) RETURNS SETOF jsonb
LANGUAGE plpgsql AS $$
DECLARE
  parsed jsonb;
BEGIN
  BEGIN
    parsed := batch::jsonb;
  EXCEPTION WHEN data_exception OR feature_not_supported THEN
    RETURN QUERY SELECT readable(arrival::text) FROM json_array_elements(batch::json) AS arrival;
    RETURN;
  END;
  RETURN QUERY SELECT jsonb_array_elements(parsed);
END $$;

-- The arrivals that `from_source` has not brought before. Its row in `intakes` makes two such calls take turns.
CREATE OR REPLACE FUNCTION repcast_private.new_arrivals(from_source text, batch text) RETURNS SETOF jsonb
LANGUAGE plpgsql AS $$
DECLARE
  counted bigint;
  arrival jsonb;
BEGIN
  INSERT INTO intakes (source) VALUES (from_source) ON CONFLICT DO NOTHING;
  SELECT digest_count INTO counted FROM intakes WHERE source = from_source FOR UPDATE;
  FOR arrival IN SELECT * FROM arrivals_in(batch) LOOP
    IF arrival ->> 'digest' IS NOT NULL THEN
      INSERT INTO digests (digest, source, ordinal) VALUES ((arrival ->> 'digest')::uuid, from_source, counted + 1)
      ON CONFLICT DO NOTHING;
      CONTINUE WHEN NOT FOUND;
      counted := counted + 1;
    END IF;
    RETURN NEXT arrival;
  END LOOP;
  UPDATE intakes SET digest_count = counted WHERE source = from_source;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.clamped(value jsonb, low numeric, high numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE WHEN jsonb_typeof(value) = 'number' THEN least(greatest(value::numeric, low), high) END
$$;

-- Null for none, and at most 100 years.
CREATE OR REPLACE FUNCTION repcast_private.span_of(milliseconds jsonb) RETURNS interval
LANGUAGE sql IMMUTABLE AS $$ SELECT make_interval(secs => nullif(clamped(milliseconds, 0, 3155760000000), 0) / 1000) $$;

-- A message without a body gets an empty one, because a receiver takes NULL for a timeout.
CREATE OR REPLACE FUNCTION repcast_private.message_of(arrival jsonb, alias text) RETURNS repcast_private.messages
LANGUAGE plpgsql AS $$
DECLARE
  headers jsonb := arrival -> 'headers';
  reply jsonb := headers -> 'replyTo';
  is_binary boolean := coalesce(arrival -> 'isBinary' = 'true', false);
  body text := coalesce(arrival ->> 'body', '');
BEGIN
  RETURN ROW(NULL,
    coalesce(to_timestamp(clamped(arrival -> 'sentAtMs', 0, 253402300799000) / 1000), clock_timestamp()),
    clamped(headers -> 'priority', -2147483648, 2147483647), arrival ->> 'id', arrival ->> 'key', headers ->> 'correlation',
    coalesce(reply ->> 'connection', alias) || coalesce('?queue=' || (reply ->> 'queue'), '?topic=' || (reply ->> 'topic')),
    headers ->> 'type', headers ->> 'group', arrival ->> 'contentType',
    CASE WHEN jsonb_typeof(arrival -> 'properties') = 'object' THEN jsonb_strip_nulls(arrival -> 'properties') ELSE '{}' END,
    CASE WHEN NOT is_binary THEN body END, CASE WHEN is_binary THEN decode(body, 'base64') END)::messages;
END $$;

-- A feed keeps the order of arrival: the bus has already applied its priorities. Null if the feed has ended.
CREATE OR REPLACE FUNCTION repcast_private.agent_deposit(feed bigint, "position" text, messages text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
DECLARE
  target feeds;
  wanted jsonpath;
  arrival jsonb;
  m repcast_private.messages;
BEGIN
  SELECT * INTO target FROM feeds WHERE id = feed AND NOT is_removed;
  IF NOT FOUND THEN
    RETURN NULL;
  END IF;
  SELECT filter::jsonpath INTO wanted FROM subscriptions WHERE consumer = target.consumer;
  FOR arrival IN SELECT * FROM new_arrivals('feed ' || feed, messages) LOOP
    m := message_of(arrival, alias_of(target.queue));
    CONTINUE WHEN arrival ->> 'fault' IS NULL AND NOT matches(m, wanted);
    PERFORM store(m, target.queue, ARRAY[target.consumer], 0, NULL, span_of(arrival #> '{headers,timeToLiveMs}'), arrival ->> 'fault');
  END LOOP;
  UPDATE intakes SET position = agent_deposit.position WHERE source = 'feed ' || feed;
  RETURN 'stored';
END $$;

CREATE OR REPLACE FUNCTION repcast_private.agent_transfer(sender text, messages text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
DECLARE
  arrival jsonb;
  target text;
BEGIN
  FOR arrival IN SELECT * FROM new_arrivals('sender ' || sender, messages) LOOP
    target := coalesce('local?queue=' || (arrival #>> '{place,queue}'), 'local?topic=' || (arrival #>> '{place,topic}'), 'local');
    IF has_place(target) THEN
      PERFORM store_locally(message_of(arrival, 'local'), target, span_of(arrival #> '{headers,delayMs}'),
        span_of(arrival #> '{headers,timeToLiveMs}'), arrival ->> 'fault');
    ELSE
      PERFORM store(message_of(arrival, 'local'), target, NULL, NULL, NULL, NULL, 'it names no valid queue or topic');
    END IF;
  END LOOP;
END $$;
