-- A routine keeps the mode and the collation of the session that created it.
SET NAMES utf8mb4 COLLATE utf8mb4_bin$$
SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'$$

CREATE DATABASE IF NOT EXISTS repcast_private CHARACTER SET utf8mb4 COLLATE utf8mb4_bin$$
-- MySQL takes the character set of a routine's parameters from the current schema, not from the routine's.
USE repcast_private$$

-- Its one row is written last, so an installation that was cut short has no version.
CREATE TABLE IF NOT EXISTS repcast_private.installation (version INT NOT NULL PRIMARY KEY) ENGINE = InnoDB$$

-- Routines are created only where they are missing. MySQL cannot replace one without dropping it, which would
-- fail the senders of that moment and lose its grants.
CREATE PROCEDURE IF NOT EXISTS repcast_private.refuse_downgrade(script_version INT)
SQL SECURITY INVOKER
BEGIN
  DECLARE installed INT;
  SELECT MAX(i.version) INTO installed FROM installation i;
  IF installed > script_version THEN
    SIGNAL SQLSTATE '45R01'
      SET MESSAGE_TEXT = 'A newer version of Repcast''s messaging is installed. Upgrade Repcast, or uninstall it first.';
  END IF;
END$$

CALL repcast_private.refuse_downgrade(1)$$

CREATE DATABASE IF NOT EXISTS repcast CHARACTER SET utf8mb4$$
CREATE ROLE IF NOT EXISTS messaging_role$$
