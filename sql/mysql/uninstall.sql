-- The schema `repcast` and the role stay: other things may live in the one, and users keep the other.
SET NAMES utf8mb4 COLLATE utf8mb4_bin$$
SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'$$

DROP FUNCTION IF EXISTS repcast.msgsend$$
DROP FUNCTION IF EXISTS repcast.msgsend_bytes$$
DROP FUNCTION IF EXISTS repcast.msgpublish$$
DROP FUNCTION IF EXISTS repcast.msgpublish_bytes$$
DROP FUNCTION IF EXISTS repcast.procevent$$
DROP FUNCTION IF EXISTS repcast.msgheader$$
DROP FUNCTION IF EXISTS repcast.msgproplist$$
DROP FUNCTION IF EXISTS repcast.msgpropcount$$
DROP FUNCTION IF EXISTS repcast.msgpropname$$
DROP FUNCTION IF EXISTS repcast.msgpropvalue$$
DROP FUNCTION IF EXISTS repcast.msgproptype$$
DROP PROCEDURE IF EXISTS repcast.msgrecv$$
DROP PROCEDURE IF EXISTS repcast.msgrecv_bytes$$
DROP PROCEDURE IF EXISTS repcast.msgrecv_batch$$
DROP PROCEDURE IF EXISTS repcast.msgconsume$$
DROP PROCEDURE IF EXISTS repcast.msgconsume_bytes$$
DROP PROCEDURE IF EXISTS repcast.msgconsume_batch$$
DROP PROCEDURE IF EXISTS repcast.msgbrowse$$
DROP PROCEDURE IF EXISTS repcast.msgadmin$$
DROP PROCEDURE IF EXISTS repcast.msgsubscribe$$
DROP PROCEDURE IF EXISTS repcast.msgunsubscribe$$
DROP PROCEDURE IF EXISTS repcast.sweep$$
DROP PROCEDURE IF EXISTS repcast.create_queue$$
DROP PROCEDURE IF EXISTS repcast.purge_queue$$
DROP PROCEDURE IF EXISTS repcast.drop_queue$$

-- Views are found at run time, since queues make their own. This relies on no other routine, so that it also
-- removes an installation that was cut short.
CREATE DATABASE IF NOT EXISTS repcast_private CHARACTER SET utf8mb4 COLLATE utf8mb4_bin$$
USE repcast_private$$

DROP PROCEDURE IF EXISTS repcast_private.drop_views$$
CREATE PROCEDURE repcast_private.drop_views()
SQL SECURITY INVOKER
BEGIN
  DECLARE view_name VARCHAR(64);
  DECLARE ours CURSOR FOR
    SELECT v.table_name FROM information_schema.views v
    WHERE v.table_schema = 'repcast' AND LOCATE('`repcast_private`.', v.view_definition) > 0;
  DECLARE EXIT HANDLER FOR NOT FOUND SET @repcast_statement = NULL;
  OPEN ours;
  LOOP
    FETCH ours INTO view_name;
    BEGIN
      -- The grant may be missing. One that was left would apply to the next thing of that name.
      DECLARE EXIT HANDLER FOR 1141, 1147, 1133 BEGIN END;
      SET @repcast_statement = CONCAT('REVOKE SELECT ON repcast.`', view_name, '` FROM messaging_role');
      PREPARE repcast_statement FROM @repcast_statement;
      EXECUTE repcast_statement;
    END;
    SET @repcast_statement = CONCAT('DROP VIEW repcast.`', view_name, '`');
    PREPARE repcast_statement FROM @repcast_statement;
    EXECUTE repcast_statement;
    DEALLOCATE PREPARE repcast_statement;
  END LOOP;
END$$

CALL repcast_private.drop_views()$$
DROP DATABASE repcast_private$$
