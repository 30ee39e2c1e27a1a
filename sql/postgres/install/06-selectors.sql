-- The grammar of selectors, and matching.

CREATE OR REPLACE FUNCTION repcast_private.binding_of(token text) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE
    WHEN token = 'OR' THEN 1
    WHEN token = 'AND' THEN 2
    WHEN token IN ('=', '<>', '<', '<=', '>', '>=', 'IS', 'NOT', 'BETWEEN', 'IN', 'LIKE') THEN 4
    WHEN token IN ('+', '-') THEN 5
    WHEN token IN ('*', '/') THEN 6
    ELSE 0 END
$$;

-- IS NULL, BETWEEN, IN or LIKE after `subject`, each with an optional NOT.
CREATE OR REPLACE FUNCTION repcast_private.parse_test(tokens text[], subject repcast_private.phrase, depth integer)
RETURNS repcast_private.phrase LANGUAGE plpgsql AS $$
DECLARE
  at integer := subject.next;
  is_null_test boolean := upper(tokens[at]) = 'IS';
  is_negated boolean := coalesce(upper(tokens[at + is_null_test::integer]) = 'NOT', false);
  keyword text;
  low phrase;
  high phrase;
  choices text[];
  path text;
BEGIN
  at := at + is_null_test::integer + is_negated::integer + 1;
  keyword := upper(tokens[at - 1]);
  IF is_null_test AND keyword IS DISTINCT FROM 'NULL' THEN
    PERFORM selector_expects('NULL', tokens[at - 1]);
  ELSIF NOT is_null_test AND (keyword IN ('BETWEEN', 'IN', 'LIKE')) IS NOT TRUE THEN
    PERFORM selector_expects('BETWEEN, IN or LIKE', tokens[at - 1]);
  ELSIF keyword <> 'BETWEEN' AND subject.type <> 'name' THEN
    PERFORM bad_selector('IS NULL, IN and LIKE follow the name of a property or a header');
  END IF;

  CASE keyword
    WHEN 'NULL' THEN
      path := format('((%1$s == %1$s) is unknown)', subject.path);
    WHEN 'BETWEEN' THEN
      low := parse_selector(tokens, at, 5, depth);
      IF upper(tokens[low.next]) IS DISTINCT FROM 'AND' THEN
        PERFORM selector_expects('AND', tokens[low.next]);
      END IF;
      high := parse_selector(tokens, low.next + 1, 5, depth);
      -- JMS defines NOT BETWEEN by two comparisons of its own, which are false for what is not a number.
      RETURN (CASE WHEN is_negated
        THEN format('(%s || %s)', comparison(subject, '<', low), comparison(subject, '>', high))
        ELSE format('(%s && %s)', comparison(subject, '>=', low), comparison(subject, '<=', high)) END,
        'condition'::text, high.next);
    WHEN 'IN' THEN
      IF tokens[at] IS DISTINCT FROM '(' THEN
        PERFORM selector_expects('(', tokens[at]);
      END IF;
      LOOP
        choices := choices || ('@ == ' || to_json(selector_text(tokens[at + 1])));
        at := at + 2;
        EXIT WHEN tokens[at] IS DISTINCT FROM ',';
      END LOOP;
      IF tokens[at] IS DISTINCT FROM ')' THEN
        PERFORM selector_expects(', or )', tokens[at]);
      END IF;
      path := format('(exists(%s ? (%s)))', subject.path, array_to_string(choices, ' || '));
      at := at + 1;
    WHEN 'LIKE' THEN
      path := like_as_regex(selector_text(tokens[at]),
        CASE WHEN upper(tokens[at + 1]) = 'ESCAPE' THEN selector_text(tokens[at + 2]) END);
      path := format('(exists(%s ? (@ like_regex %s flag "s")))', subject.path, to_json(path));
      at := at + CASE WHEN upper(tokens[at + 1]) = 'ESCAPE' THEN 3 ELSE 1 END;
  END CASE;
  RETURN (CASE WHEN is_negated THEN '(!' || path || ')' ELSE path END, 'condition'::text, at);
END $$;

-- The phrase that begins at `at`, as far as its operators bind at least as tightly as `weakest`.
CREATE OR REPLACE FUNCTION repcast_private.parse_selector(tokens text[], at integer, weakest integer, depth integer)
RETURNS repcast_private.phrase LANGUAGE plpgsql AS $$
DECLARE
  token text := upper(tokens[at]);
  binding integer;
  result phrase;
  other phrase;
BEGIN
  IF depth > 32 THEN
    PERFORM bad_selector('it is nested more than 32 deep');
  END IF;
  IF token = '(' THEN
    result := parse_selector(tokens, at + 1, 1, depth + 1);
    IF tokens[result.next] IS DISTINCT FROM ')' THEN
      PERFORM selector_expects(')', tokens[result.next]);
    END IF;
    result.next := result.next + 1;
  ELSIF token = 'NOT' THEN
    other := parse_selector(tokens, at + 1, 3, depth + 1);
    result := ('(!' || as_condition(other) || ')', 'condition'::text, other.next);
  ELSIF token IN ('+', '-') THEN
    other := parse_selector(tokens, at + 1, 7, depth + 1);
    result := ('(' || token || as_number(other, token) || ')', 'number'::text, other.next);
  ELSE
    result := selector_operand(tokens[at], at + 1);
  END IF;

  LOOP
    token := upper(tokens[result.next]);
    binding := binding_of(token);
    EXIT WHEN binding < weakest;
    IF token IN ('IS', 'NOT', 'BETWEEN', 'IN', 'LIKE') THEN
      result := parse_test(tokens, result, depth);
      CONTINUE;
    END IF;
    other := parse_selector(tokens, result.next + 1, binding + 1, depth);
    IF binding <= 2 THEN
      result.path := '(' || as_condition(result) || CASE token WHEN 'OR' THEN ' || ' ELSE ' && ' END || as_condition(other) || ')';
    ELSIF binding = 4 THEN
      result.path := comparison(result, token, other);
    ELSE
      result.path := format('(%s %s %s)', as_number(result, token), token, as_number(other, token));
    END IF;
    result.type := CASE WHEN binding <= 4 THEN 'condition' ELSE 'number' END;
    result.next := other.next;
  END LOOP;
  RETURN result;
END $$;

-- The text of the selector's jsonpath; null for no selector or an empty one, which matches everything.
CREATE OR REPLACE FUNCTION repcast_private.filter_of(selector text) RETURNS text
LANGUAGE plpgsql STRICT AS $$
DECLARE
  tokens text[] COLLATE "C";
  whole phrase;
BEGIN
  IF length(selector) > 4096 THEN
    PERFORM bad_selector('it is longer than 4096 characters');
  END IF;
  tokens := selector_tokens(selector);
  IF tokens = '{}' THEN
    RETURN NULL;
  END IF;
  whole := parse_selector(tokens, 1, 1, 0);
  IF whole.next <= cardinality(tokens) THEN
    PERFORM selector_expects('an operator or the end', tokens[whole.next]);
  END IF;
  RETURN 'strict ' || as_condition(whole);
END $$;

CREATE OR REPLACE FUNCTION repcast_private.matches(m repcast_private.messages, filter jsonpath) RETURNS boolean
LANGUAGE sql STABLE AS $$
  SELECT filter IS NULL OR jsonb_path_match(m.properties, filter, jsonb_strip_nulls(jsonb_build_object('headers',
    jsonb_build_object('JMSMessageID', m.message_id, 'JMSCorrelationID', m.correlation, 'JMSType', m.type,
      'JMSPriority', coalesce(m.priority, 4), 'JMSTimestamp', floor(extract(epoch FROM m.sent_at) * 1000),
      'JMSDeliveryMode', 'PERSISTENT', 'JMSXGroupID', m.message_group))), true) IS TRUE
$$;
