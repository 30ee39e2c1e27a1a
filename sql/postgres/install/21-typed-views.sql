-- A queue's own view, with typed columns.

-- The property `name`, or else that member of a JSON body, in the type of `sample`. Null if it does not fit.
CREATE OR REPLACE FUNCTION repcast.typed_field(properties jsonb, body text, name text, sample anyelement) RETURNS anyelement
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  field jsonb;
  result sample%TYPE;
BEGIN
  field := coalesce(properties -> name, body::jsonb -> name);
  result := CASE WHEN pg_typeof(sample) = 'jsonb'::regtype THEN field::text ELSE field #>> '{}' END;
  RETURN result;
EXCEPTION WHEN data_exception OR program_limit_exceeded OR statement_too_complex OR feature_not_supported THEN
  RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.drop_typed_view(target text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  name text := (settings_of(target)).view_name;
BEGIN
  IF name IS NOT NULL THEN
    EXECUTE format('DROP VIEW IF EXISTS repcast.%I', name);
    UPDATE queues SET view_name = NULL WHERE queue = target COLLATE "C";
  END IF;
END $$;

-- Only checked names, and types from this list, enter the view's definition.
CREATE OR REPLACE FUNCTION repcast_private.typed_column(name text, type text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  types CONSTANT text[] := '{text,boolean,smallint,integer,bigint,numeric,real,double precision,date,time,timestamp,timestamptz,interval,uuid,jsonb}';
  known text := types[array_position(types, lower(type))];
BEGIN
  IF name !~ '^[A-Za-z_][A-Za-z0-9_]{0,62}$' OR name IN ('message_id', 'subscription', 'state', 'sent_at', 'body') THEN
    PERFORM fail(format('%s cannot be a column''s name', shown(name)),
      'Use up to 63 letters, digits and underscores. The view already has message_id, subscription, state, sent_at and body.');
  ELSIF known IS NULL THEN
    PERFORM fail(format('the column %s cannot have the type %s', name, shown(type)),
      format('Use one of: %s.', array_to_string(types, ', ')));
  END IF;
  RETURN format('repcast.typed_field(properties, body, %L, NULL::%s) AS %I', name, known, name);
END $$;

CREATE OR REPLACE FUNCTION repcast_private.replace_typed_view(target text, columns json) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  name text := concat_ws('_', nullif(alias_of(target), 'local'), style_of(target), name_of(target));
  definitions text;
BEGIN
  IF json_typeof(columns) <> 'object' THEN
    PERFORM fail('the columns are not a JSON object', 'Write them as in {"symbol": "text", "price": "numeric"}.');
  END IF;
  SELECT string_agg(typed_column(key COLLATE "C", value), ', ' ORDER BY ordinality) INTO definitions
  FROM json_each_text(columns) WITH ORDINALITY;
  PERFORM drop_typed_view(target);
  IF definitions IS NULL THEN
    RETURN;
  ELSIF octet_length(name) > 63 THEN
    PERFORM fail(format('the view''s name %s is longer than 63 bytes', shown(name)), 'Give the queue a shorter name.');
  END IF;
  EXECUTE format('CREATE VIEW repcast.%I AS SELECT id AS message_id, subscription, state, sent_at, %s, body '
    'FROM repcast.messages WHERE endpoint = %L', name, definitions, target);
  PERFORM adopt(ARRAY[format('repcast.%I', name)::regclass::oid]);
  UPDATE queues SET view_name = name WHERE queue = target COLLATE "C";
END $$;
