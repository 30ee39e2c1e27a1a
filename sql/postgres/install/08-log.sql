-- Writing to the log. Anyone may call pg_logical_emit_message, so the agent takes only what bears the signature.
-- The transaction id or the time in each envelope keeps a copy of a signed message from being sent again.

CREATE OR REPLACE FUNCTION repcast_private.payload_of(envelope text, body bytea) RETURNS bytea
LANGUAGE sql STABLE AS $$ SELECT convert_to(envelope, 'UTF8') || E'\\x00'::bytea || body $$;

-- `members` are those of the envelope, as JSON without the braces.
CREATE OR REPLACE FUNCTION repcast_private.emit_at_once(members text, body bytea) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  payload bytea := payload_of(format('{%s,"atMs":%s}', members, floor(extract(epoch FROM clock_timestamp()) * 1000)), body);
  content bytea := (SELECT sha256(signing_key || sha256(payload)) FROM installation) || payload;
BEGIN
  IF current_setting('server_version_num')::integer >= 170000 THEN
    PERFORM pg_logical_emit_message(false, 'repcast.message', content, true);
  ELSE
    -- The end of a transaction that has an id flushes the log. Until then, the agent's sweep does.
    PERFORM pg_logical_emit_message(false, 'repcast.message', content), pg_current_xact_id();
  END IF;
END $$;

-- Gives the message's id.
CREATE OR REPLACE FUNCTION repcast_private.emit(members text, body bytea, mode text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  id text := gen_random_uuid();
  payload bytea;
BEGIN
  IF mode = 'none' THEN
    PERFORM emit_at_once(format('"id":"%s",%s', id, members), body);
  ELSE
    payload := payload_of(format('{"id":"%s",%s,"xid":"%s"}', id, members, pg_current_xact_id()), body);
    PERFORM pg_logical_emit_message(true, 'repcast.message', sha256(signing_key || sha256(payload)) || payload)
    FROM installation;
  END IF;
  RETURN id;
END $$;

-- Before version 17, a message outside any transaction reaches the agent only when something else flushes the log.
CREATE OR REPLACE FUNCTION repcast_private.flush_log_at_commit() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF current_setting('server_version_num')::integer < 170000 AND pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn() THEN
    PERFORM set_config('synchronous_commit', 'local', true), pg_logical_emit_message(true, 'repcast.flush', '');
  END IF;
END $$;
