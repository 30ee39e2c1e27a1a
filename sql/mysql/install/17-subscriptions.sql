-- Rows are changed by primary key and only when they exist, so that no gap is locked against other names.

CREATE PROCEDURE IF NOT EXISTS repcast_private.refuse_subscription(name LONGTEXT)
SQL SECURITY INVOKER
CALL refuse(CONCAT('Unknown subscription ', quoted(name), '. Register it with msgadmin.'))$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.require_subscription(name LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE is_known BOOLEAN;
  SELECT COUNT(*) INTO is_known FROM subscriptions s WHERE s.name = name;
  IF NOT is_known THEN CALL refuse_subscription(name); END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.register(
  name LONGTEXT, endpoint LONGTEXT, selector LONGTEXT, is_durable BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  DECLARE address, kind, place TEXT;
  DECLARE program MEDIUMTEXT DEFAULT compile_selector(selector);
  DECLARE is_same BOOLEAN;
  IF NOT is_name(name) THEN
    CALL refuse(CONCAT('Bad subscription name ', quoted(name), '. Take up to 200 of A-Z a-z 0-9 . _ -'));
  END IF;
  CALL resolve_source(endpoint, address, kind, place);
  IF place = 'queue' THEN
    CALL refuse(CONCAT(quoted(endpoint), ' is a queue, which needs no subscription. Use msgrecv, or name a topic.'));
  END IF;

  SELECT MAX(s.address = address AND s.program <=> program AND s.is_durable = is_durable) INTO is_same
  FROM subscriptions s WHERE s.name = name;
  IF is_same IS NULL THEN
    -- Another session may be registering the same name, so this compares again, with a lock.
    INSERT INTO subscriptions (name, address, selector, program, is_durable)
    VALUES (name, address, selector, program, is_durable) ON DUPLICATE KEY UPDATE subscriptions.name = subscriptions.name;
    SELECT s.address = address AND s.program <=> program AND s.is_durable = is_durable INTO is_same
    FROM subscriptions s WHERE s.name = name FOR UPDATE;
  END IF;
  IF NOT is_same THEN
    CALL refuse(CONCAT('The subscription ', quoted(name), ' exists with other settings. Remove it first.'));
  END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.subscribe(name LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE is_subscribed BOOLEAN;
  CALL require_subscription(name);
  -- Without a lock, so that receivers who all begin with this call do not wait for each other.
  SELECT MAX(s.is_subscribed) INTO is_subscribed FROM subscriptions s WHERE s.name = name;
  IF NOT is_subscribed THEN
    UPDATE subscriptions s SET s.is_subscribed = TRUE, s.token = COALESCE(s.token, LOWER(HEX(hash_of(UUID()))))
    WHERE s.name = name;
  END IF;
END$$

-- Once no subscription has a token, the sweep discards that token's messages and the agent ends its feed.
CREATE PROCEDURE IF NOT EXISTS repcast_private.unsubscribe(name LONGTEXT, retain BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  DECLARE is_durable BOOLEAN;
  CALL require_subscription(name);
  SELECT MAX(s.is_durable) INTO is_durable FROM subscriptions s WHERE s.name = name;
  IF retain AND NOT is_durable THEN
    CALL refuse(CONCAT('The subscription ', quoted(name), ' is not durable, so it cannot be retained. Give NULL for retain.'));
  END IF;
  UPDATE subscriptions s SET s.is_subscribed = FALSE, s.token = IF(COALESCE(retain, is_durable), s.token, NULL)
  WHERE s.name = name;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.administer(
  action LONGTEXT, name LONGTEXT, endpoint LONGTEXT, selector LONGTEXT, durable BOOLEAN)
SQL SECURITY INVOKER
CASE LOWER(action)
  WHEN 'register' THEN CALL register(name, endpoint, selector, durable IS TRUE);
  WHEN 'list' THEN SELECT * FROM repcast.subscriptions s WHERE name IS NULL OR s.name = name ORDER BY s.name;
  WHEN 'remove' THEN
    CALL require_subscription(name);
    DELETE FROM subscriptions WHERE subscriptions.name = name;
  ELSE CALL refuse(CONCAT('Unknown action ', quoted(action), '. Give register, list or remove.'));
END CASE$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgadmin(
  action LONGTEXT CHARSET utf8mb4, name LONGTEXT CHARSET utf8mb4, endpoint LONGTEXT CHARSET utf8mb4,
  selector LONGTEXT CHARSET utf8mb4, durable BOOLEAN)
BEGIN
  DECLARE EXIT HANDLER FOR SQLSTATE '45R00'
    IF repcast_private.messaging_mode() = 'full' THEN RESIGNAL; ELSE CALL repcast_private.warn(@repcast_error); END IF;
  CALL repcast_private.begin_call();
  CALL repcast_private.administer(action, name, endpoint, selector, durable);
END$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgsubscribe(name LONGTEXT CHARSET utf8mb4)
BEGIN
  DECLARE EXIT HANDLER FOR SQLSTATE '45R00'
    IF repcast_private.messaging_mode() = 'full' THEN RESIGNAL; ELSE CALL repcast_private.warn(@repcast_error); END IF;
  CALL repcast_private.begin_call();
  CALL repcast_private.subscribe(name);
END$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgunsubscribe(name LONGTEXT CHARSET utf8mb4, retain BOOLEAN)
BEGIN
  DECLARE EXIT HANDLER FOR SQLSTATE '45R00'
    IF repcast_private.messaging_mode() = 'full' THEN RESIGNAL; ELSE CALL repcast_private.warn(@repcast_error); END IF;
  CALL repcast_private.begin_call();
  CALL repcast_private.unsubscribe(name, retain);
END$$
