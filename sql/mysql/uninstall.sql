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

DROP DATABASE IF EXISTS repcast_private$$
