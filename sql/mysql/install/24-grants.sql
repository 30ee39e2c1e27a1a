-- One routine at a time, because the schema may hold others.
GRANT EXECUTE ON FUNCTION repcast.msgsend TO messaging_role$$
GRANT EXECUTE ON FUNCTION repcast.msgsend_bytes TO messaging_role$$
GRANT EXECUTE ON FUNCTION repcast.msgpublish TO messaging_role$$
GRANT EXECUTE ON FUNCTION repcast.msgpublish_bytes TO messaging_role$$
GRANT EXECUTE ON FUNCTION repcast.procevent TO messaging_role$$
GRANT EXECUTE ON FUNCTION repcast.msgheader TO messaging_role$$
GRANT EXECUTE ON FUNCTION repcast.msgproplist TO messaging_role$$
GRANT EXECUTE ON FUNCTION repcast.msgpropcount TO messaging_role$$
GRANT EXECUTE ON FUNCTION repcast.msgpropname TO messaging_role$$
GRANT EXECUTE ON FUNCTION repcast.msgpropvalue TO messaging_role$$
GRANT EXECUTE ON FUNCTION repcast.msgproptype TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.msgrecv TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.msgrecv_bytes TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.msgrecv_batch TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.msgconsume TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.msgconsume_bytes TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.msgconsume_batch TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.msgbrowse TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.msgadmin TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.msgsubscribe TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.msgunsubscribe TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.sweep TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.create_queue TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.purge_queue TO messaging_role$$
GRANT EXECUTE ON PROCEDURE repcast.drop_queue TO messaging_role$$
GRANT SELECT ON repcast.endpoints TO messaging_role$$
GRANT SELECT ON repcast.queues TO messaging_role$$
GRANT SELECT ON repcast.messages TO messaging_role$$
GRANT SELECT ON repcast.subscriptions TO messaging_role$$

INSERT IGNORE INTO repcast_private.installation (version) VALUES (1)$$
