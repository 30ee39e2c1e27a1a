-- Checks what is installed, and creates the role and the schemas. All files run in one transaction.

-- Every routine runs with this path, so the scripts name internal objects without their schema.
SET LOCAL search_path = pg_catalog, repcast_private, pg_temp;
SET LOCAL client_min_messages = warning;

DO $$
DECLARE
  installed integer;
  lent record;
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('repcast'), hashtext('install'));
  IF current_setting('server_version_num')::integer < 140000 THEN
    RAISE 'Repcast messaging needs PostgreSQL 14 or later' USING HINT = 'Upgrade the server.';
  END IF;

  -- A schema's owner can replace what is in it, and the routines would run that with the installer's rights.
  FOR lent IN
    SELECT nspname AS schema, nspowner::regrole AS owner FROM pg_namespace
    WHERE nspname IN ('repcast', 'repcast_private') AND NOT pg_has_role(nspowner, current_user, 'MEMBER')
  LOOP
    RAISE insufficient_privilege USING
      MESSAGE = format('the schema %s belongs to %s, who would gain the rights of %I', lent.schema, lent.owner, current_user),
      HINT = format('Install as that user, after SET ROLE %2$s. Or, before the first installation, run: '
        'ALTER SCHEMA %1$s OWNER TO %3$I; GRANT USAGE, CREATE ON SCHEMA %1$s TO %2$s;', lent.schema, lent.owner, current_user);
  END LOOP;

  IF to_regclass('repcast_private.installation') IS NOT NULL THEN
    SELECT version INTO installed FROM repcast_private.installation;
  ELSIF to_regnamespace('repcast_private') IS NOT NULL THEN
    RAISE 'the schema repcast_private exists, and is not Repcast''s' USING HINT = 'Rename or drop it.';
  END IF;
  IF installed > 1 THEN
    RAISE 'this database has version % of Repcast messaging, which is newer than this script''s version 1', installed
      USING HINT = 'Use the newer Repcast, or uninstall first, which deletes the waiting messages.';
  END IF;

  IF to_regrole('messaging_role') IS NULL THEN
    BEGIN
      CREATE ROLE messaging_role NOLOGIN;
    EXCEPTION
      -- An installation in another database was quicker.
      WHEN duplicate_object OR unique_violation THEN NULL;
      WHEN insufficient_privilege THEN
        RAISE insufficient_privilege USING MESSAGE = 'the role messaging_role is missing, and this user cannot create it',
          HINT = 'Have an administrator run: CREATE ROLE messaging_role;';
    END;
  END IF;

  IF to_regnamespace('repcast') IS NULL THEN
    CREATE SCHEMA repcast;
  END IF;
  IF installed IS NULL THEN
    CREATE SCHEMA repcast_private;
  END IF;
END $$;

-- The routines, relations and types in the two schemas.
CREATE OR REPLACE FUNCTION repcast_private.objects()
RETURNS TABLE (id oid, kind text, name text, is_public boolean, owner oid, acl aclitem[])
LANGUAGE sql STABLE AS $$
  SELECT o.id, o.kind, o.name, n.nspname = 'repcast', o.owner, o.acl
  FROM (
    SELECT oid, 'FUNCTION', oid::regprocedure::text, pronamespace, proowner, coalesce(proacl, acldefault('f', proowner))
    FROM pg_proc
    UNION ALL
    SELECT oid, CASE relkind WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' WHEN 'S' THEN 'SEQUENCE' ELSE 'TYPE' END,
      oid::regclass::text, relnamespace, relowner, relacl
    FROM pg_class WHERE relkind IN ('r', 'v', 'S', 'c')
  ) AS o (id, kind, name, schema, owner, acl)
  JOIN pg_namespace n ON n.oid = o.schema
  WHERE n.nspname IN ('repcast', 'repcast_private')
$$;

-- The last file sets the rights of what this run creates, and leaves the rest as the administrator has set it.
DO $$
BEGIN
  PERFORM set_config('repcast.earlier_objects', coalesce(array_agg(id), '{}')::text, true)
  FROM objects() WHERE is_public OR to_regclass('repcast_private.installation') IS NOT NULL;
END $$;
