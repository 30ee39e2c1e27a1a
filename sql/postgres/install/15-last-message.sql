-- The properties and headers of the message that this session received last. They are kept in a setting.

CREATE OR REPLACE FUNCTION repcast_private.remember(m repcast.message) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('repcast.last_message', json_build_object('properties', m.properties, 'headers', json_build_object(
    'id', m.id, 'content_type', m.content_type, 'key', m.key, 'priority', m.priority, 'correlation', m.correlation,
    'reply_to', m.reply_to, 'type', m.type, 'message_group', m.message_group, 'sent_at', m.sent_at,
    'expires_at', m.expires_at, 'retries', m.retries, 'redelivered', m.retries > 0, 'reason', m.reason,
    'origin', m.origin))::text, false);
END $$;

CREATE OR REPLACE FUNCTION repcast_private.remembered(part text) RETURNS jsonb
LANGUAGE sql AS $$ SELECT nullif(current_setting('repcast.last_message', true), '')::jsonb -> part $$;

CREATE OR REPLACE FUNCTION repcast.msgproplist() RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$ SELECT remembered('properties') $$;

CREATE OR REPLACE FUNCTION repcast.msgpropcount() RETURNS integer
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT count(*)::integer FROM jsonb_object_keys(remembered('properties'))
$$;

-- Counts from 1, in the order of the names' bytes.
CREATE OR REPLACE FUNCTION repcast.msgpropname(ordinal integer) RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT (array_agg(name ORDER BY name COLLATE "C"))[ordinal] FROM jsonb_object_keys(remembered('properties')) AS name
$$;

CREATE OR REPLACE FUNCTION repcast.msgpropvalue(name text) RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$ SELECT remembered('properties') ->> name $$;

CREATE OR REPLACE FUNCTION repcast.msgproptype(name text) RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT CASE
    WHEN jsonb_typeof(value) IS DISTINCT FROM 'number' THEN jsonb_typeof(value)
    WHEN scale(value::numeric) = 0 AND value::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN 'integer'
    ELSE 'double' END
  FROM (SELECT remembered('properties') -> name) AS property (value)
$$;

CREATE OR REPLACE FUNCTION repcast.msgheader(name text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  headers jsonb := remembered('headers');
  spelt text := lower(name COLLATE "C");
  -- ASE's spellings.
  header text := coalesce('{"messageid": "id", "replyto": "reply_to", "timestamp": "sent_at"}'::jsonb ->> spelt, spelt);
BEGIN
  IF NOT headers ? header THEN
    PERFORM report('22023', format('there is no header %s', shown(name)),
      format('Use one of: %s.', (SELECT string_agg(known, ', ' ORDER BY known) FROM jsonb_object_keys(headers) AS known)));
  END IF;
  RETURN headers ->> header;
END $$;
