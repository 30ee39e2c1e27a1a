-- These describe the message that the session last received, whose envelope is in @repcast_received.

CREATE FUNCTION IF NOT EXISTS repcast.msgproplist() RETURNS LONGTEXT CHARSET utf8mb4
NO SQL
RETURN JSON_EXTRACT(@repcast_received, '$.properties')$$

CREATE FUNCTION IF NOT EXISTS repcast.msgpropcount() RETURNS INT
NO SQL
RETURN COALESCE(JSON_LENGTH(@repcast_received, '$.properties'), 0)$$

-- Counts from 1, in the order of the names' bytes.
CREATE FUNCTION IF NOT EXISTS repcast.msgpropname(ordinal INT) RETURNS LONGTEXT CHARSET utf8mb4
READS SQL DATA
BEGIN
  DECLARE all_names, name LONGTEXT CHARSET utf8mb4;
  DECLARE skipped INT;
  IF (ordinal BETWEEN 1 AND repcast.msgpropcount()) IS NOT TRUE THEN RETURN NULL; END IF;
  SET all_names = JSON_KEYS(@repcast_received, '$.properties'), skipped = ordinal - 1;
  SELECT p.name INTO name FROM JSON_TABLE(all_names, '$[*]' COLUMNS (name LONGTEXT CHARSET utf8mb4 PATH '$')) p
  ORDER BY CAST(LEFT(p.name, 255) AS BINARY) LIMIT skipped, 1;
  RETURN name;
END$$

CREATE FUNCTION IF NOT EXISTS repcast.msgpropvalue(name LONGTEXT CHARSET utf8mb4) RETURNS LONGTEXT CHARSET utf8mb4
NO SQL
RETURN repcast_private.text_at(repcast_private.property_of(@repcast_received, name), '$')$$

CREATE FUNCTION IF NOT EXISTS repcast.msgproptype(name LONGTEXT CHARSET utf8mb4) RETURNS VARCHAR(7) CHARSET ascii
NO SQL
BEGIN
  DECLARE item LONGTEXT CHARSET utf8mb4 DEFAULT repcast_private.property_of(@repcast_received, name);
  RETURN CASE
    WHEN item IS NULL THEN NULL
    WHEN LEFT(item, 1) = '"' THEN 'string'
    WHEN item IN ('true', 'false') THEN 'boolean'
    WHEN repcast_private.is_integer(item) THEN 'integer'
    ELSE 'double'
  END;
END$$

-- The reply-to header as an endpoint that msgsend takes.
CREATE FUNCTION IF NOT EXISTS repcast_private.reply_endpoint(envelope LONGTEXT, address TEXT) RETURNS LONGTEXT
DETERMINISTIC SQL SECURITY INVOKER
RETURN CONCAT(
  COALESCE(text_at(envelope, '$.headers.replyTo.connection'), SUBSTRING_INDEX(address, '?', 1)),
  COALESCE(
    CONCAT('?queue=', text_at(envelope, '$.headers.replyTo.queue')),
    CONCAT('?topic=', text_at(envelope, '$.headers.replyTo.topic'))))$$

CREATE FUNCTION IF NOT EXISTS repcast_private.header_of(envelope LONGTEXT, name LONGTEXT) RETURNS LONGTEXT
DETERMINISTIC SQL SECURITY INVOKER
-- The first two are ASE's spellings.
CASE CASE LOWER(name) WHEN 'messageid' THEN 'id' WHEN 'timestamp' THEN 'sentat' ELSE REPLACE(LOWER(name), '_', '') END
  WHEN 'id' THEN RETURN text_at(envelope, '$.id');
  WHEN 'sentat' THEN RETURN time_of(clamped(JSON_EXTRACT(envelope, '$.sentAtMs'), 0, 25e13));
  WHEN 'priority' THEN RETURN text_at(envelope, '$.headers.priority');
  WHEN 'expiresat' THEN RETURN time_of(text_at(envelope, '$.expiresAtMs'));
  WHEN 'ttl' THEN RETURN CAST(text_at(envelope, '$.headers.timeToLiveMs') AS DOUBLE) / 1000;
  WHEN 'correlation' THEN RETURN text_at(envelope, '$.headers.correlation');
  WHEN 'replyto' THEN
    RETURN reply_endpoint(envelope, COALESCE(text_at(envelope, '$.origin'), text_at(envelope, '$.endpoint')));
  WHEN 'type' THEN RETURN text_at(envelope, '$.headers.type');
  WHEN 'key' THEN RETURN text_at(envelope, '$.key');
  WHEN 'messagegroup' THEN RETURN text_at(envelope, '$.headers.group');
  WHEN 'contenttype' THEN RETURN text_at(envelope, '$.contentType');
  WHEN 'reason' THEN RETURN text_at(envelope, '$.reason');
  WHEN 'origin' THEN RETURN text_at(envelope, '$.origin');
  WHEN 'retries' THEN CALL refuse('This server cannot count a rollback, so it has no header retries.');
  WHEN 'redelivered' THEN CALL refuse('This server cannot count a rollback, so it has no header redelivered.');
  ELSE CALL refuse(CONCAT('Unknown header ', quoted(name), '. Give id, sent_at, expires_at, priority, ttl, correlation, ',
    'reply_to, type, key, message_group, content_type, reason or origin.'));
END CASE$$

CREATE FUNCTION IF NOT EXISTS repcast.msgheader(name LONGTEXT CHARSET utf8mb4) RETURNS LONGTEXT CHARSET utf8mb4
NO SQL
BEGIN
  DECLARE EXIT HANDLER FOR SQLSTATE '45R00'
    IF repcast_private.messaging_mode() = 'simple' THEN RETURN NULL; ELSE RESIGNAL; END IF;
  RETURN repcast_private.header_of(@repcast_received, name);
END$$
