-- Moves a position in a line (urgency, visible_at, delivery) on to the next message that is due and selected, or sets
-- `delivery` to NULL. It takes no locks. Each urgency is a range of its own, so delayed messages are never scanned.
CREATE PROCEDURE IF NOT EXISTS repcast_private.peek(
  line VARCHAR(340), program MEDIUMTEXT, heeds_groups BOOLEAN,
  INOUT urgency BIGINT, INOUT visible_at BIGINT, INOUT delivery BIGINT)
SQL SECURITY INVOKER
search: BEGIN
  DECLARE due_at BIGINT DEFAULT now_ms();
  DECLARE next_urgency, next_visible_at, next_delivery BIGINT;
  DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
  LOOP
    IF urgency IS NOT NULL THEN
      SELECT d.visible_at, d.id INTO next_visible_at, next_delivery
      FROM deliveries d FORCE INDEX (in_order)
      WHERE d.line = line AND d.urgency = urgency AND d.visible_at BETWEEN visible_at AND due_at
        AND (d.visible_at > visible_at OR d.id > delivery)
        AND (d.expires_at IS NULL OR d.expires_at > due_at)
        AND (d.group_key IS NULL OR NOT heeds_groups OR d.id = (
          SELECT head.id FROM deliveries head FORCE INDEX (by_group)
          WHERE head.group_key = d.group_key AND (head.expires_at IS NULL OR head.expires_at > due_at)
          ORDER BY head.group_key, head.id LIMIT 1))
        AND (program IS NULL OR matches(program, (SELECT m.envelope FROM messages m WHERE m.id = d.message)))
      ORDER BY d.visible_at, d.id LIMIT 1;
      IF next_delivery IS NOT NULL THEN
        SET visible_at = next_visible_at, delivery = next_delivery;
        LEAVE search;
      END IF;
    END IF;

    SET urgency = COALESCE(urgency, -2147483649), next_urgency = NULL;
    SELECT MIN(d.urgency) INTO next_urgency FROM deliveries d WHERE d.line = line AND d.urgency > urgency;
    SET urgency = next_urgency, visible_at = 0, delivery = IF(next_urgency IS NULL, NULL, 0);
    IF urgency IS NULL THEN LEAVE search; END IF;
  END LOOP;
END$$

-- The envelope gains where the message waited, and why if that is an exception queue.
CREATE PROCEDURE IF NOT EXISTS repcast_private.read_delivery(
  delivery BIGINT, address TEXT, OUT envelope LONGTEXT, OUT body LONGBLOB)
SQL SECURITY INVOKER
BEGIN
  DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
  SELECT JSON_SET(m.envelope,
    '$.endpoint', address, '$.expiresAtMs', d.expires_at, '$.reason', d.reason, '$.origin', d.origin), m.body
  INTO envelope, body
  FROM deliveries d JOIN messages m ON m.id = d.message WHERE d.id = delivery;
END$$

-- Adds a message to the items of a JSON array, unless that would be too long for the server or pass 16MB.
CREATE PROCEDURE IF NOT EXISTS repcast_private.add_to_batch(
  INOUT batch LONGBLOB, envelope LONGTEXT, body LONGBLOB, OUT fits BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  DECLARE item LONGTEXT;
  DECLARE room BIGINT DEFAULT COALESCE(LEAST(@@max_allowed_packet, 16777216) - LENGTH(batch) - 1, @@max_allowed_packet);
  DECLARE EXIT HANDLER FOR 1301 SET fits = FALSE;
  SET item = IF(text_at(envelope, '$.isBinary') = 'true', REPLACE(TO_BASE64(body), '\n', ''), text_of(body));
  SET item = JSON_SET(JSON_REMOVE(envelope, '$.place'), '$.body', item);
  SET fits = (LENGTH(item) + 2 <= room) IS TRUE;
  IF fits THEN SET batch = CONCAT_WS(',', batch, item); END IF;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.remove_received(
  delivery BIGINT, message BIGINT, is_shared BOOLEAN, address TEXT, subscription TEXT, envelope LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE retention_ms BIGINT;
  SELECT MAX(q.retention_ms) INTO retention_ms FROM queues q WHERE q.address = address;
  IF retention_ms > 0 THEN
    DELETE FROM deliveries WHERE deliveries.id = delivery;
    INSERT INTO history (delivery, address, subscription, message, reason, origin, received_at, received_by, kept_until)
    VALUES (delivery, address, subscription, message, text_at(envelope, '$.reason'), text_at(envelope, '$.origin'),
      now_ms(), USER(), now_ms() + retention_ms);
  ELSE
    CALL discard(delivery, message, is_shared);
  END IF;
END$$

-- One pass over a line. `form` is text, bytes, batch or browse, and the last two give a JSON array.
-- Outside a transaction it runs one of its own, from the first claim on. `envelope` is the last message's.
CREATE PROCEDURE IF NOT EXISTS repcast_private.take(
  line TEXT, address TEXT, subscription TEXT, program MEDIUMTEXT, form TEXT, most INT, is_in_transaction BOOLEAN,
  OUT envelope LONGTEXT, OUT result LONGBLOB)
SQL SECURITY INVOKER
BEGIN
  DECLARE urgency, visible_at, delivery, message BIGINT;
  DECLARE is_shared, fits, has_own_transaction BOOLEAN DEFAULT FALSE;
  DECLARE candidate LONGTEXT;
  DECLARE batch LONGBLOB;
  DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
    IF has_own_transaction THEN ROLLBACK AND NO CHAIN NO RELEASE; END IF;
    RESIGNAL;
  END;

  candidates: WHILE most > 0 DO
    CALL peek(line, program, form <> 'browse', urgency, visible_at, delivery);
    IF delivery IS NULL THEN LEAVE candidates; END IF;
    IF form <> 'browse' THEN
      IF NOT is_in_transaction AND NOT has_own_transaction THEN
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        START TRANSACTION;
        SET has_own_transaction = TRUE;
      END IF;
      CALL claim(delivery, message, is_shared);
      IF message IS NULL THEN ITERATE candidates; END IF;
    END IF;
    CALL read_delivery(delivery, address, candidate, result);
    IF candidate IS NULL THEN ITERATE candidates; END IF;

    IF form IN ('batch', 'browse') THEN
      CALL add_to_batch(batch, candidate, result, fits);
      IF NOT fits AND envelope IS NOT NULL THEN LEAVE candidates; END IF;
      IF NOT fits THEN
        CALL refuse('The next message is too large for a batch. Receive it alone, or raise max_allowed_packet.');
      END IF;
    ELSEIF form = 'text' AND JSON_CONTAINS(candidate, 'true', '$.isBinary') THEN
      IF LENGTH(result) * 2 + 2 > @@max_allowed_packet THEN
        CALL refuse('The next message is too large to give in hex. Receive it with msgrecv_bytes or msgconsume_bytes.');
      END IF;
      SET result = CONCAT('\\x', LOWER(HEX(result)));
    END IF;
    IF form <> 'browse' THEN
      CALL remove_received(delivery, message, is_shared, address, subscription, candidate);
    END IF;
    SET envelope = candidate, most = most - 1;
  END WHILE;

  IF has_own_transaction THEN COMMIT AND NO CHAIN NO RELEASE; END IF;
  IF form IN ('batch', 'browse') THEN SET result = CONCAT('[', COALESCE(batch, ''), ']'); END IF;
END$$
