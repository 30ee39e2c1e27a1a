-- MySQL has no variable that tells, but a savepoint lasts only inside a transaction.
CREATE PROCEDURE IF NOT EXISTS repcast_private.detect_transaction(OUT is_in_transaction BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  DECLARE EXIT HANDLER FOR 1305 SET is_in_transaction = FALSE;
  SAVEPOINT repcast_probe;
  RELEASE SAVEPOINT repcast_probe;
  SET is_in_transaction = TRUE;
END$$

-- Refuses the settings under which a claim would wait, or cost the caller its transaction.
CREATE PROCEDURE IF NOT EXISTS repcast_private.check_locking(is_in_transaction BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  IF is_in_transaction AND /*!80000 @@transaction_isolation */ /*M! @@tx_isolation */ = 'SERIALIZABLE' THEN
    CALL refuse('Under SERIALIZABLE a receiver would block senders. Use READ COMMITTED or REPEATABLE READ.');
  END IF;
  IF FALSE /*M! OR @@innodb_rollback_on_timeout */ THEN
    CALL refuse('MariaDB would roll back a receiver that meets another. Turn innodb_rollback_on_timeout off.');
  END IF;
END$$

-- Asks the agent to feed a bus queue, which it does once this transaction has committed.
CREATE PROCEDURE IF NOT EXISTS repcast_private.tap(address TEXT, OUT is_new BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  SELECT COUNT(*) = 0 INTO is_new FROM taps t WHERE t.address = address;
  IF is_new THEN INSERT INTO taps (id, address) VALUES (UUID(), address); END IF;
END$$

-- `accepts` is endpoint, subscription or either. The last is for browsing, which takes nothing off a bus.
CREATE PROCEDURE IF NOT EXISTS repcast_private.find_line(
  source LONGTEXT, accepts TEXT, OUT line TEXT, OUT address TEXT, OUT is_new_tap BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  DECLARE kind, place TEXT;
  SET is_new_tap = FALSE;
  IF accepts = 'subscription' OR (accepts = 'either' AND is_name(source)) THEN
    SELECT MAX(s.address), CONCAT('#', MAX(IF(s.is_subscribed, s.token, NULL))) INTO address, line
    FROM subscriptions s WHERE s.name = source;
    IF address IS NULL THEN CALL refuse_subscription(source); END IF;
    IF line IS NULL THEN
      CALL refuse(CONCAT('The subscription ', quoted(source), ' is not subscribed. Call msgsubscribe first.'));
    END IF;
  ELSE
    CALL resolve_source(source, address, kind, place);
    IF place = 'topic' THEN
      CALL refuse(CONCAT(quoted(source), ' is a topic. Register a subscription with msgadmin, and use msgconsume.'));
    END IF;
    IF kind = 'bus' AND accepts <> 'either' THEN CALL tap(address, is_new_tap); END IF;
    SET line = address;
  END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.receive(
  source LONGTEXT, accepts TEXT, selector LONGTEXT, timeout DOUBLE, form TEXT, most BIGINT, OUT result LONGBLOB)
SQL SECURITY INVOKER
BEGIN
  DECLARE is_in_transaction, is_new_tap BOOLEAN;
  DECLARE line, address TEXT;
  DECLARE program MEDIUMTEXT;
  DECLARE envelope LONGTEXT;
  DECLARE started_at BIGINT DEFAULT now_ms();
  DECLARE slept, remaining DOUBLE DEFAULT 0;
  DECLARE pause DOUBLE DEFAULT 0.005;
  DECLARE EXIT HANDLER FOR SQLSTATE '45R00' BEGIN
    IF messaging_mode() = 'full' THEN RESIGNAL; END IF;
    SET result = NULL;
    CALL warn(@repcast_error);
  END;
  IF form <> 'browse' THEN SET @repcast_received = NULL; END IF;
  CALL begin_call();
  IF timeout < 0 THEN CALL refuse('The timeout is negative. Give seconds, or 0 not to wait.'); END IF;
  IF (most BETWEEN 1 AND 1000) IS NOT TRUE THEN CALL refuse('Ask for 1 to 1,000 messages at a time.'); END IF;
  IF selector IS NOT NULL THEN SET program = compile_selector(selector); END IF;
  CALL detect_transaction(is_in_transaction);
  CALL check_locking(is_in_transaction);
  IF is_in_transaction AND timeout > 0 THEN SAVEPOINT repcast_receive; END IF;

  polling: LOOP
    CALL find_line(source, accepts, line, address, is_new_tap);
    CALL take(line, address, IF(line = address, NULL, source), program, form, most, is_in_transaction, envelope, result);
    -- Sleeps are counted too, because a session can stop its clock with SET timestamp.
    SET remaining = COALESCE(timeout, 0) - GREATEST(slept, (now_ms() - started_at) / 1000);
    IF envelope IS NOT NULL OR remaining <= 0 OR (is_in_transaction AND is_new_tap) THEN LEAVE polling; END IF;
    -- If the transaction had read nothing before the savepoint, this drops its snapshot and lets new messages in.
    IF is_in_transaction THEN ROLLBACK TO SAVEPOINT repcast_receive; END IF;
    DO SLEEP(LEAST(pause, remaining));
    SET slept = slept + pause, pause = LEAST(pause * 2, 0.1);
  END LOOP;

  IF form <> 'browse' THEN SET @repcast_received = envelope; END IF;
  IF is_in_transaction AND timeout > 0 THEN RELEASE SAVEPOINT repcast_receive; END IF;
  IF envelope IS NULL AND form IN ('text', 'bytes') THEN SET result = NULL; END IF;
  IF envelope IS NULL AND is_in_transaction AND is_new_tap THEN
    CALL warn('This is the first receive from that queue. Commit, and the agent will start to fetch its messages.');
  END IF;
END$$
