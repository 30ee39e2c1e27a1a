-- A typed column shows the property of its name, or else that member of a JSON body. What does not fit is NULL.

CREATE FUNCTION IF NOT EXISTS repcast_private.field_of(properties LONGTEXT, body LONGTEXT, name TEXT) RETURNS LONGTEXT
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE item LONGTEXT DEFAULT text_at(properties, CONCAT('$.', name));
  IF item IS NOT NULL OR NOT is_json_object(body) THEN RETURN item; END IF;
  RETURN text_at(body, CONCAT('$.', name));
END$$

CREATE FUNCTION IF NOT EXISTS repcast_private.as_text(item LONGTEXT) RETURNS LONGTEXT
DETERMINISTIC SQL SECURITY INVOKER
RETURN item$$

CREATE FUNCTION IF NOT EXISTS repcast_private.as_bigint(item LONGTEXT) RETURNS BIGINT
DETERMINISTIC SQL SECURITY INVOKER
RETURN IF(is_integer(item), item, NULL)$$

CREATE FUNCTION IF NOT EXISTS repcast_private.as_decimal(item LONGTEXT) RETURNS DECIMAL(65, 20)
DETERMINISTIC SQL SECURITY INVOKER
RETURN IF(item REGEXP '^-?[0-9]{1,45}(\\.[0-9]{1,20})?\\z', item, NULL)$$

CREATE FUNCTION IF NOT EXISTS repcast_private.as_boolean(item LONGTEXT) RETURNS BOOLEAN
DETERMINISTIC SQL SECURITY INVOKER
RETURN CASE item WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END$$

CREATE FUNCTION IF NOT EXISTS repcast_private.as_datetime(item LONGTEXT) RETURNS DATETIME(6)
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE moment DATETIME(6);
  DECLARE EXIT HANDLER FOR 1264, 1265, 1292 RETURN NULL;
  IF item REGEXP '^[0-9]{4}-(?!00)[0-9]{2}-(?!00)[0-9]{2}([ T][0-9]{2}:[0-9]{2}:[0-9]{2}(\\.[0-9]{1,6})?Z?)?\\z' THEN
    SET moment = REPLACE(item, 'Z', '');
  END IF;
  RETURN moment;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.run(statement_text LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  SET @repcast_statement = statement_text;
  PREPARE repcast_statement FROM @repcast_statement;
  SET @repcast_statement = NULL;
  EXECUTE repcast_statement;
  DEALLOCATE PREPARE repcast_statement;
END$$

-- DDL takes no parameters, so a column's name gets into it only as a plain identifier, and its type from a list.
CREATE FUNCTION IF NOT EXISTS repcast_private.typed_columns(declared LONGTEXT) RETURNS LONGTEXT
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE name, type, listed LONGTEXT DEFAULT '';
  DECLARE taken LONGTEXT DEFAULT 'position,message_id,subscription,state,sent_at,body';
  DECLARE place INT DEFAULT 0;
  IF LEFT(declared, 1) <> '{' OR JSON_LENGTH(declared) > 200 THEN
    CALL refuse('The option columns must be a JSON object of up to 200 names and their types.');
  END IF;
  WHILE place < JSON_LENGTH(declared) DO
    SET name = text_at(JSON_KEYS(declared), CONCAT('$[', place, ']')), place = place + 1;
    IF name NOT REGEXP '^[A-Za-z_][A-Za-z0-9_]{0,63}\\z' OR FIND_IN_SET(LOWER(name), taken) THEN
      CALL refuse(CONCAT('Bad column name ', quoted(name), '. Take up to 64 of A-Z a-z 0-9 _ that the view does not have yet.'));
    END IF;
    SET type = LOWER(text_at(declared, CONCAT('$.', name))), taken = CONCAT(taken, ',', LOWER(name));
    IF (type REGEXP '^(text|bigint|decimal|double|boolean|datetime)\\z') IS NOT TRUE THEN
      CALL refuse(CONCAT('Bad column type ', quoted(type), '. Give text, bigint, decimal, double, boolean or datetime.'));
    END IF;
    SET listed = CONCAT(listed, ', repcast_private.as_', type,
      '(repcast_private.field_of(m.properties, m.body, ''', name, ''')) AS `', name, '`');
  END WHILE;
  RETURN listed;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.create_typed_view(address TEXT, view_name TEXT, listed LONGTEXT)
SQL SECURITY INVOKER
BEGIN
  CALL run(CONCAT(
    'CREATE OR REPLACE VIEW repcast.`', view_name, '` AS ',
    'SELECT m.position, m.id AS message_id, m.subscription, m.state, m.sent_at', listed,
    ', m.body FROM repcast.messages m WHERE m.endpoint = _utf8mb4 X''', HEX(address), ''''));
  CALL run(CONCAT('GRANT SELECT ON repcast.`', view_name, '` TO messaging_role'));
END$$

-- A grant outlives its view, and would apply to the next thing of that name.
CREATE PROCEDURE IF NOT EXISTS repcast_private.drop_view(view_name TEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE CONTINUE HANDLER FOR 1141, 1146, 1147 BEGIN END;
  CALL run(CONCAT('REVOKE SELECT ON repcast.`', view_name, '` FROM messaging_role'));
  CALL run(CONCAT('DROP VIEW IF EXISTS repcast.`', view_name, '`'));
END$$
