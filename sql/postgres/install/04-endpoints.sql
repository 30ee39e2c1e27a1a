-- Endpoints: ALIAS?queue=NAME, ALIAS?topic=NAME, or a file's bare alias.

CREATE OR REPLACE FUNCTION repcast_private.alias_of(endpoint text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT split_part(endpoint COLLATE "C", '?', 1) $$;

-- 'queue' or 'topic'.
CREATE OR REPLACE FUNCTION repcast_private.style_of(endpoint text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT lower(left(split_part(endpoint COLLATE "C", '?', 2), 5)) $$;

CREATE OR REPLACE FUNCTION repcast_private.name_of(endpoint text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT split_part(endpoint COLLATE "C", '=', -1) $$;

-- The length is checked apart, because a counted repetition makes a regular expression slow.
CREATE OR REPLACE FUNCTION repcast_private.is_name(name text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT name COLLATE "C" ~ '^[A-Za-z0-9][A-Za-z0-9._-]*$' AND octet_length(name) <= 200 $$;

CREATE OR REPLACE FUNCTION repcast_private.has_place(endpoint text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
  SELECT endpoint COLLATE "C" ~* '^[^?]+[?](?:queue|topic)=[a-z0-9][a-z0-9._-]*$' AND octet_length(name_of(endpoint)) <= 200
$$;

-- The endpoint as the tables spell it.
CREATE OR REPLACE FUNCTION repcast_private.queue_of(endpoint text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
  IF has_place(endpoint) IS NOT TRUE THEN
    PERFORM fail(format('the endpoint %s names no queue or topic', shown(endpoint)),
      'Write ALIAS?queue=NAME or ALIAS?topic=NAME. A name has up to 200 letters, digits, dots, hyphens and '
      'underscores, and begins with a letter or a digit.');
  END IF;
  RETURN alias_of(endpoint) || '?' || style_of(endpoint) || '=' || name_of(endpoint);
END $$;

-- 'local', 'bus', 'file' or 'database'.
CREATE OR REPLACE FUNCTION repcast_private.kind_of(endpoint text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  found_kind text;
BEGIN
  IF alias_of(endpoint) = 'local' THEN
    RETURN 'local';
  END IF;
  SELECT kind INTO found_kind FROM endpoints WHERE alias = alias_of(endpoint);
  IF NOT FOUND THEN
    PERFORM fail(format('unknown endpoint %s', shown(alias_of(endpoint))),
      format('Use one of: %s. To add one, list it under messaging in the agent''s configuration, and start the agent.',
        concat_ws(', ', 'local', (SELECT string_agg(alias, ', ' ORDER BY alias) FROM endpoints))));
  END IF;
  RETURN found_kind;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.receivable_queue(endpoint text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  kind text := kind_of(endpoint);
BEGIN
  IF kind NOT IN ('local', 'bus') THEN
    PERFORM fail(format('the endpoint %s is a %s, which SQL can only send to', shown(alias_of(endpoint)), kind),
      'Receive from a bus, or from local.');
  END IF;
  RETURN queue_of(endpoint);
END $$;

CREATE OR REPLACE FUNCTION repcast_private.subscription_named(wanted text) RETURNS repcast_private.subscriptions
LANGUAGE plpgsql AS $$
DECLARE
  subscription subscriptions;
BEGIN
  SELECT * INTO subscription FROM subscriptions WHERE name = wanted COLLATE "C";
  IF NOT FOUND THEN
    PERFORM fail(format('no subscription is registered as %s', shown(wanted)),
      'Register it: repcast.msgadmin(''register'', NAME, ''ALIAS?topic=TOPIC'').');
  END IF;
  RETURN subscription;
END $$;
