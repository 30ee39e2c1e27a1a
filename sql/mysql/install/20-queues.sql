-- A bare name is a local queue's.
CREATE PROCEDURE IF NOT EXISTS repcast_private.resolve_queue(
  queue LONGTEXT, OUT address TEXT, OUT kind TEXT, OUT place TEXT)
SQL SECURITY INVOKER
CALL resolve_source(IF(is_name(queue), CONCAT('local?queue=', queue), queue), address, kind, place)$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.refuse_in_transaction()
SQL SECURITY INVOKER
BEGIN
  DECLARE is_in_transaction BOOLEAN;
  CALL detect_transaction(is_in_transaction);
  IF is_in_transaction THEN
    CALL refuse('This call would commit your transaction. Make it outside one, with autocommit on.');
  END IF;
END$$

-- `declared` is the option columns. An empty object drops the view.
CREATE PROCEDURE IF NOT EXISTS repcast_private.declare_columns(address TEXT, declared LONGTEXT, OUT view_name TEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE listed LONGTEXT DEFAULT typed_columns(declared);
  DECLARE present TEXT;
  DECLARE is_taken BOOLEAN;
  SELECT MAX(q.view_name) INTO present FROM queues q WHERE q.address = address;
  IF listed <> '' OR present IS NOT NULL THEN CALL refuse_in_transaction(); END IF;
  IF listed <> '' THEN
    SET view_name = LOWER(REGEXP_REPLACE(REGEXP_REPLACE(address, '^local\\?', ''), '[^A-Za-z0-9]', '_'));
    SELECT COUNT(*) INTO is_taken FROM information_schema.tables t
    WHERE t.table_schema = 'repcast' AND HEX(t.table_name) = HEX(view_name);
    IF LENGTH(view_name) > 64 OR (is_taken AND present IS NULL) THEN
      CALL refuse(CONCAT('The view''s name ', quoted(view_name), ' is taken or too long. Choose another name for the queue.'));
    END IF;
    CALL create_typed_view(address, view_name, listed);
  ELSEIF present IS NOT NULL THEN
    CALL drop_view(present);
  END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.configure_queue(queue LONGTEXT, options LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE address, kind, place, exception_queue, view_name TEXT;
  DECLARE declared LONGTEXT;
  DECLARE retention_ms BIGINT;
  DECLARE is_new_tap BOOLEAN;
  CALL resolve_queue(queue, address, kind, place);
  IF is_json_object(options) THEN
    IF JSON_CONTAINS_PATH(options, 'one', '$.max_retries', '$.retry_delay') THEN
      CALL refuse('This server cannot count a rollback as a retry. Leave out max_retries and retry_delay, and give messages a ttl.');
    END IF;
  END IF;
  SET options = checked_options(options, 'exception_queue,retention,columns');
  SET retention_ms = duration_option(options, 'retention'), declared = JSON_EXTRACT(options, '$.columns');
  SET exception_queue = text_option(options, 'exception_queue', 212);
  IF exception_queue IS NOT NULL THEN
    SET exception_queue = CONCAT('local?queue=', REGEXP_REPLACE(exception_queue, '^local\\?(?i:queue)=', ''));
    IF NOT is_name(SUBSTRING(exception_queue, 13)) OR exception_queue = address THEN
      CALL refuse('The option exception_queue must name another local queue.');
    END IF;
  END IF;
  IF declared IS NOT NULL THEN CALL declare_columns(address, declared, view_name); END IF;

  INSERT INTO queues (address, exception_queue, retention_ms, view_name)
  VALUES (address, exception_queue, retention_ms, view_name)
  ON DUPLICATE KEY UPDATE
    queues.exception_queue = COALESCE(exception_queue, queues.exception_queue),
    queues.retention_ms = COALESCE(retention_ms, queues.retention_ms),
    queues.view_name = IF(declared IS NULL, queues.view_name, view_name);
  IF kind = 'bus' AND place = 'queue' THEN CALL tap(address, is_new_tap); END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.clear_queue(queue LONGTEXT, is_dropped BOOLEAN, OUT purged BIGINT)
SQL SECURITY INVOKER
BEGIN
  DECLARE address, kind, place, view_name TEXT;
  DECLARE is_in_transaction BOOLEAN DEFAULT TRUE;
  DECLARE token TEXT;
  DECLARE subscribers CURSOR FOR SELECT s.token FROM subscriptions s WHERE s.address = address AND s.token IS NOT NULL;
  DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
    IF NOT is_in_transaction THEN ROLLBACK AND NO CHAIN NO RELEASE; END IF;
    RESIGNAL;
  END;
  CALL resolve_queue(queue, address, kind, place);
  CALL detect_transaction(is_in_transaction);
  CALL check_locking(is_in_transaction);
  IF is_dropped THEN
    CALL refuse_in_transaction();
    CALL declare_columns(address, '{}', view_name);
  END IF;
  IF NOT is_in_transaction THEN
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    START TRANSACTION;
  END IF;

  SET purged = 0;
  CALL empty_line(address, 1e18, purged);
  BEGIN
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
    OPEN subscribers;
    LOOP
      FETCH subscribers INTO token;
      CALL empty_line(CONCAT('#', token), 1e18, purged);
    END LOOP;
  END;
  IF is_dropped THEN
    DELETE FROM queues WHERE queues.address = address;
    DELETE FROM taps WHERE taps.address = address;
    DELETE FROM subscriptions WHERE subscriptions.address = address;
    UPDATE history h SET h.kept_until = 0 WHERE h.address = address;
  END IF;
  IF NOT is_in_transaction THEN COMMIT AND NO CHAIN NO RELEASE; END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast.create_queue(queue LONGTEXT CHARSET utf8mb4, options LONGTEXT CHARSET utf8mb4)
CALL repcast_private.configure_queue(queue, options)$$

CREATE PROCEDURE IF NOT EXISTS repcast.purge_queue(queue LONGTEXT CHARSET utf8mb4, OUT purged BIGINT)
CALL repcast_private.clear_queue(queue, FALSE, purged)$$

CREATE PROCEDURE IF NOT EXISTS repcast.drop_queue(queue LONGTEXT CHARSET utf8mb4)
BEGIN
  DECLARE purged BIGINT;
  CALL repcast_private.clear_queue(queue, TRUE, purged);
END$$
