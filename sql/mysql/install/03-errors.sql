-- SQLSTATE 45R00 is a messaging error, which mode simple forgives. 45R01 is raised in every mode.
-- Internal routines run with their caller's rights, so the agent's user gains nothing by calling them.

CREATE PROCEDURE IF NOT EXISTS repcast_private.refuse(problem LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  -- MySQL signals at most 128 characters, and neither server those beyond U+FFFF.
  DECLARE shown VARCHAR(128) DEFAULT REGEXP_REPLACE(LEFT(problem, 128), '[^\\x{20}-\\x{FFFF}]', '?');
  SET @repcast_error = problem;
  SIGNAL SQLSTATE '45R00' SET MESSAGE_TEXT = shown;
END$$

-- A user's text in an error, short enough to leave room for the remedy.
CREATE FUNCTION IF NOT EXISTS repcast_private.quoted(given LONGTEXT) RETURNS TEXT
DETERMINISTIC SQL SECURITY INVOKER
RETURN COALESCE(CONCAT('"', LEFT(given, 32), IF(CHAR_LENGTH(given) > 32, '...', ''), '"'), 'NULL')$$

CREATE FUNCTION IF NOT EXISTS repcast_private.messaging_mode() RETURNS TEXT
NO SQL SQL SECURITY INVOKER
RETURN COALESCE(NULLIF(LOWER(LEFT(CONVERT(@repcast_messaging USING utf8mb4), 20)), ''), 'full')$$

-- Starts each send and receive.
CREATE PROCEDURE IF NOT EXISTS repcast_private.begin_call()
SQL SECURITY INVOKER
BEGIN
  SET @repcast_error = NULL;
  CASE messaging_mode()
    WHEN 'full' THEN BEGIN END;
    WHEN 'simple' THEN BEGIN END;
    WHEN 'none' THEN
      SIGNAL SQLSTATE '45R01' SET MESSAGE_TEXT =
        'Mode none is refused: this server undoes sends and receives on a rollback. Set @repcast_messaging to full or simple.';
    ELSE
      SIGNAL SQLSTATE '45R01' SET MESSAGE_TEXT = 'Unknown messaging mode. Set @repcast_messaging to full or simple.';
  END CASE;
END$$

-- Only a procedure can do this: a function's RETURN clears its warnings.
CREATE PROCEDURE IF NOT EXISTS repcast_private.warn(problem LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE shown VARCHAR(128) DEFAULT REGEXP_REPLACE(LEFT(problem, 128), '[^\\x{20}-\\x{FFFF}]', '?');
  SIGNAL SQLSTATE '01R00' SET MESSAGE_TEXT = shown;
END$$
