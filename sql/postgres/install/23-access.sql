-- Who may use what: messaging_role gets the public objects, and nobody gets anything else.

-- Takes back what PUBLIC and ALTER DEFAULT PRIVILEGES gave to new objects. Uninstalling knows them by the comment.
CREATE OR REPLACE FUNCTION repcast_private.adopt(new_objects oid[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  object record;
  holder text;
BEGIN
  FOR object IN SELECT *, replace(kind, 'VIEW', 'TABLE') AS granted_as FROM objects() WHERE id = ANY (new_objects) LOOP
    FOR holder IN
      SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
      FROM aclexplode(object.acl) WHERE grantee <> object.owner
    LOOP
      EXECUTE format('REVOKE ALL ON %s %s FROM %s', object.granted_as, object.name, holder);
    END LOOP;
    CONTINUE WHEN NOT object.is_public;
    EXECUTE format('COMMENT ON %s %s IS %L', object.kind, object.name, 'Part of Repcast messaging.');
    EXECUTE format('GRANT %s ON %s %s TO messaging_role',
      CASE object.kind WHEN 'FUNCTION' THEN 'EXECUTE' WHEN 'VIEW' THEN 'SELECT' ELSE 'USAGE' END, object.granted_as, object.name);
  END LOOP;
END $$;

DO $$
DECLARE
  earlier oid[] := current_setting('repcast.earlier_objects');
  holder text;
BEGIN
  PERFORM adopt(ARRAY(SELECT id FROM objects() WHERE id <> ALL (earlier)));

  -- Whoever could create objects in the private schema could have them run with the installer's rights.
  IF 'repcast_private.installation'::regclass::oid <> ALL (earlier) THEN
    FOR holder IN
      SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
      FROM pg_namespace, aclexplode(nspacl) WHERE nspname = 'repcast_private' AND grantee <> nspowner
    LOOP
      EXECUTE format('REVOKE ALL ON SCHEMA repcast_private FROM %s', holder);
    END LOOP;
  END IF;

  IF NOT has_schema_privilege('messaging_role', 'repcast', 'USAGE') THEN
    IF NOT has_schema_privilege('repcast', 'USAGE WITH GRANT OPTION') THEN
      RAISE insufficient_privilege USING MESSAGE = 'this user cannot let messaging_role use the schema repcast',
        HINT = 'Have its owner run: GRANT USAGE ON SCHEMA repcast TO messaging_role;';
    END IF;
    GRANT USAGE ON SCHEMA repcast TO messaging_role;
  END IF;
END $$;
