-- The parts of tables and domains that ALTER can change. Definitions are the server's own text.
-- A part's address is that of its node (schema.h), and "needs" is a node that pg_depend does not give.
WITH relations AS (
  SELECT c.*, c.oid::regclass::text AS name, '1259/' || c.oid AS address, c.relkind IN ('r', 'p') AS is_table,
    'ALTER TABLE ONLY ' || c.oid::regclass AS alter_it, 'ALTER TABLE ' || c.oid::regclass AS alter_all,
    (SELECT count(*) FROM pg_partition_ancestors(c.oid)) AS depth
  FROM pg_class c WHERE c.oid = ANY ($1::oid[])
), columns AS (
  SELECT a.*, r.relkind, r.is_table, r.relispartition, r.alter_all, r.depth, r.address AS table_address,
    r.name || '.' || quote_ident(attname) AS name, r.address || '/' || attnum AS address,
    format('%s ALTER %I', r.alter_it, attname) AS alter_it, t.typstorage,
    format_type(atttypid, atttypmod) AS type,
    ' COLLATE ' || nullif(attcollation, t.typcollation)::regcollation AS collation
  FROM relations r JOIN pg_attribute a ON attrelid = r.oid JOIN pg_type t ON t.oid = atttypid
  WHERE attnum > 0 AND NOT attisdropped
), constraints AS (
  SELECT k.*, r.relkind, r.relispartition, r.alter_all, r.depth, '2606/' || k.oid AS address,
    format('%I on %s', conname, r.name) AS name, r.name AS table_name,
    regexp_replace(pg_get_constraintdef(k.oid), ' NOT VALID$', '') AS body,
    format('%s ADD CONSTRAINT %I', r.alter_all, conname) AS add_it,
    format('%s DROP CONSTRAINT IF EXISTS %I', r.alter_all, conname) AS drop_it,

    -- Its index is a part by itself, which can be built beside the stream.
    contype = 'u' AND r.relkind = 'r' AS is_split
  FROM relations r JOIN pg_constraint k ON conrelid = r.oid WHERE r.is_table
), domains AS (
  SELECT t.*, t.oid::regtype::text AS name, 'ALTER DOMAIN ' || t.oid::regtype AS alter_it, '1247/' || t.oid AS address,

    -- A column takes on a domain without a rewrite while that has no constraint. But the server adds none to a domain
    -- that a column has inside another type.
    CASE WHEN EXISTS (SELECT FROM pg_depend LEFT JOIN pg_class c ON classid = c.tableoid AND objid = c.oid
      WHERE refclassid = t.tableoid AND (refobjid = t.typarray OR refobjid = t.oid AND (c.relkind = 'c'
        OR classid = t.tableoid AND objid <> t.typarray))) THEN 50 ELSE 150 END AS rank
  FROM pg_type t WHERE typtype = 'd' AND t.oid >= 16384
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = t.tableoid AND objid = t.oid AND deptype = 'e')
    AND typnamespace::regnamespace::text !~ '^pg_'
), parts (rank, kind, label, relation, column_name, address, needs, definition, make, unmake,
          make_aside, rename, quoted_name, is_key, is_marked, other) AS (
  SELECT rank, 'setting', 'default of domain ' || name, 0::oid, NULL::name, address, NULL, d,
    alter_it || ' SET DEFAULT ' || d, alter_it || ' DROP DEFAULT', NULL, NULL, NULL, false, false, 0::oid
  FROM domains, pg_get_expr(typdefaultbin, 0) AS d WHERE d IS NOT NULL
  UNION ALL
  SELECT rank, 'setting', 'NOT NULL of domain ' || name, 0, NULL, address, NULL, '',
    alter_it || ' SET NOT NULL', alter_it || ' DROP NOT NULL', NULL, NULL, NULL, false, false, 0
  FROM domains WHERE typnotnull
  UNION ALL
  SELECT rank, 'other', format('constraint %I on domain %s', conname, name), 0, NULL, '2606/' || k.oid, address, d,
    format('%s ADD CONSTRAINT %I %s', alter_it, conname, d),
    format('%s DROP CONSTRAINT IF EXISTS %I', alter_it, conname), NULL, NULL, NULL, false, false, 0
  FROM domains JOIN pg_constraint k ON contypid = domains.oid, pg_get_constraintdef(k.oid) AS d WHERE contype = 'c'

  UNION ALL
  SELECT 100 + depth, 'column', 'column ' || name, attrelid, attname, address, table_address, concat(type, "collation"),
    format('%s ALTER %I TYPE %s%s%s', alter_all, attname, type, "collation",
           CASE attgenerated WHEN '' THEN format(' USING %I::%s', attname, type) END),
    format('%s ALTER %I TYPE text', alter_all, attname), NULL, NULL, NULL, false, false, 0
  FROM columns WHERE is_table
  UNION ALL
  SELECT 200, 'default', 'default of ' || name, attrelid, attname, '2604/' || d.oid, NULL, e,
    alter_it || ' SET DEFAULT ' || e, alter_it || ' DROP DEFAULT', NULL, NULL, NULL, false, false, 0
  FROM columns JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum), pg_get_expr(adbin, adrelid) AS e
  WHERE attgenerated = ''
  UNION ALL
  SELECT 300 - depth, CASE s.what WHEN 'NOT NULL' THEN s.what ELSE 'setting' END, s.what || ' of ' || name, attrelid, attname, address, NULL, s.make,
    s.make, s.unmake, NULL, NULL, NULL, false, false, 0
  FROM columns c, LATERAL (
    SELECT 'NOT NULL', alter_it || ' SET NOT NULL', format('%s ALTER %I DROP NOT NULL', alter_all, attname) WHERE attnotnull
    UNION ALL
    SELECT 'storage', alter_it || ' SET STORAGE ' || (k ->> attstorage::text), alter_it || ' SET STORAGE ' || (k ->> typstorage::text)
    FROM CAST('{"p": "PLAIN", "e": "EXTERNAL", "m": "MAIN", "x": "EXTENDED"}' AS json) AS k WHERE attstorage <> typstorage
    UNION ALL
    SELECT 'compression', alter_it || ' SET COMPRESSION ' || CASE attcompression WHEN 'l' THEN 'lz4' ELSE 'pglz' END,
      alter_it || ' SET COMPRESSION DEFAULT' WHERE attcompression <> ''
    UNION ALL
    SELECT 'statistics target', alter_it || ' SET STATISTICS ' || attstattarget, alter_it || ' SET STATISTICS -1'
    WHERE attstattarget >= 0
    UNION ALL

    -- Debian's 15.20 keeps an option pg_attver of its own, which cannot be set and which pg_dump omits.
    SELECT 'option ' || option_name, format('%s SET (%I = %L)', alter_it, option_name, option_value),
      format('%s RESET (%I)', alter_it, option_name) FROM pg_options_to_table(attoptions) WHERE option_name !~ '^pg_'
    UNION ALL

    -- No ALTER can make a column purely inherited, so this goes the way of pg_upgrade.
    SELECT 'inheritance', format(u, 'attinhcount = 0', attrelid::regclass, attname), format(u, 'true', attrelid::regclass, attname)
    FROM CAST('UPDATE pg_attribute SET attislocal = %s WHERE attrelid = %L::regclass AND attname = %L' AS text) AS u
    WHERE NOT attislocal AND NOT relispartition) AS s (what, make, unmake)
  WHERE is_table

  UNION ALL
  SELECT 400, 'check', 'constraint ' || name, conrelid, NULL, address, NULL, table_name || body,
    format('%s %s NOT VALID', add_it, body), CASE WHEN coninhcount = 0 THEN drop_it END, NULL,
    format('%s RENAME CONSTRAINT %I TO ', alter_all, conname), quote_ident(conname), false, false, 0
  FROM constraints WHERE contype = 'c' AND (conislocal OR NOT relispartition)
  UNION ALL
  SELECT 500 + inhseqno, 'link', format('inheritance of %s from %s', name, inhparent::regclass), inhrelid, NULL,
    address || '/from/' || inhparent, '1259/' || inhparent, '', alter_all || ' INHERIT ' || inhparent::regclass,
    alter_all || ' NO INHERIT ' || inhparent::regclass, NULL, NULL, NULL, false, false, 0
  FROM relations JOIN pg_inherits ON inhrelid = oid WHERE is_table AND NOT relispartition
  UNION ALL
  SELECT 500, 'link', 'type of ' || name, oid, NULL, address || '/of', '1247/' || reloftype, reloftype::regtype::text,
    alter_all || ' OF ' || reloftype::regtype, alter_all || ' NOT OF', NULL, NULL, NULL, false, false, 0
  FROM relations WHERE reloftype <> 0
  UNION ALL
  SELECT 700, 'setting', 'inheritance of constraint ' || name, conrelid, NULL, address, NULL, '',
    format(u, 'coninhcount = 0', table_name, conname), format(u, 'true', table_name, conname), NULL, NULL, NULL, false, false, 0
  FROM constraints, CAST('UPDATE pg_constraint SET conislocal = %s WHERE conrelid = %L::regclass AND conname = %L' AS text) AS u
  WHERE contype = 'c' AND NOT conislocal AND NOT relispartition
  UNION ALL
  SELECT 700, 'name', 'name of NOT NULL of ' || c.name, conrelid, attname, c.address, NULL, concat(conname, ' ', conislocal),
    format('UPDATE pg_constraint SET conname = %L, conislocal = %L OR coninhcount = 0 FROM pg_attribute '
      'WHERE conrelid = %L::regclass AND contype = ''n'' AND (attrelid, attnum) = (conrelid, conkey[1]) AND attname = %L',
      conname, conislocal, table_name, attname),
    NULL, NULL, NULL, NULL, false, false, 0
  FROM constraints k JOIN columns c ON (attrelid, attnum) = (conrelid, conkey[1]) WHERE contype = 'n'

  -- A partition's come first, so that its parent finds them and need not build them.
  UNION ALL
  SELECT 1000 - 2 * r.depth, 'index', 'index ' || x.oid::regclass, indrelid, NULL, '1259/' || x.oid, NULL,
    CASE WHEN indisvalid THEN verb || body ELSE 'invalid' END, format('%s %I%s', verb, x.relname, body),
    CASE WHEN NOT x.relispartition THEN 'DROP INDEX IF EXISTS ' || x.oid::regclass END,
    CASE WHEN r.relkind <> 'p' THEN format('%s CONCURRENTLY %I%s', verb, x.relname, body) END,
    format('ALTER INDEX %s RENAME TO ', x.oid::regclass), quote_ident(x.relname), indisreplident,
    concat(obj_description(x.oid, 'pg_class'), '') ~ $2 OR x.relname ~ $2, 0
  FROM relations r JOIN pg_index ON indrelid = r.oid JOIN pg_class x ON x.oid = indexrelid, pg_get_indexdef(x.oid) AS d,
    concat('CREATE ', CASE WHEN indisunique THEN 'UNIQUE ' END, 'INDEX') AS verb,
    concat(' ON ', r.name, substr(d, strpos(d, r.name || ' USING ') + length(r.name))) AS body
  WHERE NOT EXISTS (SELECT FROM pg_constraint k WHERE conindid = x.oid AND conrelid = r.oid
                    AND (contype IN ('p', 'x') OR contype = 'u' AND r.relkind <> 'r'))
  UNION ALL
  SELECT 1001 - 2 * depth, 'constraint', 'constraint ' || name, conrelid, NULL, address,
    CASE WHEN is_split THEN '1259/' || conindid END, concat(table_name, body, CASE WHEN NOT is_split THEN x.reloptions END),
    CASE WHEN is_split THEN format('%s UNIQUE USING INDEX %I%s', add_it, conname, substring(body FROM ' DEFERRABLE[ A-Z]*$'))
      WHEN contype = 'x' OR x.reloptions IS NULL THEN add_it || ' ' || body
      ELSE format('%s %s; ALTER INDEX %s SET (%s)', add_it, body, conindid::regclass, array_to_string(x.reloptions, ', ')) END,
    CASE WHEN conparentid = 0 THEN drop_it END, NULL, format('ALTER INDEX %s RENAME TO ', conindid::regclass),
    quote_ident(conname), contype = 'p' OR indisreplident, false, 0
  FROM constraints JOIN pg_index ON indexrelid = conindid JOIN pg_class x ON x.oid = conindid WHERE contype IN ('p', 'u', 'x')
  UNION ALL
  SELECT 1100, 'foreign key', 'constraint ' || name, conrelid, NULL, address, NULL, table_name || body,
    concat(add_it, ' ', body, CASE WHEN relkind = 'r' OR NOT convalidated THEN ' NOT VALID' END), drop_it, NULL,
    format('%s RENAME CONSTRAINT %I TO ', alter_all, conname), quote_ident(conname), false, false, confrelid
  FROM constraints WHERE contype = 'f' AND conparentid = 0
  UNION ALL
  SELECT 1200, 'validation', 'validity of constraint ' || name, conrelid, NULL, address, NULL, '', v,
    CASE WHEN coninhcount = 0 THEN format('%s; %s %s NOT VALID', drop_it, add_it, body) END, v, NULL, NULL, false, false, confrelid
  FROM constraints, format('%s VALIDATE CONSTRAINT %I', alter_all, conname) AS v
  WHERE convalidated AND (contype = 'c' AND (conislocal OR NOT relispartition) OR contype = 'f' AND conparentid = 0)

  UNION ALL
  SELECT 1300, 'setting', s.what || ' of ' || name, r.oid, NULL, coalesce(s.address, r.address), NULL, s.make,
    alter_it || ' ' || s.make, alter_it || ' ' || s.unmake, NULL, NULL, NULL, false, false, 0
  FROM relations r, LATERAL (
    SELECT 'replica identity', 'REPLICA IDENTITY ' || CASE relreplident WHEN 'f' THEN 'FULL' ELSE 'NOTHING' END,
      'REPLICA IDENTITY DEFAULT', NULL WHERE is_table AND relreplident IN ('f', 'n')
    UNION ALL
    SELECT what, verb || quote_ident(x.relname), unmake, '1259/' || x.oid FROM pg_index JOIN pg_class x ON x.oid = indexrelid, LATERAL (VALUES
      (indisreplident, 'replica identity', 'REPLICA IDENTITY USING INDEX ', 'REPLICA IDENTITY DEFAULT'),
      (indisclustered, 'clustering', 'CLUSTER ON ', 'SET WITHOUT CLUSTER')) AS v (is_set, what, verb, unmake)
    WHERE indrelid = r.oid AND is_set
    UNION ALL SELECT 'row security', 'ENABLE ROW LEVEL SECURITY', 'DISABLE ROW LEVEL SECURITY', NULL WHERE relrowsecurity
    UNION ALL SELECT 'forced row security', 'FORCE ROW LEVEL SECURITY', 'NO FORCE ROW LEVEL SECURITY', NULL WHERE relforcerowsecurity
    UNION ALL

    -- They are one part, since pg_dump prints them in the order in which they were set.
    SELECT 'options', format('RESET (%s), SET (%s)', string_agg(n, ', '), string_agg(format('%s = %L', n, option_value), ', ')),
      format('RESET (%s)', string_agg(n, ', ')), NULL
    FROM (VALUES ('', r.reloptions), ('toast.', (SELECT reloptions FROM pg_class WHERE oid = r.reltoastrelid))) AS o (prefix, list),
      pg_options_to_table(list), concat(prefix, quote_ident(option_name)) AS n
    WHERE is_table HAVING count(*) > 0) AS s (what, make, unmake, address)
  UNION ALL
  SELECT 1300, 'setting', format('statistics target of column %s of index %s', attnum, indexrelid::regclass), indrelid, NULL,
    '1259/' || indexrelid, NULL, attstattarget::text, s || attstattarget, s || '-1', NULL, NULL, NULL, false, false, 0
  FROM relations JOIN pg_index ON indrelid = oid JOIN pg_attribute ON attrelid = indexrelid,
    format('ALTER INDEX %s ALTER %s SET STATISTICS ', indexrelid::regclass, attnum) AS s WHERE attstattarget >= 0

  -- These follow the triggers and rules, which come from the end of the dump.
  UNION ALL
  SELECT 2000, CASE state WHEN 'D' THEN 'setting' ELSE 'firing' END, format('%s of %s', mode, what), relation, NULL, address, NULL, '',
    format(pattern, mode), format(pattern, 'ENABLE'), NULL, NULL, NULL, false, false, 0
  FROM (
    SELECT format('trigger %I on %s', tgname, name), r.oid, '2620/' || t.oid, tgenabled,
      replace(alter_it, '%', '%%') || ' %s TRIGGER ' || replace(quote_ident(tgname), '%', '%%')
    FROM relations r JOIN pg_trigger t ON tgrelid = r.oid WHERE NOT tgisinternal OR tgparentid <> 0 AND tgconstraint = 0
    UNION ALL
    SELECT format('rule %I on %s', rulename, name), r.oid, '2618/' || w.oid, ev_enabled,
      replace(alter_it, '%', '%%') || ' %s RULE ' || replace(quote_ident(rulename), '%', '%%')
    FROM relations r JOIN pg_rewrite w ON ev_class = r.oid
    UNION ALL
    SELECT format('event trigger %I', evtname), 0, '3466/' || oid, evtenabled,
      'ALTER EVENT TRIGGER ' || replace(quote_ident(evtname), '%', '%%') || ' %s' FROM pg_event_trigger
  ) AS f (what, relation, address, state, pattern),
    LATERAL (SELECT CASE state WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END) AS m (mode)
  WHERE state <> 'O'

  -- A refresh gives it a new file, unless it is concurrent.
  UNION ALL
  SELECT 2100, 'contents', 'contents of ' || name, oid, NULL, address, NULL, $3 || relfilenode, r, r || ' WITH NO DATA', r,
    NULL, NULL, false, false, 0
  FROM relations, concat('REFRESH MATERIALIZED VIEW ', name) AS r WHERE relkind = 'm' AND relispopulated
)
SELECT * FROM parts ORDER BY rank, relation, label
