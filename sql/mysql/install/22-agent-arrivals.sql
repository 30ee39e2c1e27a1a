-- Records a digest, unless it is among the source's last 100,000.
CREATE PROCEDURE IF NOT EXISTS repcast_private.note_digest(
  source BIGINT, digest BINARY(16), INOUT digest_count BIGINT, OUT is_repeat BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  SELECT COUNT(*) > 0 INTO is_repeat FROM digests d FORCE INDEX (by_digest) WHERE d.source = source AND d.digest = digest;
  IF NOT is_repeat THEN
    INSERT INTO digests (source, slot, digest) VALUES (source, digest_count % 100000, digest)
    ON DUPLICATE KEY UPDATE digests.digest = digest;
    SET digest_count = digest_count + 1;
  END IF;
END$$

-- `line` is a feed's, or NULL for a transfer, whose messages name their own places.
CREATE PROCEDURE IF NOT EXISTS repcast_private.store_arrival(
  line TEXT, address TEXT, program MEDIUMTEXT, envelope LONGTEXT, encoded LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE fault LONGTEXT DEFAULT text_at(envelope, '$.fault');
  DECLARE body LONGBLOB DEFAULT encoded;
  DECLARE name LONGTEXT;
  IF text_at(envelope, '$.isBinary') = 'true' THEN SET body = FROM_BASE64(encoded); END IF;
  SET envelope = JSON_MERGE_PATCH('{"properties":{},"headers":{}}', JSON_REMOVE(envelope, '$.digest', '$.fault'));
  SET envelope = JSON_INSERT(envelope, '$.sentAtMs', now_ms());
  IF line IS NULL THEN
    SET name = COALESCE(text_at(envelope, '$.place.queue'), text_at(envelope, '$.place.topic'));
    IF is_name(name) THEN
      SET address = CONCAT(IF(text_at(envelope, '$.place.queue') IS NULL, 'local?topic=', 'local?queue='), name);
    ELSE
      SET fault = COALESCE(fault, CONCAT('no queue or topic can be named ', quoted(name)));
    END IF;
  END IF;

  IF fault IS NOT NULL THEN
    INSERT INTO messages (envelope, body) VALUES (envelope, body);
    CALL add_exception(address, LAST_INSERT_ID(), FALSE, fault);
  ELSEIF line IS NULL THEN
    CALL store_locally(address, envelope, body);
  ELSEIF program IS NULL OR matches(program, envelope) THEN
    INSERT INTO messages (envelope, body) VALUES (envelope, body);
    CALL add_delivery(line, LAST_INSERT_ID(), envelope, FALSE, FALSE);
  END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.store_arrivals(
  source_name LONGTEXT, line TEXT, address TEXT, program MEDIUMTEXT, arrivals LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE name_hash BINARY(16) DEFAULT hash_of(source_name);
  DECLARE source, digest_count BIGINT;
  DECLARE arrival, envelope LONGTEXT;
  DECLARE digest BINARY(16);
  DECLARE is_repeat, is_indexed BOOLEAN DEFAULT FALSE;
  DECLARE place INT DEFAULT 0;
  DECLARE total INT DEFAULT JSON_LENGTH(arrivals);
  DECLARE unread CURSOR FOR
    SELECT a.whole FROM JSON_TABLE(arrivals, '$[*]' COLUMNS (ordinal FOR ORDINALITY, whole JSON PATH '$')) a
    ORDER BY a.ordinal;
  -- Locks the source, so that two calls cannot both take a message for new.
  INSERT INTO sources (name_hash) VALUES (name_hash) ON DUPLICATE KEY UPDATE sources.id = sources.id;
  SELECT s.id, s.digest_count INTO source, digest_count FROM sources s WHERE s.name_hash = name_hash FOR UPDATE;
  BEGIN
    -- MySQL's JSON columns hold no key of 64KB. Reading by index does, but parses the array for each message.
    DECLARE EXIT HANDLER FOR 3151 SET is_indexed = TRUE;
    OPEN unread;
  END;

  WHILE place < total DO
    IF is_indexed THEN
      SET arrival = JSON_EXTRACT(arrivals, CONCAT('$[', place, ']'));
    ELSE
      FETCH unread INTO arrival;
    END IF;
    SET envelope = JSON_REMOVE(arrival, '$.body'), digest = UNHEX(text_at(envelope, '$.digest'));
    SET is_repeat = FALSE, place = place + 1;
    IF digest IS NOT NULL THEN CALL note_digest(source, digest, digest_count, is_repeat); END IF;
    IF NOT is_repeat THEN
      -- A message without a body gets an empty one, because a receiver takes NULL for a timeout.
      CALL store_arrival(line, address, program, envelope, COALESCE(text_at(arrival, '$.body'), ''));
    END IF;
  END WHILE;
  UPDATE sources s SET s.digest_count = digest_count WHERE s.id = source;
END$$

-- Gives no result if the feed has ended.
CREATE PROCEDURE IF NOT EXISTS repcast_private.agent_deposit(feed BIGINT, bus_position LONGTEXT, arrivals LONGTEXT)
BEGIN
  DECLARE line, address, token TEXT;
  DECLARE program MEDIUMTEXT;
  DECLARE is_wanted BOOLEAN;
  DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
  SELECT f.line, f.address, f.token, f.program INTO line, address, token, program FROM feeds f WHERE f.id = feed FOR UPDATE;
  SELECT COUNT(*) > 0 INTO is_wanted FROM wanted_feeds w WHERE w.line = line;
  IF is_wanted THEN
    CALL store_arrivals(CONCAT('feed ', token), line, address, program, arrivals);
    UPDATE feeds f SET f.bus_position = bus_position WHERE f.id = feed;
    SELECT 'stored' AS result;
  END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.agent_transfer(sender LONGTEXT, arrivals LONGTEXT)
CALL store_arrivals(CONCAT('sender ', sender), NULL, NULL, NULL, arrivals)$$
