-- A selector is compiled to a program: steps in postfix order, with a space between them. A step is an operator's
-- name, or a letter and an argument: i integer, d double, s text in hex, b boolean, p property in hex, h header.

CREATE PROCEDURE IF NOT EXISTS repcast_private.refuse_selector(problem TEXT, near LONGTEXT)
SQL SECURITY INVOKER
CALL refuse(CONCAT('Bad selector: ', problem, IF(near = '', ' at its end', COALESCE(CONCAT(' at ', quoted(near)), '')), '.'))$$

-- Takes the first token off `rest`. It is '' at the end.
CREATE PROCEDURE IF NOT EXISTS repcast_private.next_token(INOUT rest TEXT, OUT token TEXT)
SQL SECURITY INVOKER
BEGIN
  SET rest = REGEXP_REPLACE(rest, '^[ \\t\\r\\n\\f]+', '');
  SET token = COALESCE(REGEXP_SUBSTR(rest, CONCAT(
    '^(?:''(?:[^'']++|'''')*+''|"(?:[^"]++|"")++"|[\\p{L}_$][\\p{L}\\p{N}_$]*+',
    '|(?:[0-9]++[lL]|(?:[0-9]++\\.?+[0-9]*+|\\.[0-9]++)(?:[eE][-+]?[0-9]++)?+[fFdD]?+)(?![\\p{L}\\p{N}_$.])',
    '|<>|<=|>=|[-+*/=<>(),])')), '');
  IF token = '' AND LENGTH(rest) > 0 THEN CALL refuse_selector('an unclosed quote or a stray character', rest); END IF;
  SET rest = SUBSTRING(rest, CHAR_LENGTH(token) + 1);
END$$

CREATE FUNCTION IF NOT EXISTS repcast_private.unquoted(token TEXT) RETURNS TEXT
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE inside TEXT DEFAULT SUBSTRING(token, 2, CHAR_LENGTH(token) - 2);
  RETURN IF(LEFT(token, 1) = '"', REPLACE(inside, '""', '"'), REPLACE(inside, '''''', ''''));
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.next_text(INOUT rest TEXT, OUT literal TEXT)
SQL SECURITY INVOKER
BEGIN
  CALL next_token(rest, literal);
  IF LEFT(literal, 1) <> '''' THEN CALL refuse_selector('expected text in single quotes', CONCAT(literal, rest)); END IF;
  SET literal = unquoted(literal);
END$$

-- The step for a literal or a name, or NULL if the token is neither.
CREATE FUNCTION IF NOT EXISTS repcast_private.operand_step(token TEXT) RETURNS TEXT
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE number DOUBLE;
  IF LEFT(token, 1) = '''' THEN RETURN CONCAT('s:', HEX(unquoted(token))); END IF;
  IF LEFT(token, 1) = '"' THEN RETURN CONCAT('p:', HEX(unquoted(token))); END IF;
  IF token REGEXP '^[0-9.]' THEN
    SET token = REGEXP_REPLACE(token, '[lLfFdD]', '');
    IF token REGEXP '^[0-9]{1,19}\\z' THEN RETURN CONCAT('i:', token); END IF;
    SET number = as_double(token);
    IF number IS NULL THEN CALL refuse_selector('a number is too large', token); END IF;
    RETURN CONCAT('d:', number);
  END IF;
  IF token NOT REGEXP '^[\\p{L}_$]'
    OR UPPER(token) IN ('AND', 'OR', 'NOT', 'BETWEEN', 'IN', 'LIKE', 'ESCAPE', 'IS', 'NULL') THEN
    RETURN NULL;
  END IF;
  RETURN CASE
    WHEN UPPER(token) = 'TRUE' THEN 'b:1'
    WHEN UPPER(token) = 'FALSE' THEN 'b:0'
    WHEN token = 'JMSMessageID' THEN 'h:$.id'
    WHEN token = 'JMSTimestamp' THEN 'h:$.sentAtMs'
    WHEN token = 'JMSPriority' THEN 'h:$.headers.priority'
    WHEN token = 'JMSCorrelationID' THEN 'h:$.headers.correlation'
    WHEN token = 'JMSType' THEN 'h:$.headers.type'
    WHEN token = 'JMSXGroupID' THEN 'h:$.headers.group'
    WHEN token = 'JMSDeliveryMode' THEN CONCAT('s:', HEX('PERSISTENT'))
    ELSE CONCAT('p:', HEX(token))
  END;
END$$

-- Reads what follows IN.
CREATE PROCEDURE IF NOT EXISTS repcast_private.parse_list(INOUT rest TEXT, OUT step MEDIUMTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE token, literal TEXT;
  CALL next_token(rest, token);
  IF token <> '(' THEN CALL refuse_selector('expected ( after IN', CONCAT(token, rest)); END IF;
  REPEAT
    CALL next_text(rest, literal);
    SET step = CONCAT_WS(',', step, CONCAT('s:', HEX(literal)));
    CALL next_token(rest, token);
  UNTIL token <> ',' END REPEAT;
  IF token <> ')' THEN CALL refuse_selector('expected , or )', CONCAT(token, rest)); END IF;
  SET step = CONCAT('in:', step);
END$$

-- Reads what follows LIKE, and rewrites the pattern for the escape character '!'.
CREATE PROCEDURE IF NOT EXISTS repcast_private.parse_pattern(INOUT rest TEXT, OUT step MEDIUMTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE pattern, escape_mark, token, ahead, letter TEXT;
  DECLARE place INT DEFAULT 1;
  CALL next_text(rest, pattern);
  SET ahead = rest, step = 'like:';
  CALL next_token(ahead, token);
  IF UPPER(token) = 'ESCAPE' THEN
    SET rest = ahead;
    CALL next_text(rest, escape_mark);
    IF CHAR_LENGTH(escape_mark) <> 1 THEN CALL refuse_selector('ESCAPE takes one character', NULL); END IF;
  END IF;
  WHILE place <= CHAR_LENGTH(pattern) DO
    SET letter = SUBSTRING(pattern, place, 1), place = place + 1;
    IF HEX(letter) = HEX(escape_mark) THEN
      IF place > CHAR_LENGTH(pattern) THEN CALL refuse_selector('a pattern ends with its escape character', NULL); END IF;
      SET letter = CONCAT('!', SUBSTRING(pattern, place, 1)), place = place + 1;
    ELSEIF letter = '!' THEN
      SET letter = '!!';
    END IF;
    SET step = CONCAT(step, HEX(letter));
  END WHILE;
END$$
