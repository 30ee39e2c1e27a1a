-- The views. They call no internal routine, because a view's reader would need the right to execute it.

CREATE OR REPLACE VIEW repcast.endpoints AS
SELECT alias, kind, agent FROM repcast_private.endpoints
UNION ALL
SELECT 'local', 'local', NULL;

-- Leaves out what was received in mode none, whatever became of the receiver's transaction.
CREATE OR REPLACE VIEW repcast_private.waiting AS
SELECT d.*, CASE
    WHEN d.expires_at <= statement_timestamp() THEN 'expired'
    WHEN d.visible_at > clock_timestamp() THEN 'delayed'
    ELSE 'ready' END AS state
FROM deliveries d
WHERE d.xmax = 0 OR NOT EXISTS (
  SELECT FROM marks k WHERE k.bucket = (d.xmax::text::bigint % 1021)::integer AND k.weight < 0 AND k.xmax = d.xmax);

CREATE OR REPLACE VIEW repcast.messages AS
SELECT d.queue AS endpoint, d.subscription, d.state, m.message_id AS id, m.body_text AS body, m.body_bytes AS bytes,
  m.content_type, m.properties, m.key, m.priority, m.correlation, m.reply_to, m.type, m.message_group, m.sent_at,
  d.visible_at, d.expires_at, d.retries, d.reason, d.origin, d.received_at, d.received_by
FROM (
  SELECT w.message, w.queue, s.name AS subscription, w.state, w.visible_at, w.expires_at, w.retries, w.reason, w.origin,
    NULL::timestamptz AS received_at, NULL AS received_by
  FROM waiting w LEFT JOIN subscriptions s ON s.consumer = w.consumer
  WHERE w.consumer = 0 OR s.name IS NOT NULL
  UNION ALL
  SELECT message, queue, subscription, 'received', NULL, NULL, retries, reason, origin, received_at, received_by
  FROM history WHERE kept_until > clock_timestamp()
) AS d
JOIN repcast_private.messages m ON m.id = d.message;

CREATE OR REPLACE VIEW repcast.queues AS
SELECT queue AS endpoint, coalesce(w.ready, 0) AS ready, coalesce(w.delayed, 0) AS delayed, coalesce(w.expired, 0) AS expired,
  w.ready_since, q.max_retries, q.retry_delay, q.retention, q.exception_queue, q.view_name, f.is_listening, f.error
FROM repcast_private.queues q
FULL JOIN (
  SELECT queue, count(*) FILTER (WHERE state = 'ready') AS ready, count(*) FILTER (WHERE state = 'delayed') AS delayed,
    count(*) FILTER (WHERE state = 'expired') AS expired, min(visible_at) FILTER (WHERE state = 'ready') AS ready_since
  FROM waiting GROUP BY queue
) AS w USING (queue)
LEFT JOIN (
  SELECT queue, coalesce(is_listening, false) AS is_listening, error
  FROM feeds LEFT JOIN intakes ON source = 'feed ' || id WHERE consumer = 0 AND NOT is_removed
) AS f USING (queue);

CREATE OR REPLACE VIEW repcast.subscriptions AS
SELECT s.name, s.queue AS endpoint, s.selector, s.is_durable, s.is_subscribed,
  coalesce(i.is_listening, s.consumer IS NOT NULL AND f.id IS NULL) AS is_listening, i.error,
  (SELECT count(*) FROM waiting w WHERE w.queue = s.queue AND w.consumer = s.consumer) AS waiting
FROM repcast_private.subscriptions s
LEFT JOIN feeds f ON f.queue = s.queue AND f.consumer = s.consumer AND NOT f.is_removed
LEFT JOIN intakes i ON i.source = 'feed ' || f.id;
