-- These are procedures, because a function could neither wait for new messages nor give a warning.

CREATE PROCEDURE IF NOT EXISTS repcast.msgrecv(
  endpoint LONGTEXT CHARSET utf8mb4, selector LONGTEXT CHARSET utf8mb4, timeout DOUBLE,
  OUT message LONGTEXT CHARSET utf8mb4)
CALL repcast_private.receive(endpoint, 'endpoint', selector, timeout, 'text', 1, message)$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgrecv_bytes(
  endpoint LONGTEXT CHARSET utf8mb4, selector LONGTEXT CHARSET utf8mb4, timeout DOUBLE,
  OUT message LONGBLOB)
CALL repcast_private.receive(endpoint, 'endpoint', selector, timeout, 'bytes', 1, message)$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgrecv_batch(
  endpoint LONGTEXT CHARSET utf8mb4, selector LONGTEXT CHARSET utf8mb4, timeout DOUBLE, max_messages BIGINT,
  OUT messages LONGTEXT CHARSET utf8mb4)
CALL repcast_private.receive(endpoint, 'endpoint', selector, timeout, 'batch', max_messages, messages)$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgconsume(
  subscription LONGTEXT CHARSET utf8mb4, selector LONGTEXT CHARSET utf8mb4, timeout DOUBLE,
  OUT message LONGTEXT CHARSET utf8mb4)
CALL repcast_private.receive(subscription, 'subscription', selector, timeout, 'text', 1, message)$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgconsume_bytes(
  subscription LONGTEXT CHARSET utf8mb4, selector LONGTEXT CHARSET utf8mb4, timeout DOUBLE,
  OUT message LONGBLOB)
CALL repcast_private.receive(subscription, 'subscription', selector, timeout, 'bytes', 1, message)$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgconsume_batch(
  subscription LONGTEXT CHARSET utf8mb4, selector LONGTEXT CHARSET utf8mb4, timeout DOUBLE, max_messages BIGINT,
  OUT messages LONGTEXT CHARSET utf8mb4)
CALL repcast_private.receive(subscription, 'subscription', selector, timeout, 'batch', max_messages, messages)$$

CREATE PROCEDURE IF NOT EXISTS repcast.msgbrowse(
  source LONGTEXT CHARSET utf8mb4, selector LONGTEXT CHARSET utf8mb4, max_messages BIGINT,
  OUT messages LONGTEXT CHARSET utf8mb4)
CALL repcast_private.receive(source, 'either', selector, 0, 'browse', max_messages, messages)$$
