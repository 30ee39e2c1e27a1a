-- Values are spelt as a program's literals are, and 'u' is SQL's unknown.

CREATE FUNCTION IF NOT EXISTS repcast_private.value_of(item LONGTEXT) RETURNS LONGTEXT
DETERMINISTIC SQL SECURITY INVOKER
RETURN CASE
  WHEN item IS NULL OR item = 'null' THEN 'u'
  WHEN LEFT(item, 1) = '"' THEN CONCAT('s:', HEX(JSON_UNQUOTE(item)))
  WHEN item = 'true' THEN 'b:1'
  WHEN item = 'false' THEN 'b:0'
  WHEN item REGEXP '^-?[0-9]{1,19}\\z' THEN CONCAT('i:', item)
  WHEN item REGEXP '^-?[0-9]' THEN CONCAT('d:', item)
  ELSE 'u'
END$$

-- As in JMS, values of unlike types compare as false, and only numbers have an order.
CREATE FUNCTION IF NOT EXISTS repcast_private.compare(a LONGTEXT, operator TEXT, b LONGTEXT) RETURNS BOOLEAN
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE types TEXT DEFAULT CONCAT(LEFT(a, 1), LEFT(b, 1));
  DECLARE difference INT;
  IF LOCATE('u', types) THEN
    RETURN NULL;
  ELSEIF types = 'ii' THEN
    SET difference = SIGN(CAST(SUBSTRING(a, 3) AS DECIMAL(19)) - CAST(SUBSTRING(b, 3) AS DECIMAL(19)));
  ELSEIF types IN ('id', 'di', 'dd') THEN
    SET difference = (CAST(SUBSTRING(a, 3) AS DOUBLE) > CAST(SUBSTRING(b, 3) AS DOUBLE))
      - (CAST(SUBSTRING(a, 3) AS DOUBLE) < CAST(SUBSTRING(b, 3) AS DOUBLE));
  ELSEIF types IN ('ss', 'bb') AND operator IN ('=', '<>') THEN
    SET difference = a <> b;
  ELSE
    RETURN FALSE;
  END IF;
  RETURN LOCATE(ELT(difference + 2, '<', '=', '>'), operator) > 0;
END$$

-- Unknown for anything but numbers, for a division by zero, and for a result that no double holds.
CREATE FUNCTION IF NOT EXISTS repcast_private.calculate(a LONGTEXT, operator TEXT, b LONGTEXT) RETURNS TEXT
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE types TEXT DEFAULT CONCAT(LEFT(a, 1), LEFT(b, 1));
  DECLARE m, n DECIMAL(40);
  DECLARE x, y DOUBLE;
  DECLARE EXIT HANDLER FOR 1690 RETURN 'u';
  IF types NOT IN ('ii', 'id', 'di', 'dd') THEN RETURN 'u'; END IF;
  IF types = 'ii' AND operator <> '/' THEN
    SET m = SUBSTRING(a, 3), n = SUBSTRING(b, 3);
    SET m = CASE operator WHEN '+' THEN m + n WHEN '-' THEN m - n ELSE m * n END;
    RETURN CONCAT(IF(ABS(m) < 10000000000000000000, 'i:', 'd:'), m);
  END IF;
  SET x = SUBSTRING(a, 3), y = SUBSTRING(b, 3);
  SET x = CASE operator WHEN '+' THEN x + y WHEN '-' THEN x - y WHEN '*' THEN x * y ELSE x / NULLIF(y, 0) END;
  RETURN COALESCE(CONCAT('d:', x), 'u');
END$$

CREATE FUNCTION IF NOT EXISTS repcast_private.truth_of(a LONGTEXT) RETURNS BOOLEAN
DETERMINISTIC SQL SECURITY INVOKER
RETURN CASE a WHEN 'b:1' THEN TRUE WHEN 'b:0' THEN FALSE END$$

CREATE FUNCTION IF NOT EXISTS repcast_private.matches(program MEDIUMTEXT, envelope LONGTEXT) RETURNS BOOLEAN
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  -- `top` is the last value, and `below` holds the others, each with a space after it.
  DECLARE top, below LONGTEXT DEFAULT '';
  DECLARE step, operator, argument MEDIUMTEXT;
  DECLARE a, subject LONGTEXT;
  WHILE program <> '' DO
    SET step = SUBSTRING_INDEX(program, ' ', 1), program = SUBSTRING(program, LENGTH(step) + 2);
    SET operator = SUBSTRING_INDEX(step, ':', 1), argument = SUBSTRING(step, LENGTH(operator) + 2);

    IF operator IN ('i', 'd', 's', 'b') THEN
      SET below = CONCAT(top, ' ', below), top = step;
    ELSEIF operator = 'p' THEN
      SET below = CONCAT(top, ' ', below), top = value_of(property_of(envelope, UNHEX(argument)));
    ELSEIF operator = 'h' THEN
      SET below = CONCAT(top, ' ', below), top = value_of(JSON_EXTRACT(envelope, argument));
      IF top = 'u' AND argument = '$.headers.priority' THEN SET top = 'i:4'; END IF;
    ELSEIF operator IN ('minus', 'plus') THEN
      SET top = calculate('i:0', IF(operator = 'minus', '-', '+'), top);
    ELSEIF operator = 'null' THEN
      SET top = IF(top = 'u', 'b:1', 'b:0');
    ELSEIF operator = 'NOT' THEN
      SET top = CASE top WHEN 'b:1' THEN 'b:0' WHEN 'b:0' THEN 'b:1' ELSE 'u' END;
    ELSEIF operator = 'in' THEN
      SET top = IF(top = 'u', 'u', IF(FIND_IN_SET(top, argument), 'b:1', 'b:0'));
    ELSEIF operator = 'like' THEN
      SET subject = IF(LEFT(top, 1) = 's', UNHEX(SUBSTRING(top, 3)), NULL), argument = UNHEX(argument);
      SET top = IF(top = 'u', 'u', IF(subject LIKE argument ESCAPE '!', 'b:1', 'b:0'));
    ELSE
      SET a = SUBSTRING_INDEX(below, ' ', 1), below = SUBSTRING(below, LENGTH(a) + 2);
      IF operator IN ('+', '-', '*', '/') THEN
        SET top = calculate(a, operator, top);
      ELSE
        IF operator IN ('within', 'outside') THEN
          SET subject = SUBSTRING_INDEX(below, ' ', 1), below = SUBSTRING(below, LENGTH(subject) + 2);
        END IF;
        SET top = COALESCE(CONCAT('b:', CASE operator
          WHEN 'AND' THEN truth_of(a) AND truth_of(top)
          WHEN 'OR' THEN truth_of(a) OR truth_of(top)
          WHEN 'within' THEN compare(subject, '>=', a) AND compare(subject, '<=', top)
          WHEN 'outside' THEN compare(subject, '<', a) OR compare(subject, '>', top)
          ELSE compare(a, operator, top)
        END), 'u');
      END IF;
    END IF;
  END WHILE;
  RETURN top = 'b:1';
END$$
