-- What driftline's read mode pgoutput keeps in the source database. It takes a superuser, or the
-- nearest that a managed service has. It may be run again; "driftline drop" removes it all.
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL search_path = pg_catalog;
SET LOCAL client_min_messages = warning;
SET LOCAL standard_conforming_strings = on;
DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('driftline.capture')); END $$;
SET LOCAL lock_timeout = '500ms';

CREATE SCHEMA IF NOT EXISTS driftline;

-- Nothing here is an ordinary table. Someone else's publication of all tables would include it, and
-- stop each subscriber that lacks it.

-- A trigger turns each row into a logical message, and the row is then deleted.
CREATE UNLOGGED TABLE IF NOT EXISTS driftline.signals (body text NOT NULL);

-- Any role can emit a message, so ours are signed. A sequence is durable, and can be kept private.
CREATE SEQUENCE IF NOT EXISTS driftline.key_1 MINVALUE -9223372036854775808;
CREATE SEQUENCE IF NOT EXISTS driftline.key_2 MINVALUE -9223372036854775808;

DO $$
DECLARE
  stranger text;
BEGIN
  IF EXISTS (
    SELECT FROM pg_roles r, pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid
      AND c.relname IN ('signals', 'key_1', 'key_2', 'readers')
    WHERE n.nspname = 'driftline' AND r.oid IN (n.nspowner, c.relowner)
      AND NOT r.rolsuper AND r.rolname <> current_user)
  THEN
    RAISE 'schema "driftline" or a table in it belongs to another role'
      USING HINT = 'That role could forge changes. Make this role the owner.';
  END IF;
  FOR stranger IN
    SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl)
    WHERE oid IN ('driftline.signals'::regclass, 'driftline.key_1'::regclass, 'driftline.key_2'::regclass)
      AND grantee <> relowner
  LOOP
    EXECUTE 'REVOKE ALL ON driftline.signals, driftline.key_1, driftline.key_2 FROM ' || stranger;
  END LOOP;
  PERFORM setval(tableoid, ('x' || encode(sha256(uuid_send(gen_random_uuid())), 'hex'))::bit(64)::int8)
  FROM (SELECT tableoid, is_called FROM driftline.key_1
        UNION ALL SELECT tableoid, is_called FROM driftline.key_2) AS halves WHERE NOT is_called;

  -- Version 1 had a table of readers. Only its own functions can tell whose seal is unbroken.
  IF to_regclass('driftline.readers') IS NOT NULL THEN
    PERFORM set_config('driftline.inherited', jsonb_agg(r)::text, true)
    FROM (SELECT slot, patterns, driftline.is_intact(slot) AS is_sealed FROM driftline.readers) AS r;
  END IF;

  -- A table is in one of the two. PostgreSQL refuses an UPDATE that it cannot publish.
  IF NOT EXISTS (SELECT FROM pg_publication WHERE pubname = 'driftline_keyed') THEN
    CREATE PUBLICATION driftline_keyed;
  END IF;
  IF NOT EXISTS (SELECT FROM pg_publication WHERE pubname = 'driftline_keyless') THEN
    CREATE PUBLICATION driftline_keyless WITH (publish = 'insert, truncate');
  END IF;
  IF EXISTS (SELECT FROM pg_publication p
             WHERE pubname ~ '^driftline_key(ed|less)$' AND to_jsonb(p) ->> 'pubgencols' <> 's') THEN
    ALTER PUBLICATION driftline_keyed SET (publish_generated_columns = stored);
    ALTER PUBLICATION driftline_keyless SET (publish_generated_columns = stored);
  END IF;
END $$;

CREATE OR REPLACE FUNCTION driftline.key() RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT concat(a.last_value, ' ', b.last_value) FROM driftline.key_1 a, driftline.key_2 b
$$;

-- The signature covers the transaction, so that no message can be replayed in another.
CREATE OR REPLACE FUNCTION driftline.on_signal() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  key text := driftline.key();
  body bytea := convert_to(NEW.body, 'UTF8');
  signed text := concat_ws(' ', key, pg_current_xact_id()::xid, encode(sha256(body), 'hex'));
BEGIN
  PERFORM pg_logical_emit_message(true, 'driftline.signal',
    convert_to(encode(sha256(convert_to(signed, 'UTF8')), 'hex'), 'UTF8') || body);

  -- Decoding places a message where its record ends, so a row that came next could be sent first.
  PERFORM pg_logical_emit_message(true, 'driftline.mark', '');
  RETURN NEW;
END $$;

-- The rules of each slot are in this function's comment.
CREATE OR REPLACE FUNCTION driftline.readers() RETURNS TABLE (slot text, patterns text[], seal text)
LANGUAGE plpgsql STABLE ROWS 5 AS $$
BEGIN RETURN QUERY
  SELECT * FROM jsonb_to_recordset(obj_description('driftline.readers()'::regprocedure, 'pg_proc')::jsonb)
    AS r (slot text, patterns text[], seal text);
END $$;

-- With no rules, it removes the reader.
CREATE OR REPLACE FUNCTION driftline.set_reader(slot_name text, rules text[], its_seal text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('driftline.capture'));
  EXECUTE format('COMMENT ON FUNCTION driftline.readers IS %L', (
    SELECT jsonb_agg(r) FROM (
      SELECT * FROM driftline.readers() WHERE slot <> slot_name
      UNION ALL SELECT slot_name, rules, its_seal WHERE rules IS NOT NULL) AS r));
END $$;

-- Returns the number of the command, within its transaction, that wrote the signal.
CREATE OR REPLACE FUNCTION driftline.signal(body jsonb) RETURNS text
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
  place tid;
  command text;
BEGIN
  INSERT INTO driftline.signals VALUES (body || '{"version": 1}') RETURNING ctid, cmin INTO place, command;
  DELETE FROM driftline.signals WHERE ctid = place;
  RETURN command;
END $$;

CREATE OR REPLACE FUNCTION driftline.root(relation oid) RETURNS oid LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN coalesce((
    SELECT driftline.root(inhparent) FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
    WHERE inhrelid = relation AND c.relispartition AND NOT inhdetachpending), relation);
END $$;

-- Describes the tables. Unless the second list is NULL, only the partitions in it are looked at.
DROP FUNCTION IF EXISTS driftline.outline(oid[]);
CREATE OR REPLACE FUNCTION driftline.outline(oid[], oid[]) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET DateStyle = 'ISO, MDY' SET TimeZone = 'UTC' SET IntervalStyle = postgres SET bytea_output = hex
SET extra_float_digits = 3 SET lc_monetary = 'C' SET quote_all_identifiers = off AS $function$
BEGIN RETURN QUERY
@outline@  AND c.oid = ANY ($1);
END $function$;

-- The tables, with their children and partitions, and all that use one of them or of the types.
CREATE OR REPLACE FUNCTION driftline.dependents(tables oid[], types oid[]) RETURNS oid[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN RETURN ARRAY(
  WITH RECURSIVE family (oid) AS (
    SELECT unnest(tables)
    UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid
  ), used (type) AS (
    SELECT unnest(types || ARRAY(SELECT reltype FROM family JOIN pg_class USING (oid)))
    UNION
    SELECT CASE d.classid WHEN 'pg_type'::regclass THEN d.objid
      WHEN 'pg_class'::regclass THEN (SELECT reltype FROM pg_class WHERE oid = d.objid) END
    FROM used JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = used.type)
  SELECT c.oid FROM used JOIN pg_type t ON t.oid = used.type JOIN pg_class c ON c.oid = t.typrelid
  WHERE c.relkind IN ('r', 'p', 'f') AND c.relpersistence <> 't');
END $$;

-- Those of the relations that are not published as they should be, and where each belongs.
CREATE OR REPLACE FUNCTION driftline.misplaced(relations oid[])
RETURNS TABLE (relation oid, wanted text) LANGUAGE plpgsql STABLE AS $$
DECLARE
  -- A transaction's snapshot can be older than the table, but the relation cache is not.
  is_current bool := current_setting('transaction_isolation') = 'read committed';
BEGIN RETURN QUERY
  SELECT c.oid, w.name FROM pg_class c, LATERAL (SELECT CASE
    WHEN c.relpersistence <> 'p' OR NOT EXISTS (
      SELECT FROM pg_class r, pg_namespace n, driftline.readers(), unnest(patterns) AS pattern
      WHERE r.oid = (SELECT driftline.root(c.oid)) AND n.oid = r.relnamespace
        AND n.nspname !~ '^(pg_|information_schema$|driftline$)'
        AND (n.nspname || '.' || r.relname) ~ ('^(?:' || pattern || ')$')
        AND NOT EXISTS (SELECT FROM pg_depend
                        WHERE classid = 'pg_class'::regclass AND objid = r.oid AND deptype = 'e')
        AND NOT EXISTS (SELECT FROM pg_depend JOIN pg_extension x ON x.oid = refobjid
                        WHERE classid = 'pg_namespace'::regclass AND objid = n.oid AND deptype = 'e'
                          AND x.extname = 'pg_repack'))
    THEN NULL
    WHEN CASE
      WHEN c.relreplident = 'f'
      THEN NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v')
      -- DROP INDEX CONCURRENTLY would take it away before any trigger is allowed to write.
      WHEN c.relreplident = 'i' AND NOT EXISTS (
        SELECT FROM pg_index JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = indexrelid
        WHERE indrelid = c.oid AND indisreplident AND deptype IN ('i', 'P'))
      THEN false
      WHEN NOT is_current THEN pg_get_replica_identity_index(c.oid) IS NOT NULL
      ELSE EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indimmediate
        AND CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END) END
    THEN 'driftline_keyed' ELSE 'driftline_keyless' END OFFSET 0) AS w (name)
  WHERE c.oid = ANY (relations) AND c.relkind = 'r' AND c.oid <> 'driftline.signals'::regclass
    AND (NOT is_current
      OR w.name IS DISTINCT FROM (
        SELECT string_agg(pubname, ',') FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
        WHERE prrelid = c.oid AND pubname IN ('driftline_keyed', 'driftline_keyless'))
      OR (w.name IS NOT DISTINCT FROM 'driftline_keyless') <> EXISTS (
        SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = 'driftline_keyless' AND tgenabled = 'A'));
END $$;

CREATE OR REPLACE FUNCTION driftline.unpublish(relation regclass) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  publication text;
BEGIN
  FOR publication IN
    SELECT pubname FROM pg_publication p WHERE pubname IN ('driftline_keyed', 'driftline_keyless')
      AND (current_setting('transaction_isolation') <> 'read committed'
           OR EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = relation AND prpubid = p.oid))
  LOOP
    BEGIN
      EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', publication, relation);
    EXCEPTION WHEN undefined_object THEN
    END;
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION driftline.publish(relation regclass, wanted text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM driftline.unpublish(relation);
  IF wanted IS NOT NULL THEN
    EXECUTE format('ALTER PUBLICATION %I ADD TABLE ONLY %s', wanted, relation);
  END IF;

  -- For each row, since a statement's trigger does not fire for writes through a parent table.
  IF wanted = 'driftline_keyless' THEN
    EXECUTE format('CREATE OR REPLACE TRIGGER driftline_keyless BEFORE UPDATE OR DELETE ON %s '
                   'FOR EACH ROW EXECUTE FUNCTION driftline.on_keyless()', relation);
    EXECUTE format('ALTER TABLE ONLY %s ENABLE ALWAYS TRIGGER driftline_keyless', relation);
  ELSIF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = relation AND tgname = 'driftline_keyless') THEN
    EXECUTE format('DROP TRIGGER IF EXISTS driftline_keyless ON %s', relation);
  END IF;
END $$;

-- Signals what the relations now are. The applier has what they were.
CREATE OR REPLACE FUNCTION driftline.report(relations oid[], dropped oid[], more jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  roots oid[] := ARRAY(SELECT DISTINCT driftline.root(r) FROM unnest(relations) AS r);
  branch oid[];
  body jsonb;
BEGIN
  -- A new partition changes none of the others, of which there may be thousands.
  IF cardinality(relations) = 1 AND relations <> roots AND more -> 'created' ? relations[1]::text
    AND current_setting('transaction_isolation') = 'read committed'
    AND EXISTS (SELECT FROM pg_class WHERE oid = relations[1] AND relkind = 'r' AND relpersistence = 'p')
  THEN
    branch := ARRAY(SELECT relid FROM pg_partition_ancestors(relations[1]));
    more := more || '{"only_new_leaf": true}';
  END IF;

  -- An old snapshot shows a row that another transaction replaced beside our own version of it.
  IF current_setting('transaction_isolation') <> 'read committed' AND (
    EXISTS (SELECT FROM pg_class WHERE oid = ANY (relations) GROUP BY oid HAVING count(*) > 1)
    OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = ANY (relations)
               GROUP BY attrelid, attnum HAVING count(*) > 1))
  THEN
    RAISE 'the snapshot is older than the table';
  END IF;
  WITH tables AS (SELECT o, (o ->> 'oid')::oid AS oid FROM driftline.outline(roots, branch) AS o)
  SELECT jsonb_build_object(
    'xid', pg_current_xact_id()::text::int8,
    'snapshot', pg_current_snapshot()::text,
    'isolated', current_setting('transaction_isolation') <> 'read committed',
    'tables', (SELECT jsonb_agg(o ORDER BY oid) FROM tables),
    'gone', (SELECT jsonb_agg(jsonb_build_object('oid', oid::int8, 'cause', cause)) FROM (
      SELECT unnest(dropped), 'dropped'
      UNION ALL
      SELECT oid, CASE WHEN relispartition THEN 'attached' WHEN relpersistence = 'u' THEN 'unlogged'
        WHEN relnamespace = 'driftline'::regnamespace THEN 'moved' ELSE 'extension' END
      FROM pg_class WHERE oid = ANY (relations) AND oid NOT IN (SELECT oid FROM tables)
      ) AS g (oid, cause))) INTO body;
  PERFORM set_config('driftline.reported', driftline.signal(body || more), true);
END $$;

CREATE OR REPLACE FUNCTION driftline.on_command() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
SET client_min_messages = error SET standard_conforming_strings = on AS $$
DECLARE
  context text;
  named oid[];
  types oid[];
  schemas oid[];
  created oid[];
  dropped oid[];
  relations oid[];
BEGIN
  GET DIAGNOSTICS context = PG_CONTEXT;
  IF tg_tag ~ '^(GRANT|REVOKE|COMMENT|SECURITY|CREATE INDEX)|PUBLICATION|TRIGGER'
    OR (tg_event = 'sql_drop' AND tg_tag = 'ALTER TABLE')
    OR split_part(context, E'\n', 2) LIKE '%ALTER TABLE ONLY % ENABLE ALWAYS TRIGGER driftline_keyless%'
  THEN
    RETURN;
  END IF;

  BEGIN
    IF tg_event = 'sql_drop' THEN
      SELECT array_agg(objid) FILTER (WHERE object_type = 'table'),
        array_agg(objid) FILTER (WHERE objsubid > 0) || CASE WHEN bool_or(object_type = 'index') THEN
          ARRAY(SELECT oid FROM pg_class c WHERE relreplident = 'i' AND NOT EXISTS (
            SELECT FROM pg_index WHERE indrelid = c.oid AND indisreplident)) END
      INTO dropped, named
      FROM pg_event_trigger_dropped_objects() WHERE classid = 'pg_class'::regclass AND NOT is_temporary;
    ELSE
      SELECT array_agg(coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = objid), objid))
          FILTER (WHERE classid = 'pg_class'::regclass AND object_type <> 'sequence')
          || CASE WHEN tg_tag = 'ALTER EXTENSION' THEN ARRAY(SELECT oid FROM pg_class WHERE oid >= 16384) END,
        array_agg(objid) FILTER (WHERE classid = 'pg_type'::regclass AND tg_tag ~ '^ALTER'),
        array_agg(objid) FILTER (WHERE command_tag = 'ALTER SCHEMA'),
        array_agg(objid) FILTER (WHERE object_type = 'table' AND command_tag ~ '^(CREATE|SELECT)')
      INTO named, types, schemas, created
      FROM pg_event_trigger_ddl_commands() WHERE schema_name IS DISTINCT FROM 'pg_temp';
    END IF;

    -- Only its lock shows which table was detached.
    IF tg_tag = 'ALTER TABLE' AND EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = ANY (named)) THEN
      named := named || ARRAY(
        SELECT c.oid FROM pg_locks JOIN pg_class c ON c.oid = relation
        WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND c.relkind IN ('r', 'p'));
    END IF;
    IF schemas IS NOT NULL THEN
      named := named || ARRAY(SELECT oid FROM pg_class WHERE relnamespace = ANY (schemas));
      types := types || ARRAY(SELECT oid FROM pg_type WHERE typnamespace = ANY (schemas) AND typrelid = 0);
    END IF;
    IF num_nonnulls(named, types, dropped, nullif(current_setting('driftline.withheld', true), '')) = 0 THEN
      RETURN;
    END IF;

    relations := driftline.dependents(named, types);
    PERFORM driftline.report(relations, dropped, jsonb_build_object(
      'created', (SELECT jsonb_object_agg(r, pg_relation_size(r) > 0) FROM unnest(created) AS r),
      'shared', (types || schemas || ARRAY(
        SELECT reltype FROM pg_class WHERE oid = ANY (named) AND relkind = 'c'))::int8[],
      'unsure', ARRAY(SELECT r::int8 FROM unnest(named) AS r
                      WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = r))));
  EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'driftline could not describe a change: %', SQLERRM;
    PERFORM driftline.signal(CASE WHEN relations IS NULL THEN '{"lost": true}'
      ELSE jsonb_build_object('unsure', (relations || named || dropped)::int8[]) END);
  END;

  BEGIN
    PERFORM driftline.publish(relation, wanted) FROM driftline.misplaced(
      driftline.dependents(named, NULL) || string_to_array(current_setting('driftline.withheld', true), ',')::oid[]
      || CASE WHEN tg_tag = 'ALTER TYPE' AND named IS NOT NULL OR tg_event = 'sql_drop' THEN relations END);
    PERFORM set_config('driftline.withheld', '', true);
  EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'driftline could not publish a table: %', SQLERRM;
    PERFORM driftline.signal(jsonb_build_object('unsure', relations::int8[]));
    PERFORM driftline.unpublish(relation) FROM driftline.misplaced(relations);
  END;
EXCEPTION WHEN OTHERS THEN
  RAISE LOG 'driftline could not signal a change: %', SQLERRM;
END $$;

-- PostgreSQL refuses SET UNLOGGED, and SET EXPRESSION of a virtual column, on a published table.
-- Only the statement's text says which table is meant, so each that it may name is taken out, with
-- its partitions and children. on_command puts them back.
CREATE OR REPLACE FUNCTION driftline.on_alter() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  statement text;
  withheld oid[];
BEGIN
  GET DIAGNOSTICS statement = PG_CONTEXT;
  IF split_part(statement, E'\n', 2) LIKE '%ALTER TABLE ONLY % ENABLE ALWAYS TRIGGER driftline_keyless%' THEN
    RETURN;
  END IF;
  statement := lower(concat(statement, ';', current_query()));
  IF statement !~ 'unlogged|expression' THEN
    RETURN;
  END IF;
  withheld := ARRAY(
    SELECT DISTINCT c.oid FROM regexp_matches(statement, 'alter\s+table([^;]*)set\s+(?:unlogged|expression)', 'g') AS m,
      pg_class c
    WHERE c.relkind IN ('r', 'p') AND c.oid >= 16384 AND c.oid <> 'driftline.signals'::regclass
      AND pg_has_role(session_user, c.relowner, 'MEMBER')
      AND m[1] ~ ('[[:space:]."]' || regexp_replace(replace(lower(c.relname), '"', '""'), '[[:punct:]]', '.', 'g')
                  || '[[:space:]"*]'));
  withheld := driftline.dependents(withheld, NULL);
  PERFORM driftline.unpublish(r) FROM unnest(withheld) AS r
  WHERE EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = r);
  PERFORM set_config('driftline.withheld', array_to_string(withheld, ','), true);
EXCEPTION WHEN OTHERS THEN
  RAISE LOG 'driftline could not unpublish a table: %', SQLERRM;
END $$;

-- Names the columns that the statement has altered: those written since the last report.
CREATE OR REPLACE FUNCTION driftline.on_rewrite() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM driftline.signal(jsonb_build_object(
    'rewrite', driftline.root(c.oid)::int8,
    'computes', pg_event_trigger_table_rewrite_reason() & 6 <> 0,
    'columns', ARRAY(
      SELECT attname FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0 AND age(a.xmin) <= 0
        AND a.cmin::text::int8 >= coalesce(substring(current_setting('driftline.reported', true) FROM '^[0-9]{1,10}$')::int8, 0))))
  FROM pg_class c WHERE c.oid = pg_event_trigger_table_rewrite_oid() AND c.relpersistence = 'p';
EXCEPTION WHEN OTHERS THEN
  RAISE LOG 'driftline could not signal a rewrite: %', SQLERRM;
END $$;

CREATE OR REPLACE FUNCTION driftline.on_keyless() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  occasion text := concat_ws(' ', tg_relid, pg_relation_filenode(tg_relid), statement_timestamp());
BEGIN
  IF occasion IS DISTINCT FROM current_setting('driftline.signalled', true) THEN
    PERFORM set_config('driftline.signalled', occasion, true);
    IF to_regclass('driftline.signals') IS NOT NULL THEN
      PERFORM driftline.signal(jsonb_build_object('keyless', tg_relid::int8));
    END IF;
  END IF;
  IF tg_op = 'DELETE' THEN
    RETURN OLD;
  END IF;
  RETURN NEW;
END $$;

-- The rest is for the applier. This publishes and describes tables that it has reason to doubt.
CREATE OR REPLACE FUNCTION driftline.look(tables oid[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
SET lock_timeout = '500ms' SET standard_conforming_strings = on AS $$
DECLARE
  relations oid[] := driftline.dependents(
    coalesce(tables, ARRAY(SELECT oid FROM pg_class WHERE oid >= 16384)), NULL);
  missed int8[] := ARRAY(SELECT driftline.root(relation) FROM driftline.misplaced(relations));
BEGIN
  PERFORM driftline.publish(relation, wanted) FROM driftline.misplaced(relations);
  PERFORM driftline.report(relations,
    ARRAY(SELECT r FROM unnest(tables) AS r WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = r)),
    jsonb_build_object('asked', true, 'missed', missed));
END $$;

-- Whether everything is in place and, unless the slot is NULL, has been since before it was made.
CREATE OR REPLACE FUNCTION driftline.is_intact(slot text) RETURNS bool
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT count(*) = 4 FROM pg_event_trigger WHERE evtname ~ '^driftline_signal_' AND evtenabled = 'A')
    AND (SELECT count(*) = 2 FROM pg_publication WHERE pubinsert AND pubtruncate AND NOT pubviaroot
         AND (pubname = 'driftline_keyed' AND pubupdate AND pubdelete OR pubname = 'driftline_keyless'))
    AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'driftline.signals'::regclass AND tgenabled = 'A')
    AND (EXISTS (SELECT FROM driftline.readers() r WHERE r.slot = is_intact.slot AND seal = driftline.seal())
         OR slot IS NULL);
EXCEPTION WHEN undefined_table OR undefined_function THEN
  RETURN false;
END $$;

-- Changes if a trigger has been disabled, a publication altered or the key replaced, even for a moment.
CREATE OR REPLACE FUNCTION driftline.seal() RETURNS text LANGUAGE sql STABLE AS $$
  SELECT concat_ws(' ',
    (SELECT string_agg(xmin::text, ' ' ORDER BY evtname) FROM pg_event_trigger WHERE evtname ~ '^driftline_signal_'),
    (SELECT string_agg(xmin::text, ' ' ORDER BY oid) FROM pg_publication WHERE pubname ~ '^driftline_key(ed|less)$'),
    (SELECT string_agg(xmin::text, ' ' ORDER BY oid) FROM pg_trigger WHERE tgrelid = 'driftline.signals'::regclass),
    left(encode(sha256(convert_to(driftline.key(), 'UTF8')), 'hex'), 8))
$$;

-- Notes which tables a slot's pipeline may select, and returns those that need a look. It is
-- sealed only before it is made.
CREATE OR REPLACE FUNCTION driftline.enrol(slot_name text, rules text[]) RETURNS SETOF oid
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  BEGIN
    PERFORM '' ~ ('^(?:' || pattern || ')$') FROM unnest(rules) AS pattern;
  EXCEPTION WHEN invalid_regular_expression THEN
    rules := '{.*}';
  END;
  IF EXISTS (SELECT FROM pg_replication_slots s WHERE s.slot_name = enrol.slot_name) THEN
    PERFORM driftline.set_reader(slot, rules, seal) FROM driftline.readers()
    WHERE slot = slot_name AND patterns <> rules;
  ELSE
    PERFORM driftline.set_reader(slot_name, rules, driftline.seal());
  END IF;
  RETURN QUERY SELECT DISTINCT driftline.root(relation)
  FROM driftline.misplaced(ARRAY(SELECT oid FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't'));
END $$;

-- The last slot to go takes everything with it.
CREATE OR REPLACE FUNCTION driftline.withdraw(slot_name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('driftline.capture'));
  PERFORM driftline.set_reader(slot, NULL, NULL) FROM driftline.readers() WHERE slot = slot_name;
  IF EXISTS (SELECT FROM driftline.readers()) THEN
    PERFORM driftline.publish(relation, wanted)
    FROM driftline.misplaced(ARRAY(SELECT prrelid FROM pg_publication_rel)) WHERE wanted IS NULL;
    RETURN;
  END IF;
  DROP FUNCTION IF EXISTS driftline.on_command, driftline.on_alter, driftline.on_rewrite,
    driftline.on_keyless, driftline.on_signal CASCADE;
  DROP PUBLICATION IF EXISTS driftline_keyed, driftline_keyless;
  DROP TABLE IF EXISTS driftline.signals;
  DROP SEQUENCE IF EXISTS driftline.key_1, driftline.key_2;
  DROP FUNCTION IF EXISTS driftline.signal, driftline.root, driftline.outline, driftline.dependents,
    driftline.misplaced, driftline.unpublish, driftline.publish, driftline.report, driftline.look,
    driftline.is_intact, driftline.seal, driftline.enrol, driftline.withdraw, driftline.key,
    driftline.readers, driftline.set_reader;
  BEGIN
    DROP SCHEMA driftline;
  EXCEPTION WHEN dependent_objects_still_exist THEN -- this database is also a target
  END;
END $$;

COMMENT ON FUNCTION driftline.withdraw IS 'driftline capture, version 2';
REVOKE ALL ON FUNCTION driftline.on_command, driftline.on_alter, driftline.on_rewrite,
  driftline.on_keyless, driftline.signal, driftline.root, driftline.outline, driftline.dependents,
    driftline.misplaced, driftline.unpublish, driftline.publish, driftline.report, driftline.look,
    driftline.is_intact, driftline.seal, driftline.enrol, driftline.withdraw, driftline.key,
    driftline.on_signal, driftline.readers, driftline.set_reader FROM PUBLIC;
GRANT USAGE ON SCHEMA driftline TO @role@;
GRANT EXECUTE ON FUNCTION driftline.look, driftline.is_intact, driftline.enrol, driftline.withdraw TO @role@;

DO $$
DECLARE
  wanted record;
  reader text;
BEGIN
  -- The key is for the roles that may read the stream, whatever default privileges have granted.
  FOR reader IN SELECT grantee::regrole FROM pg_proc, aclexplode(proacl)
    WHERE oid = 'driftline.key'::regproc AND grantee <> proowner
  LOOP
    EXECUTE 'REVOKE ALL ON FUNCTION driftline.key FROM ' || reader;
  END LOOP;
  FOR reader IN SELECT grantee::regrole FROM pg_proc, aclexplode(proacl)
    WHERE oid = 'driftline.look'::regproc AND has_schema_privilege(grantee, 'driftline', 'USAGE')
  LOOP
    EXECUTE 'GRANT EXECUTE ON FUNCTION driftline.key TO ' || reader;
  END LOOP;

  IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'driftline.signals'::regclass AND tgenabled = 'A') THEN
    CREATE OR REPLACE TRIGGER emit BEFORE INSERT ON driftline.signals
      FOR EACH ROW EXECUTE FUNCTION driftline.on_signal();
    ALTER TABLE driftline.signals ENABLE ALWAYS TRIGGER emit;
  END IF;

  FOR wanted IN SELECT * FROM (VALUES
    ('driftline_signal_start', 'ddl_command_start WHEN TAG IN (''ALTER TABLE'')', 'on_alter'),
    ('driftline_signal_end', 'ddl_command_end', 'on_command'),
    ('driftline_signal_drop', 'sql_drop', 'on_command'),
    ('driftline_signal_rewrite', 'table_rewrite', 'on_rewrite')) AS t (name, event, function)
    WHERE NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = name AND evtenabled = 'A')
  LOOP
    EXECUTE format('DROP EVENT TRIGGER IF EXISTS %1$I; '
                   'CREATE EVENT TRIGGER %1$I ON %2$s EXECUTE FUNCTION driftline.%3$I(); '
                   'ALTER EVENT TRIGGER %1$I ENABLE ALWAYS', wanted.name, wanted.event, wanted.function);
  END LOOP;

  -- Version 1 published the rows of driftline.signals themselves.
  IF to_regclass('driftline.readers') IS NOT NULL THEN
    PERFORM driftline.unpublish('driftline.signals');
    ALTER TABLE driftline.signals SET UNLOGGED;
    DROP TABLE driftline.readers;
    PERFORM driftline.set_reader(slot, patterns, CASE WHEN is_sealed THEN driftline.seal() END)
    FROM jsonb_to_recordset(nullif(current_setting('driftline.inherited'), '')::jsonb)
      AS r (slot text, patterns text[], is_sealed bool);
  END IF;
END $$;
COMMIT;
