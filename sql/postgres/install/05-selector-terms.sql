-- A selector becomes a strict jsonpath over a message's properties. There a missing property makes a test unknown,
-- and &&, || and ! have three values, as JMS wants. This file has the tokens, the operands and the single tests.

CREATE OR REPLACE FUNCTION repcast_private.selector_tokens(selector text) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
  SELECT ARRAY(SELECT token[1] FROM regexp_matches(selector COLLATE "C", $re$(?x)
      '(?:[^']|'')*' | "(?:[^"]|"")+"
    | (?:[0-9]+[.]?[0-9]*|[.][0-9]+) (?:[eE][+-]?[0-9]+)? [A-Za-z0-9_]*
    | (?:[A-Za-z_$]|[^\x01-\x7f]) (?:[A-Za-z0-9_$]|[^\x01-\x7f])*
    | <> | <= | >= | \S $re$, 'g') AS token)
$$;

CREATE OR REPLACE FUNCTION repcast_private.bad_selector(problem text) RETURNS void
LANGUAGE sql AS $$
  SELECT fail('bad selector: ' || problem, 'Write a JMS selector, such as: color = ''red'' AND weight > 2.5')
$$;

CREATE OR REPLACE FUNCTION repcast_private.selector_expects(wanted text, token text) RETURNS void
LANGUAGE sql AS $$
  SELECT bad_selector(format('expected %s, but found %s', wanted, CASE WHEN token IS NULL THEN 'the end' ELSE shown(token) END))
$$;

CREATE OR REPLACE FUNCTION repcast_private.unquoted(token text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
  SELECT replace(substr(token, 2, length(token) - 2), repeat(left(token, 1), 2), left(token, 1))
$$;

CREATE OR REPLACE FUNCTION repcast_private.selector_text(token text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
  IF (token LIKE '''%''') IS NOT TRUE THEN
    PERFORM selector_expects('text in single quotes', token);
  END IF;
  RETURN unquoted(token);
END $$;

-- A literal, a header or a property. Only a number, or the output of to_json, ever enters the path.
CREATE OR REPLACE FUNCTION repcast_private.selector_operand(token text, next integer) RETURNS repcast_private.phrase
LANGUAGE plpgsql AS $$
BEGIN
  IF token LIKE '''%''' THEN
    RETURN (to_json(unquoted(token))::text, 'text'::text, next);
  ELSIF token ~* '^(?:[0-9]+l|(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:e[+-]?[0-9]{1,3})?[fd]?)$' THEN
    RETURN (rtrim(token, 'lLfFdD')::numeric::text, 'number'::text, next);
  ELSIF upper(token) IN ('TRUE', 'FALSE') THEN
    RETURN (lower(token), 'boolean'::text, next);
  ELSIF token IN ('JMSMessageID', 'JMSCorrelationID', 'JMSType', 'JMSPriority', 'JMSTimestamp', 'JMSDeliveryMode',
      'JMSXGroupID') THEN
    RETURN ('$headers.' || to_json(token), 'name'::text, next);
  ELSIF token LIKE '"%"' THEN
    RETURN ('$.' || to_json(unquoted(token)), 'name'::text, next);
  ELSIF token ~ $re$^(?:[A-Za-z_$]|[^\x01-\x7f])$re$
      AND upper(token) NOT IN ('NULL', 'NOT', 'AND', 'OR', 'BETWEEN', 'LIKE', 'IN', 'IS', 'ESCAPE') THEN
    RETURN ('$.' || to_json(token), 'name'::text, next);
  END IF;
  PERFORM selector_expects('a name or a value', token);
END $$;

-- JMS makes a test of unlike types false, where jsonpath makes it unknown. `x == x` is true if x has a value.
CREATE OR REPLACE FUNCTION repcast_private.typed_test(test text, one text, other text) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT format('((%1$s) && !((%1$s) is unknown && %2$s == %2$s && %3$s == %3$s))', test, one, other)
$$;

CREATE OR REPLACE FUNCTION repcast_private.as_condition(operand repcast_private.phrase) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
  IF operand.type IN ('number', 'text') THEN
    PERFORM selector_expects('a condition', operand.type);
  END IF;
  RETURN CASE operand.type WHEN 'condition' THEN operand.path
    ELSE typed_test(operand.path || ' == true', operand.path, 'true') END;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.as_number(operand repcast_private.phrase, operator text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
  IF operand.type NOT IN ('number', 'name') THEN
    PERFORM bad_selector(format('%s takes only numbers', operator));
  END IF;
  RETURN operand.path;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.comparison(one repcast_private.phrase, operator text, other repcast_private.phrase)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  IF operator NOT IN ('=', '<>') THEN
    -- The unary plus fails on text and booleans, which have no order in JMS.
    RETURN typed_test(format('(+%s) %s (+%s)', as_number(one, operator), operator, as_number(other, operator)),
      one.path, other.path);
  END IF;
  IF 'condition' IN (one.type, other.type) THEN
    PERFORM bad_selector(format('%s compares values, not conditions', operator));
  END IF;
  RETURN typed_test(one.path || CASE operator WHEN '=' THEN ' == ' ELSE ' != ' END || other.path, one.path, other.path);
END $$;

CREATE OR REPLACE FUNCTION repcast_private.like_as_regex(pattern text, escape_with text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  regex text := '';
  letter text;
  is_escaped boolean := false;
  follows_wildcard boolean := false;
BEGIN
  IF length(escape_with) <> 1 THEN
    PERFORM bad_selector('ESCAPE takes one character');
  END IF;
  FOREACH letter IN ARRAY string_to_array(pattern, NULL) LOOP
    IF letter = escape_with AND NOT is_escaped THEN
      is_escaped := true;
      CONTINUE;
    END IF;
    regex := regex || CASE
      WHEN letter = '%' AND NOT is_escaped THEN CASE WHEN follows_wildcard THEN '' ELSE '.*' END
      WHEN letter = '_' AND NOT is_escaped THEN '.'
      WHEN strpos(E'\\^$.|?*+()[]{}', letter) > 0 THEN E'\\' || letter
      ELSE letter END;
    -- A long run of wildcards would not compile.
    follows_wildcard := letter = '%' AND NOT is_escaped;
    is_escaped := false;
  END LOOP;
  IF is_escaped THEN
    PERFORM bad_selector('a LIKE pattern ends with its escape character');
  END IF;
  RETURN '^' || regex || '$';
END $$;
