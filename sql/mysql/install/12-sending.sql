-- With binary logging on, a function must declare that it is deterministic or only reads. The server does not check
-- the claim, which matters only to statement logging.

-- The id has its column's type. Given a TEXT, MariaDB may scan the outbox, and so lock out every other sender.
CREATE PROCEDURE IF NOT EXISTS repcast_private.emit(id CHAR(36) CHARSET ascii, envelope LONGTEXT, body LONGBLOB)
SQL SECURITY INVOKER
BEGIN
  IF NOT @@global.log_bin OR NOT @@session.sql_log_bin OR @@session.binlog_format <> 'ROW' THEN
    CALL refuse('The agent would not see this message. Turn on log_bin and sql_log_bin, and set binlog_format to ROW.');
  END IF;
  INSERT INTO outbox (id, envelope, body) VALUES (id, envelope, body);
  DELETE FROM outbox WHERE outbox.id = id;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.check_body(body_bytes BIGINT)
SQL SECURITY INVOKER
IF body_bytes IS NULL THEN
  CALL refuse('The message is NULL. Send an empty text for a message without a body.');
ELSEIF body_bytes > 16777216 THEN
  CALL refuse('The message is larger than 16MB. Split it, or send a reference to it.');
END IF$$

-- Every check comes before the first write, so a forgiven error leaves nothing behind.
CREATE FUNCTION IF NOT EXISTS repcast_private.send(
  body LONGBLOB, is_binary BOOLEAN, endpoint LONGTEXT, options LONGTEXT, is_publication BOOLEAN) RETURNS CHAR(36)
READS SQL DATA SQL SECURITY INVOKER
BEGIN
  DECLARE id TEXT DEFAULT UUID();
  DECLARE address, kind, place TEXT;
  DECLARE envelope LONGTEXT;
  DECLARE EXIT HANDLER FOR SQLSTATE '45R00' IF messaging_mode() = 'full' THEN RESIGNAL; ELSE RETURN NULL; END IF;
  CALL begin_call();
  CALL check_body(LENGTH(body));
  IF is_publication AND is_name(endpoint) THEN
    SELECT MAX(s.address) INTO address FROM subscriptions s WHERE s.name = endpoint;
    IF address IS NULL THEN CALL refuse_subscription(endpoint); END IF;
    SET endpoint = address;
  END IF;
  CALL resolve_endpoint(endpoint, address, kind, place);
  IF is_publication AND NOT place <=> 'topic' THEN
    CALL refuse(CONCAT(quoted(endpoint), ' is not a topic. Use msgsend.'));
  END IF;

  SET envelope = envelope_of(id, address, kind, is_binary, options);
  IF kind = 'local' THEN
    CALL store_locally(address, JSON_SET(envelope, '$.sentAtMs', now_ms()), body);
  ELSE
    CALL emit(id, envelope, body);
  END IF;
  RETURN id;
END$$

CREATE FUNCTION IF NOT EXISTS repcast.msgsend(
  message LONGTEXT CHARSET utf8mb4, endpoint LONGTEXT CHARSET utf8mb4, options LONGTEXT CHARSET utf8mb4)
RETURNS CHAR(36) CHARSET ascii READS SQL DATA
RETURN repcast_private.send(message, FALSE, endpoint, options, FALSE)$$

CREATE FUNCTION IF NOT EXISTS repcast.msgsend_bytes(
  message LONGBLOB, endpoint LONGTEXT CHARSET utf8mb4, options LONGTEXT CHARSET utf8mb4)
RETURNS CHAR(36) CHARSET ascii READS SQL DATA
RETURN repcast_private.send(message, TRUE, endpoint, options, FALSE)$$

CREATE FUNCTION IF NOT EXISTS repcast.msgpublish(
  message LONGTEXT CHARSET utf8mb4, topic LONGTEXT CHARSET utf8mb4, options LONGTEXT CHARSET utf8mb4)
RETURNS CHAR(36) CHARSET ascii READS SQL DATA
RETURN repcast_private.send(message, FALSE, topic, options, TRUE)$$

CREATE FUNCTION IF NOT EXISTS repcast.msgpublish_bytes(
  message LONGBLOB, topic LONGTEXT CHARSET utf8mb4, options LONGTEXT CHARSET utf8mb4)
RETURNS CHAR(36) CHARSET ascii READS SQL DATA
RETURN repcast_private.send(message, TRUE, topic, options, TRUE)$$

CREATE FUNCTION IF NOT EXISTS repcast_private.announce_call(name LONGTEXT, arguments LONGTEXT) RETURNS CHAR(36)
READS SQL DATA SQL SECURITY INVOKER
BEGIN
  DECLARE id TEXT DEFAULT UUID();
  DECLARE misnamed INT;
  DECLARE EXIT HANDLER FOR SQLSTATE '45R00' IF messaging_mode() = 'full' THEN RESIGNAL; ELSE RETURN NULL; END IF;
  CALL begin_call();
  IF (CHAR_LENGTH(name) <= 256 AND name REGEXP '^[^.\\x00]+(\\.[^.\\x00]+)?\\z') IS NOT TRUE THEN
    CALL refuse(CONCAT('Bad procedure name ', quoted(name), '. Give NAME or SCHEMA.NAME, in at most 256 characters.'));
  END IF;
  CALL check_body(LENGTH(arguments));
  IF NOT is_json_object(arguments) THEN
    CALL refuse('The arguments are not a JSON object, or are nested too deeply. Build them with JSON_OBJECT, or give NULL.');
  END IF;
  IF JSON_LENGTH(arguments) > 4096 THEN CALL refuse('There are more than 4,096 arguments. Pass some as one object.'); END IF;
  SELECT COUNT(*) INTO misnamed
  FROM JSON_TABLE(JSON_KEYS(arguments), '$[*]' COLUMNS (argument LONGTEXT CHARSET utf8mb4 PATH '$')) a
  WHERE CHAR_LENGTH(a.argument) NOT BETWEEN 1 AND 256;
  IF misnamed > 0 THEN CALL refuse('An argument''s name must have 1 to 256 characters.'); END IF;
  CALL emit(id, CONCAT('{"id":"', id, '","procedure":', JSON_QUOTE(name), '}'), arguments);
  RETURN id;
END$$

CREATE FUNCTION IF NOT EXISTS repcast.procevent(name LONGTEXT CHARSET utf8mb4, arguments LONGTEXT CHARSET utf8mb4)
RETURNS CHAR(36) CHARSET ascii READS SQL DATA
RETURN repcast_private.announce_call(name, COALESCE(arguments, '{}'))$$
