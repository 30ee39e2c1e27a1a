-- Routines may not recurse, so operators wait on a stack: names with a space after each, the top one first.

-- 0 for what only its counterpart removes: a parenthesis, and a BETWEEN before its AND.
CREATE FUNCTION IF NOT EXISTS repcast_private.precedence_of(operator TEXT) RETURNS INT
DETERMINISTIC SQL SECURITY INVOKER
RETURN CASE
  WHEN operator = 'OR' THEN 1
  WHEN operator = 'AND' THEN 2
  WHEN operator = 'NOT' THEN 3
  WHEN operator IN ('=', '<>', '<', '<=', '>', '>=', 'within', 'outside') THEN 4
  WHEN operator IN ('+', '-') THEN 5
  WHEN operator IN ('*', '/') THEN 6
  WHEN operator IN ('minus', 'plus') THEN 7
  ELSE 0
END$$

-- Moves the waiting operators that bind at least so tightly to the program.
CREATE PROCEDURE IF NOT EXISTS repcast_private.unwind(lowest INT, INOUT waiting TEXT, INOUT program MEDIUMTEXT)
SQL SECURITY INVOKER
WHILE precedence_of(SUBSTRING_INDEX(waiting, ' ', 1)) >= lowest DO
  SET program = CONCAT_WS(' ', program, SUBSTRING_INDEX(waiting, ' ', 1));
  SET waiting = SUBSTRING(waiting, LOCATE(' ', waiting) + 1);
END WHILE$$

-- Reads IS NULL, IN, LIKE or the start of BETWEEN, each with its NOT, from `word` on.
CREATE PROCEDURE IF NOT EXISTS repcast_private.parse_predicate(
  word TEXT, INOUT rest TEXT, INOUT waiting TEXT, INOUT program MEDIUMTEXT, OUT wants_operand BOOLEAN)
SQL SECURITY INVOKER
BEGIN
  DECLARE is_null_test BOOLEAN DEFAULT word = 'IS';
  DECLARE is_negated BOOLEAN;
  DECLARE step MEDIUMTEXT;
  CALL unwind(4, waiting, program);
  IF is_null_test THEN CALL next_token(rest, word); END IF;
  SET is_negated = UPPER(word) = 'NOT', wants_operand = FALSE;
  IF is_negated THEN CALL next_token(rest, word); END IF;

  IF is_null_test THEN
    IF UPPER(word) <> 'NULL' THEN CALL refuse_selector('expected NULL', CONCAT(word, rest)); END IF;
    SET step = 'null';
  ELSEIF UPPER(word) = 'IN' THEN
    CALL parse_list(rest, step);
  ELSEIF UPPER(word) = 'LIKE' THEN
    CALL parse_pattern(rest, step);
  ELSEIF UPPER(word) = 'BETWEEN' THEN
    SET waiting = CONCAT(IF(is_negated, '?outside ', '?within '), waiting), wants_operand = TRUE;
  ELSE
    CALL refuse_selector('expected BETWEEN, IN or LIKE', CONCAT(word, rest));
  END IF;
  SET program = CONCAT_WS(' ', program, step, IF(is_negated AND NOT wants_operand, 'NOT', NULL));
END$$

-- Runs the program on types: b, n, s, or ? for a name, whose type only a message can tell.
CREATE PROCEDURE IF NOT EXISTS repcast_private.check_types(program MEDIUMTEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE types TEXT DEFAULT '';
  DECLARE operator, signature TEXT;
  WHILE program <> '' DO
    SET operator = SUBSTRING_INDEX(SUBSTRING_INDEX(program, ' ', 1), ':', 1);
    SET program = SUBSTRING(program, LOCATE(' ', CONCAT(program, ' ')) + 1);
    -- The result's type, the number of operands, and a pattern for their types.
    SET signature = CASE
      WHEN operator IN ('i', 'd') THEN 'n0'
      WHEN operator IN ('s', 'b') THEN CONCAT(operator, '0')
      WHEN operator IN ('p', 'h') THEN '?0'
      WHEN operator IN ('AND', 'OR') THEN 'b2[b?]{2}'
      WHEN operator = 'NOT' THEN 'b1[b?]'
      WHEN operator = 'null' THEN 'b1.'
      WHEN operator IN ('in', 'like') THEN 'b1[s?]'
      WHEN operator IN ('=', '<>') THEN 'b2..'
      WHEN operator IN ('<', '<=', '>', '>=') THEN 'b2[n?]{2}'
      WHEN operator IN ('within', 'outside') THEN 'b3[n?]{3}'
      WHEN operator IN ('minus', 'plus') THEN 'n1[n?]'
      ELSE 'n2[n?]{2}'
    END;
    IF types NOT REGEXP CONCAT('^', SUBSTRING(signature, 3)) THEN
      CALL refuse_selector(CONCAT(
        CASE operator WHEN 'within' THEN 'BETWEEN' WHEN 'outside' THEN 'BETWEEN' ELSE UPPER(operator) END, ' takes ',
        CASE SUBSTRING(signature, 4, 1) WHEN 'b' THEN 'conditions' WHEN 's' THEN 'text' ELSE 'numbers' END), NULL);
    END IF;
    SET types = CONCAT(LEFT(signature, 1), SUBSTRING(types, CAST(SUBSTRING(signature, 2, 1) AS UNSIGNED) + 1));
  END WHILE;
  IF types NOT IN ('b', '?') THEN CALL refuse_selector('it is a value, not a condition', NULL); END IF;
END$$

-- NULL for an empty selector, which matches everything.
CREATE FUNCTION IF NOT EXISTS repcast_private.compile_selector(selector LONGTEXT) RETURNS MEDIUMTEXT
DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  DECLARE rest, token, word TEXT;
  DECLARE waiting TEXT DEFAULT '';
  DECLARE program, step MEDIUMTEXT;
  DECLARE wants_operand BOOLEAN DEFAULT TRUE;
  IF CHAR_LENGTH(selector) > 4096 THEN CALL refuse_selector('it is longer than 4,096 characters', NULL); END IF;
  IF selector IS NULL OR selector REGEXP '^[ \\t\\r\\n\\f]*\\z' THEN RETURN NULL; END IF;
  SET rest = selector;

  tokens: LOOP
    CALL next_token(rest, token);
    SET word = UPPER(token);
    IF wants_operand AND word IN ('(', 'NOT', '-', '+') THEN
      SET waiting = CONCAT(CASE word WHEN '-' THEN 'minus' WHEN '+' THEN 'plus' ELSE word END, ' ', waiting);
    ELSEIF wants_operand THEN
      SET step = operand_step(token), wants_operand = FALSE;
      IF step IS NULL THEN CALL refuse_selector('expected a name or a value', CONCAT(token, rest)); END IF;
      SET program = CONCAT_WS(' ', program, step);
    ELSEIF word IN ('IS', 'NOT', 'IN', 'LIKE', 'BETWEEN') THEN
      CALL parse_predicate(word, rest, waiting, program, wants_operand);
    ELSEIF word IN (')', '') THEN
      CALL unwind(1, waiting, program);
      IF LEFT(waiting, 1) = '?' THEN CALL refuse_selector('BETWEEN lacks its AND', NULL); END IF;
      IF (word = '') <> (waiting = '') THEN CALL refuse_selector('its parentheses do not match', NULL); END IF;
      IF word = '' THEN LEAVE tokens; END IF;
      SET waiting = SUBSTRING(waiting, 3);
    ELSEIF precedence_of(word) > 0 THEN
      CALL unwind(precedence_of(word), waiting, program);
      SET waiting = IF(word = 'AND' AND LEFT(waiting, 1) = '?', SUBSTRING(waiting, 2), CONCAT(word, ' ', waiting));
      SET wants_operand = TRUE;
    ELSE
      CALL refuse_selector('expected an operator', CONCAT(token, rest));
    END IF;
  END LOOP;
  CALL check_types(program);
  RETURN program;
END$$
