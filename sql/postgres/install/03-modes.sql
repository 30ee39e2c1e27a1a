-- The transactional modes, and messaging errors. Those are all of the class data_exception.

CREATE OR REPLACE FUNCTION repcast_private.fail(problem text, remedy text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  RAISE invalid_parameter_value USING MESSAGE = problem, HINT = remedy;
END $$;

-- A user's text, short enough for an error.
CREATE OR REPLACE FUNCTION repcast_private.shown(value text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
  SELECT coalesce('"' || left(value, 80) || CASE WHEN length(value) > 80 THEN '..."' ELSE '"' END, 'NULL')
$$;

CREATE OR REPLACE FUNCTION repcast_private.chosen_mode(setting text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  mode text := lower(setting COLLATE "C");
BEGIN
  IF mode NOT IN ('full', 'simple', 'none') THEN
    PERFORM fail(format('repcast.messaging is %s, which is not a mode', shown(setting)), 'Set it to full, simple or none.');
  END IF;
  RETURN mode;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.current_mode() RETURNS text
LANGUAGE sql AS $$
  SELECT CASE WHEN current_setting('repcast.messaging', true) <> ''
    THEN chosen_mode(current_setting('repcast.messaging')) ELSE 'full' END
$$;

-- For a handler of messaging errors: raises the error again in mode full, and warns in the others.
CREATE OR REPLACE FUNCTION repcast_private.report(state text, problem text, remedy text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF current_mode() = 'full' THEN
    RAISE USING ERRCODE = state, MESSAGE = problem, HINT = remedy;
  END IF;
  RAISE WARNING USING ERRCODE = state, MESSAGE = problem, HINT = remedy;
END $$;
