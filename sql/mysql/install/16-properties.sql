-- These describe the message that the session last received, whose envelope is in @repcast_received.

CREATE FUNCTION IF NOT EXISTS repcast.msgproplist() RETURNS LONGTEXT CHARSET utf8mb4
NO SQL
RETURN JSON_EXTRACT(@repcast_received, '$.properties')$$

CREATE FUNCTION IF NOT EXISTS repcast.msgpropcount() RETURNS INT
NO SQL
RETURN COALESCE(JSON_LENGTH(@repcast_received, '$.properties'), 0)$$

CREATE FUNCTION IF NOT EXISTS repcast.msgpropname(ordinal INT) RETURNS LONGTEXT CHARSET utf8mb4
NO SQL
RETURN IF(ordinal >= 1,
  repcast_private.text_at(JSON_KEYS(@repcast_received, '$.properties'), CONCAT('$[', ordinal - 1, ']')), NULL)$$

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
CASE REPLACE(LOWER(name), '_', '')
  WHEN 'messageid' THEN RETURN text_at(envelope, '$.id');
  WHEN 'timestamp' THEN
    RETURN TIMESTAMP '1970-01-01 00:00:00'
      + INTERVAL clamped(JSON_EXTRACT(envelope, '$.sentAtMs'), 0, 25e13) * 1000 MICROSECOND;
  WHEN 'priority' THEN RETURN text_at(envelope, '$.headers.priority');
  WHEN 'ttl' THEN RETURN CAST(text_at(envelope, '$.headers.timeToLiveMs') AS DOUBLE) / 1000;
  WHEN 'correlation' THEN RETURN text_at(envelope, '$.headers.correlation');
  WHEN 'replyto' THEN
    RETURN reply_endpoint(envelope, COALESCE(text_at(envelope, '$.origin'), text_at(envelope, '$.address')));
  WHEN 'type' THEN RETURN text_at(envelope, '$.headers.type');
  WHEN 'key' THEN RETURN text_at(envelope, '$.key');
  WHEN 'messagegroup' THEN RETURN text_at(envelope, '$.headers.group');
  WHEN 'contenttype' THEN RETURN text_at(envelope, '$.contentType');
  WHEN 'reason' THEN RETURN text_at(envelope, '$.reason');
  WHEN 'origin' THEN RETURN text_at(envelope, '$.origin');
  WHEN 'redelivered' THEN CALL refuse('This server cannot count a rollback, so it has no header redelivered.');
  ELSE CALL refuse(CONCAT('Unknown header ', quoted(name), '. Give messageid, timestamp, priority, ttl, correlation, ',
    'reply_to, type, key, message_group, content_type, reason or origin.'));
END CASE$$

CREATE FUNCTION IF NOT EXISTS repcast.msgheader(name LONGTEXT CHARSET utf8mb4) RETURNS LONGTEXT CHARSET utf8mb4
NO SQL
BEGIN
  DECLARE EXIT HANDLER FOR SQLSTATE '45R00'
    IF repcast_private.messaging_mode() = 'simple' THEN RETURN NULL; ELSE RESIGNAL; END IF;
  RETURN repcast_private.header_of(@repcast_received, name);
END$$
