-- Feeds: the queues and subscriptions that the agent fills from a bus. Also the endpoints that it announces.

CREATE OR REPLACE FUNCTION repcast_private.open_feed(target text, for_consumer bigint, name text, durable boolean)
RETURNS void LANGUAGE sql AS $$
  INSERT INTO feeds (queue, consumer, label, is_durable)
  SELECT target, for_consumer, left(name, 64) || '.' || left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 16), durable
  WHERE NOT EXISTS (SELECT FROM feeds WHERE queue = target COLLATE "C" AND consumer = for_consumer AND NOT is_removed)
  ON CONFLICT DO NOTHING
$$;

CREATE OR REPLACE FUNCTION repcast_private.remove_feed(target text, for_consumer bigint) RETURNS void
LANGUAGE sql AS $$
  UPDATE feeds SET is_removed = true WHERE queue = target COLLATE "C" AND consumer = for_consumer AND NOT is_removed
$$;

CREATE OR REPLACE FUNCTION repcast_private.agent_version() RETURNS integer
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$ SELECT version FROM installation $$;

CREATE OR REPLACE FUNCTION repcast_private.agent_key() RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$ SELECT encode(signing_key, 'hex') FROM installation $$;

CREATE OR REPLACE FUNCTION repcast_private.agent_announce(agent text, endpoints text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  WITH announced AS (
    SELECT * FROM jsonb_to_recordset(agent_announce.endpoints::jsonb) AS a (name text, kind text)
  ), withdrawn AS (
    DELETE FROM endpoints e WHERE e.agent = agent_announce.agent AND e.alias NOT IN (SELECT name FROM announced)
  )
  INSERT INTO endpoints (alias, kind, agent)
  SELECT name, kind, agent_announce.agent FROM announced
  EXCEPT SELECT e.alias, e.kind, e.agent FROM endpoints e
  ON CONFLICT (alias) DO UPDATE SET kind = excluded.kind, agent = excluded.agent
$$;

-- If a user's transaction is adding the same feed and rolls back, the next receive asks again.
CREATE OR REPLACE FUNCTION repcast_private.agent_open_feed(endpoint text, queue text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  target text := endpoint || '?queue=' || queue;
BEGIN
  IF is_name(queue) AND EXISTS (SELECT FROM endpoints WHERE alias = endpoint AND kind = 'bus')
      AND pg_try_advisory_xact_lock(lock_key_of(target)) THEN
    PERFORM list_queue(target), open_feed(target, 0, queue, true);
  END IF;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.agent_feeds(agent text, prefetch integer) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
  RETURN (
    SELECT coalesce(json_agg(json_build_object(
      'id', f.id, 'endpoint', e.alias, 'place', json_build_object(style_of(f.queue), name_of(f.queue)),
      'subscription', f.label, 'isDurable', f.is_durable, 'position', coalesce(i.position, ''), 'isRemoved', f.is_removed,
      'waiting', (SELECT count(*) FROM (
        SELECT FROM deliveries d WHERE d.queue = f.queue AND d.consumer = f.consumer LIMIT prefetch) AS counted)
    ) ORDER BY f.id), '[]')
    FROM feeds f
    JOIN endpoints e ON e.alias = alias_of(f.queue) AND e.kind = 'bus' AND e.agent = agent_feeds.agent
    LEFT JOIN intakes i ON i.source = 'feed ' || f.id);
END $$;

CREATE OR REPLACE FUNCTION repcast_private.agent_note_feed(feed bigint, is_listening boolean, error text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  INSERT INTO intakes (source, is_listening, error)
  SELECT 'feed ' || id, is_listening, error FROM feeds WHERE id = feed
  ON CONFLICT (source) DO UPDATE SET is_listening = excluded.is_listening, error = excluded.error
$$;

-- The sweep collects whatever a subscription was given after it ended.
CREATE OR REPLACE FUNCTION repcast_private.agent_forget_feed(feed bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM feeds WHERE id = feed AND is_removed;
  IF FOUND THEN
    DELETE FROM intakes WHERE source = 'feed ' || feed;
    DELETE FROM digests WHERE source = 'feed ' || feed;
  END IF;
END $$;
