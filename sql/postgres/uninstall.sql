-- Removes Repcast messaging, with every waiting message. Whatever else is in the schema repcast stays, and so does
-- messaging_role, which other databases may use. It fails if a user's object depends on a public one.
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL client_min_messages = warning;

DO $$
DECLARE
  statements text[];
  statement text;
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('repcast'), hashtext('install'));
  IF to_regclass('repcast_private.installation') IS NULL THEN
    RETURN;
  END IF;

  -- In the order of their dependencies: queues' own views, routines, the other views, the private schema, the type.
  SELECT array_agg(format('DROP %s %s', kind, name) ORDER BY step) INTO statements FROM (
    SELECT kind, name, CASE
        WHEN kind = 'FUNCTION' THEN 2
        WHEN kind = 'TYPE' THEN 5
        WHEN name IN ('repcast.endpoints', 'repcast.messages', 'repcast.queues', 'repcast.subscriptions') THEN 3
        ELSE 1 END
    FROM repcast_private.objects()
    WHERE is_public AND 'Part of Repcast messaging.' = CASE kind
      WHEN 'FUNCTION' THEN obj_description(id, 'pg_proc')
      WHEN 'TYPE' THEN obj_description(to_regtype(name), 'pg_type')
      ELSE obj_description(id, 'pg_class') END
    UNION ALL
    SELECT 'SCHEMA', 'repcast_private CASCADE', 4
  ) AS ours (kind, name, step);
  FOREACH statement IN ARRAY statements LOOP
    EXECUTE statement;
  END LOOP;

  BEGIN
    DROP SCHEMA repcast;
  EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN
    -- It holds other things, or is somebody else's.
    NULL;
  END;
END $$;
