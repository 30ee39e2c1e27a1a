-- Each step handles up to 1,000 rows, adds them to `handled`, and passes over what a receiver holds.

CREATE PROCEDURE IF NOT EXISTS repcast_private.sweep_expired(due_at BIGINT, INOUT handled BIGINT)
SQL SECURITY INVOKER
BEGIN
  DECLARE delivery, message BIGINT;
  DECLARE origin TEXT;
  DECLARE is_shared BOOLEAN;
  DECLARE expired CURSOR FOR
    SELECT d.id, IF(d.line LIKE '#%', (SELECT MAX(s.address) FROM subscriptions s WHERE s.token = SUBSTRING(d.line, 2)), d.line)
    FROM deliveries d FORCE INDEX (by_expiry) WHERE d.expires_at <= due_at ORDER BY d.expires_at LIMIT 1000;
  DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
  OPEN expired;
  LOOP
    FETCH expired INTO delivery, origin;
    CALL claim(delivery, message, is_shared);
    IF message IS NOT NULL AND origin IS NULL THEN
      CALL discard(delivery, message, is_shared);
    ELSEIF message IS NOT NULL THEN
      DELETE FROM deliveries WHERE deliveries.id = delivery;
      CALL add_exception(origin, message, is_shared, 'expired');
    END IF;
    SET handled = handled + (message IS NOT NULL);
  END LOOP;
END$$

-- Visits each subscription's line once, through the index, and empties those whose subscription has ended.
CREATE PROCEDURE IF NOT EXISTS repcast_private.sweep_ended(INOUT handled BIGINT)
SQL SECURITY INVOKER
BEGIN
  DECLARE line VARCHAR(340) DEFAULT '#';
  DECLARE next_line VARCHAR(340);
  DECLARE is_active BOOLEAN;
  DECLARE enough BIGINT DEFAULT handled + 1000;
  visits: WHILE handled < enough DO
    SELECT MIN(d.line) INTO next_line FROM deliveries d WHERE d.line > line;
    IF (next_line LIKE '#%') IS NOT TRUE THEN LEAVE visits; END IF;
    SET line = next_line;
    SELECT COUNT(*) INTO is_active FROM subscriptions s WHERE s.token = SUBSTRING(line, 2);
    IF NOT is_active THEN CALL empty_line(line, enough - handled, handled); END IF;
  END WHILE;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.sweep_history(due_at BIGINT, INOUT handled BIGINT)
SQL SECURITY INVOKER
BEGIN
  DECLARE delivery, message BIGINT;
  DECLARE outdated CURSOR FOR
    SELECT h.delivery, h.message FROM history h WHERE h.kept_until <= due_at ORDER BY h.kept_until LIMIT 1000;
  DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
  OPEN outdated;
  LOOP
    FETCH outdated INTO delivery, message;
    DELETE FROM history WHERE history.delivery = delivery;
    IF ROW_COUNT() > 0 THEN INSERT INTO releases (delivery, message) VALUES (delivery, message); END IF;
    SET handled = handled + 1;
  END LOOP;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.sweep_released(INOUT handled BIGINT)
SQL SECURITY INVOKER
BEGIN
  DECLARE delivery, message BIGINT;
  DECLARE is_needed BOOLEAN;
  DECLARE released CURSOR FOR
    SELECT r.delivery, r.message,
      EXISTS (SELECT 1 FROM deliveries d WHERE d.message = r.message)
        OR EXISTS (SELECT 1 FROM history h WHERE h.message = r.message)
    FROM releases r ORDER BY r.delivery LIMIT 1000;
  DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
  OPEN released;
  LOOP
    FETCH released INTO delivery, message, is_needed;
    DELETE FROM releases WHERE releases.delivery = delivery;
    IF NOT is_needed THEN DELETE FROM messages WHERE messages.id = message; END IF;
    SET handled = handled + 1;
  END LOOP;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.sweep_digests(INOUT handled BIGINT)
SQL SECURITY INVOKER
BEGIN
  DECLARE source, deleted BIGINT;
  SELECT MIN(s.id) INTO source FROM sources s WHERE s.is_forgotten;
  IF source IS NOT NULL THEN
    DELETE FROM digests WHERE digests.source = source ORDER BY digests.slot LIMIT 1000;
    SET deleted = ROW_COUNT(), handled = handled + deleted;
    IF deleted < 1000 THEN DELETE FROM sources WHERE sources.id = source; END IF;
  END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.sweep(OUT handled BIGINT)
SQL SECURITY INVOKER
BEGIN
  SET handled = 0;
  CALL sweep_expired(now_ms(), handled);
  CALL sweep_ended(handled);
  CALL sweep_history(now_ms(), handled);
  CALL sweep_released(handled);
  CALL sweep_digests(handled);
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.agent_sweep()
BEGIN
  DECLARE handled BIGINT;
  CALL sweep(handled);
  SELECT handled AS result;
END$$

-- For a server without an agent, where an event can call it.
CREATE PROCEDURE IF NOT EXISTS repcast.sweep()
BEGIN
  DECLARE handled BIGINT;
  CALL repcast_private.refuse_in_transaction();
  CALL repcast_private.check_locking(FALSE);
  REPEAT
    BEGIN
      DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
        ROLLBACK AND NO CHAIN NO RELEASE;
        RESIGNAL;
      END;
      SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
      START TRANSACTION;
      CALL repcast_private.sweep(handled);
      COMMIT AND NO CHAIN NO RELEASE;
    END;
  UNTIL handled < 1000 END REPEAT;
END$$
