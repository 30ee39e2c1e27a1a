-- Puts a stored message in a line. Its expiry counts from the end of its delay, and its priority is 4 by default.
CREATE PROCEDURE IF NOT EXISTS repcast_private.add_delivery(
  line TEXT, message BIGINT, envelope LONGTEXT, is_local BOOLEAN, is_shared BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  DECLARE headers LONGTEXT DEFAULT JSON_EXTRACT(envelope, '$.headers');
  DECLARE visible_at BIGINT DEFAULT now_ms();
  DECLARE expires_at BIGINT;
  DECLARE urgency INT;
  DECLARE group_key BINARY(16);
  IF headers <> '{}' THEN
    SET visible_at = visible_at + COALESCE(clamped(JSON_EXTRACT(headers, '$.delayMs'), 0, 3e12), 0);
    SET expires_at = visible_at + NULLIF(clamped(JSON_EXTRACT(headers, '$.timeToLiveMs'), 0, 3e12), 0);
    SET group_key = hash_of(CONCAT(line, ' ', text_at(headers, '$.group')));
    -- A bus has applied its own meaning of priority, so its messages keep their order of arrival.
    IF is_local THEN SET urgency = clamped(JSON_EXTRACT(headers, '$.priority'), -2147483648, 2147483647); END IF;
  END IF;
  INSERT INTO deliveries (line, urgency, visible_at, expires_at, group_key, message, is_shared)
  VALUES (line, COALESCE(urgency, 4), visible_at, expires_at, group_key, message, is_shared);
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.add_exception(
  origin TEXT, message BIGINT, is_shared BOOLEAN, reason LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE line TEXT;
  SELECT COALESCE(MAX(q.exception_queue), 'local?queue=exceptions') INTO line FROM queues q WHERE q.address = origin;
  INSERT INTO deliveries (line, urgency, visible_at, message, is_shared, reason, origin)
  VALUES (line, 4, now_ms(), message, is_shared, reason, origin);
END$$

-- Stores the message once, for all the subscriptions that select it.
CREATE PROCEDURE IF NOT EXISTS repcast_private.store_for_topic(address TEXT, envelope LONGTEXT, body LONGBLOB)
SQL SECURITY INVOKER
BEGIN
  DECLARE message BIGINT;
  DECLARE token TEXT;
  DECLARE program MEDIUMTEXT;
  DECLARE subscribers CURSOR FOR
    SELECT s.token, s.program FROM subscriptions s WHERE s.address = address AND s.token IS NOT NULL;
  DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
  OPEN subscribers;
  LOOP
    FETCH subscribers INTO token, program;
    IF program IS NULL OR matches(program, envelope) THEN
      IF message IS NULL THEN
        INSERT INTO messages (envelope, body) VALUES (envelope, body);
        SET message = LAST_INSERT_ID();
      END IF;
      CALL add_delivery(CONCAT('#', token), message, envelope, TRUE, TRUE);
    END IF;
  END LOOP;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.store_locally(address TEXT, envelope LONGTEXT, body LONGBLOB)
SQL SECURITY INVOKER
IF address LIKE 'local?topic=%' THEN
  CALL store_for_topic(address, envelope, body);
ELSE
  INSERT INTO messages (envelope, body) VALUES (envelope, body);
  CALL add_delivery(address, LAST_INSERT_ID(), envelope, TRUE, FALSE);
END IF$$

-- Locks a delivery, unless it is gone or another session holds it. SKIP LOCKED would not do: under REPEATABLE READ
-- it locks the gap after a row that it skips, which stops senders. NOWAIT locks the row or nothing.
CREATE PROCEDURE IF NOT EXISTS repcast_private.claim(delivery BIGINT, OUT message BIGINT, OUT is_shared BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  -- NOWAIT raises 3572 in MySQL, and 1205 in MariaDB.
  DECLARE EXIT HANDLER FOR NOT FOUND, 3572, 1205 SET message = NULL;
  -- MariaDB's routines spell NOWAIT as a setting. Its snapshot isolation would end the transaction over a row that
  -- another receiver has taken.
  /*M! SET STATEMENT innodb_lock_wait_timeout = 0 */ /*M!101108 , innodb_snapshot_isolation = OFF */ /*M! FOR */
  SELECT d.message, d.is_shared INTO message, is_shared FROM deliveries d WHERE d.id = delivery
  FOR UPDATE /*!80000 NOWAIT */;
END$$

-- Deletes a claimed delivery, and lets go of its message.
CREATE PROCEDURE IF NOT EXISTS repcast_private.discard(delivery BIGINT, message BIGINT, is_shared BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  DELETE FROM deliveries WHERE deliveries.id = delivery;
  IF is_shared THEN
    INSERT INTO releases (delivery, message) VALUES (delivery, message);
  ELSE
    DELETE FROM messages WHERE messages.id = message;
  END IF;
END$$

-- Discards up to `most` of a line's deliveries, except those that a receiver holds.
CREATE PROCEDURE IF NOT EXISTS repcast_private.empty_line(line TEXT, most BIGINT, INOUT handled BIGINT)
SQL SECURITY INVOKER
BEGIN
  DECLARE delivery, message BIGINT;
  DECLARE is_shared BOOLEAN;
  DECLARE waiting CURSOR FOR SELECT d.id FROM deliveries d WHERE d.line = line LIMIT most;
  DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
  OPEN waiting;
  LOOP
    FETCH waiting INTO delivery;
    CALL claim(delivery, message, is_shared);
    IF message IS NOT NULL THEN
      CALL discard(delivery, message, is_shared);
      SET handled = handled + 1;
    END IF;
  END LOOP;
END$$
