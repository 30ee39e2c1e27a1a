CREATE OR REPLACE VIEW repcast.endpoints AS
SELECT e.name AS alias, e.kind, e.agent FROM repcast_private.endpoints e
UNION ALL
SELECT 'local', 'local', NULL$$

-- Narrow, because the server copies a union before it reads it.
CREATE OR REPLACE VIEW repcast_private.entries AS
SELECT d.id, COALESCE(s.address, d.line) AS address, s.name AS subscription, d.message,
  CASE
    WHEN d.expires_at <= clock.now THEN 'expired' WHEN d.visible_at > clock.now THEN 'delayed' ELSE 'ready'
  END AS state,
  d.visible_at, d.expires_at, d.reason, d.origin, NULL AS received_at, NULL AS received_by
FROM repcast_private.deliveries d
CROSS JOIN (SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000 AS now) clock
LEFT JOIN repcast_private.subscriptions s ON d.line LIKE '#%' AND s.token = SUBSTRING(d.line, 2)
WHERE d.line NOT LIKE '#%' OR s.name IS NOT NULL
UNION ALL
SELECT h.delivery, h.address, h.subscription, h.message, 'received', NULL, NULL, h.reason, h.origin, h.received_at,
  h.received_by
FROM repcast_private.history h WHERE h.kept_until > TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000$$

CREATE OR REPLACE VIEW repcast.messages AS
SELECT e.id AS position, e.address AS endpoint, e.subscription, e.state,
  repcast_private.text_at(m.envelope, '$.id') AS id,
  repcast_private.text_of(IF(JSON_CONTAINS(m.envelope, 'true', '$.isBinary'), NULL, m.body)) AS body,
  IF(JSON_CONTAINS(m.envelope, 'true', '$.isBinary'), m.body, NULL) AS bytes,
  repcast_private.text_at(m.envelope, '$.contentType') AS content_type,
  JSON_EXTRACT(m.envelope, '$.properties') AS properties,
  repcast_private.text_at(m.envelope, '$.key') AS `key`,
  repcast_private.clamped(JSON_EXTRACT(m.envelope, '$.headers.priority'), -2147483648, 2147483647) AS priority,
  repcast_private.text_at(m.envelope, '$.headers.correlation') AS correlation,
  repcast_private.reply_endpoint(m.envelope, COALESCE(e.origin, e.address)) AS reply_to,
  repcast_private.text_at(m.envelope, '$.headers.type') AS type,
  repcast_private.text_at(m.envelope, '$.headers.group') AS message_group,
  repcast_private.time_of(repcast_private.clamped(JSON_EXTRACT(m.envelope, '$.sentAtMs'), 0, 25e13)) AS sent_at,
  repcast_private.time_of(e.visible_at) AS visible_at,
  repcast_private.time_of(e.expires_at) AS expires_at,
  e.reason, e.origin, repcast_private.time_of(e.received_at) AS received_at, e.received_by
FROM repcast_private.entries e JOIN repcast_private.messages m ON m.id = e.message$$

CREATE OR REPLACE VIEW repcast.queues AS
SELECT known.address AS endpoint, known.ready, known.postponed AS `delayed`, known.expired,
  repcast_private.time_of(known.ready_since) AS ready_since, COALESCE(q.retention_ms, 0) / 1000 AS retention,
  COALESCE(q.exception_queue, 'local?queue=exceptions') AS exception_queue, q.view_name,
  f.is_listening, f.last_error AS error
FROM (
  SELECT e.address, COUNT(IF(e.state = 'ready', 1, NULL)) AS ready, COUNT(IF(e.state = 'delayed', 1, NULL)) AS postponed,
    COUNT(IF(e.state = 'expired', 1, NULL)) AS expired, MIN(IF(e.state = 'ready', e.visible_at, NULL)) AS ready_since
  FROM (
    SELECT address, state, visible_at FROM repcast_private.entries
    UNION ALL SELECT address, NULL, NULL FROM repcast_private.queues
    UNION ALL SELECT address, NULL, NULL FROM repcast_private.subscriptions
    UNION ALL SELECT address, NULL, NULL FROM repcast_private.taps) e
  GROUP BY e.address) known
LEFT JOIN repcast_private.queues q ON q.address = known.address
LEFT JOIN repcast_private.feeds f ON f.line = known.address$$

CREATE OR REPLACE VIEW repcast.subscriptions AS
SELECT s.name, s.address AS endpoint, s.selector, s.is_durable, s.is_subscribed,
  COALESCE(f.is_listening, s.token IS NOT NULL AND s.address LIKE 'local?%') AS is_listening, f.last_error AS error,
  (SELECT COUNT(*) FROM repcast_private.deliveries d WHERE d.line = CONCAT('#', s.token)) AS waiting
FROM repcast_private.subscriptions s LEFT JOIN repcast_private.feeds f ON f.line = CONCAT('#', s.token)$$
