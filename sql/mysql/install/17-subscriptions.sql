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

CREATE PROCEDURE IF NOT EXISTS repcast_private.register(name LONGTEXT, endpoint LONGTEXT, options LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE address, kind, place, selector, durable TEXT;
  DECLARE program MEDIUMTEXT;
  DECLARE is_same BOOLEAN;
  IF NOT is_name(name) THEN
    CALL refuse(CONCAT('Bad subscription name ', quoted(name), '. Take up to 200 of A-Z a-z 0-9 . _ -'));
  END IF;
  CALL resolve_source(endpoint, address, kind, place);
  IF place = 'queue' THEN
    CALL refuse(CONCAT(quoted(endpoint), ' is a queue, which needs no subscription. Use msgrecv, or name a topic.'));
  END IF;
  SET options = checked_options(options, 'selector,durable');
  SET selector = text_option(options, 'selector', 16384), program = compile_selector(selector);
  SET durable = COALESCE(text_option(options, 'durable', 255), 'false');
  IF durable NOT IN ('true', 'false', '1', '0') THEN CALL refuse('The option durable must be true or false.'); END IF;

  SELECT MAX(s.address = address AND s.program <=> program AND s.is_durable = (durable IN ('true', '1'))) INTO is_same
  FROM subscriptions s WHERE s.name = name;
  IF is_same IS NULL THEN
    INSERT INTO subscriptions (name, address, selector, program, is_durable)
    VALUES (name, address, selector, program, durable IN ('true', '1'));
  ELSEIF NOT is_same THEN
    CALL refuse(CONCAT('The subscription ', quoted(name), ' exists with other settings. Remove it first.'));
  END IF;
END$$

-- Once no subscription has a token, the sweep discards that token's messages and the agent ends its feed.
CREATE PROCEDURE IF NOT EXISTS repcast_private.administer(
  action LONGTEXT, name LONGTEXT, endpoint LONGTEXT, options LONGTEXT)
SQL SECURITY INVOKER
CASE LOWER(action)
  WHEN 'register' THEN CALL register(name, endpoint, options);
  WHEN 'list' THEN SELECT * FROM repcast.subscriptions s WHERE name IS NULL OR s.name = name ORDER BY s.name;
  WHEN 'remove' THEN
    CALL require_subscription(name);
    DELETE FROM subscriptions WHERE subscriptions.name = name;
  ELSE CALL refuse(CONCAT('Unknown action ', quoted(action), '. Give register, list or remove.'));
END CASE$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.set_subscribed(name LONGTEXT, is_subscribed BOOLEAN, retain BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  DECLARE is_active BOOLEAN;
  DECLARE EXIT HANDLER FOR SQLSTATE '45R00'
    IF messaging_mode() = 'full' THEN RESIGNAL; ELSE CALL warn(@repcast_error); END IF;
  CALL begin_call();
  CALL require_subscription(name);
  SELECT MAX(s.token IS NOT NULL) INTO is_active FROM subscriptions s WHERE s.name = name;
  IF is_subscribed AND NOT is_active THEN
    UPDATE subscriptions s SET s.token = COALESCE(s.token, LOWER(HEX(hash_of(UUID())))) WHERE s.name = name;
  ELSEIF NOT is_subscribed THEN
    UPDATE subscriptions s SET s.token = IF(s.is_durable AND retain IS NOT FALSE, s.token, NULL) WHERE s.name = name;
  END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgadmin(
  action LONGTEXT CHARSET utf8mb4, name LONGTEXT CHARSET utf8mb4, endpoint LONGTEXT CHARSET utf8mb4,
  options LONGTEXT CHARSET utf8mb4)
CALL repcast_private.administer(action, name, endpoint, options)$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgsubscribe(name LONGTEXT CHARSET utf8mb4)
CALL repcast_private.set_subscribed(name, TRUE, NULL)$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgunsubscribe(name LONGTEXT CHARSET utf8mb4, retain BOOLEAN)
CALL repcast_private.set_subscribed(name, FALSE, retain)$$
