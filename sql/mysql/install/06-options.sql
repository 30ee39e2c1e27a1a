-- Checks of the JSON that stands in for named arguments.

-- Gives the options without their nulls.
CREATE FUNCTION IF NOT EXISTS repcast_private.checked_options(given LONGTEXT, allowed TEXT) RETURNS LONGTEXT
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE all_names, name LONGTEXT;
  DECLARE place INT DEFAULT 0;
  IF given IS NULL THEN RETURN '{}'; END IF;
  IF LENGTH(given) > 262144 THEN CALL refuse('The options are larger than 256KB. Put large values in the body.'); END IF;
  IF NOT is_json_object(given) THEN
    CALL refuse('The options are not a JSON object. Build them with JSON_OBJECT, or give NULL.');
  END IF;
  SET given = JSON_MERGE_PATCH('{}', given);
  SET all_names = JSON_KEYS(given);
  WHILE place < JSON_LENGTH(all_names) DO
    SET name = JSON_UNQUOTE(JSON_EXTRACT(all_names, CONCAT('$[', place, ']'))), place = place + 1;
    IF FIND_IN_SET(CAST(name AS BINARY), CAST(allowed AS BINARY)) = 0 THEN
      CALL refuse(CONCAT('Unknown option ', quoted(name), '. Give ', REPLACE(allowed, ',', ', '), '.'));
    END IF;
  END WHILE;
  RETURN given;
END$$

CREATE FUNCTION IF NOT EXISTS repcast_private.text_option(options LONGTEXT, name TEXT, max_bytes INT) RETURNS LONGTEXT
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE item LONGTEXT DEFAULT JSON_EXTRACT(options, CONCAT('$.', name));
  IF item IS NULL THEN RETURN NULL; END IF;
  IF LEFT(item, 1) IN ('{', '[') OR LENGTH(JSON_UNQUOTE(item)) > max_bytes THEN
    CALL refuse(CONCAT('The option ', name, ' must be text of at most ', max_bytes, ' bytes.'));
  END IF;
  RETURN JSON_UNQUOTE(item);
END$$

-- An option in seconds, as milliseconds. It may be quoted, which is how MariaDB's JSON_OBJECT writes a variable.
CREATE FUNCTION IF NOT EXISTS repcast_private.duration_option(options LONGTEXT, name TEXT) RETURNS BIGINT
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE item LONGTEXT DEFAULT JSON_UNQUOTE(JSON_EXTRACT(options, CONCAT('$.', name)));
  IF item IS NULL THEN RETURN NULL; END IF;
  IF item REGEXP '^[0-9]{1,40}(\\.[0-9]{1,40})?([eE][-+]?[0-9]{1,2})?\\z' THEN
    IF CAST(item AS DOUBLE) <= 1e9 THEN RETURN CEIL(ROUND(CAST(item AS DOUBLE) * 1000, 3)); END IF;
  END IF;
  CALL refuse(CONCAT('The option ', name, ' must be a number of seconds, from 0 to 1,000,000,000.'));
END$$

CREATE FUNCTION IF NOT EXISTS repcast_private.checked_properties(given LONGTEXT) RETURNS LONGTEXT
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE items, number LONGTEXT;
  IF given IS NULL THEN RETURN '{}'; END IF;
  IF LEFT(given, 1) <> '{' THEN CALL refuse('The option properties must be a JSON object.'); END IF;
  IF LENGTH(given) > 32768 OR JSON_LENGTH(given) > 200 THEN
    CALL refuse('A message has at most 200 properties, and 32KB of them. Put the rest in the body.');
  END IF;
  IF JSON_CONTAINS_PATH(given, 'one', '$.""') THEN CALL refuse('A property has an empty name. Give it one.'); END IF;
  -- With each text emptied, any further bracket opens a nested value.
  SET items = REGEXP_REPLACE(SUBSTRING(given, 2), '"(?:[^"\\\\]++|\\\\.)*+"', '');
  IF items REGEXP '[\\[{]' THEN
    CALL refuse('A property is nested. Give text, numbers and booleans only.');
  END IF;
  -- MariaDB takes such a number for valid JSON.
  WHILE items REGEXP '[0-9]{309}|[0-9][eE]' DO
    SET number = REGEXP_SUBSTR(items, '[0-9][-+.0-9eE]*'), items = SUBSTRING(items, LOCATE(number, items) + LENGTH(number));
    IF as_double(number) IS NULL THEN CALL refuse('A property is too large for a double. Send it as text.'); END IF;
  END WHILE;
  RETURN given;
END$$
