-- A table's description, from the catalog under the query's snapshot. It locks no table.
WITH collations (oid, about) AS NOT MATERIALIZED (
  -- The columns of pg_collation differ from version to version. The default, 100, goes unsaid, as
  -- does "C", 950, for the type name, 19.
  SELECT l.oid, jsonb_build_object(
    'schema', (SELECT nspname FROM pg_namespace WHERE oid = l.collnamespace), 'name', l.collname,
    'provider', CASE l.collprovider WHEN 'c' THEN 'libc' WHEN 'i' THEN 'icu' ELSE 'builtin' END,
    'deterministic', l.collisdeterministic,
    'locale', coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate'),
    'ctype', CASE l.collprovider WHEN 'c' THEN j ->> 'collctype' END, 'rules', j ->> 'collicurules')
  FROM pg_collation l, to_jsonb(l) AS j WHERE l.oid <> 100)
SELECT jsonb_build_object('oid', c.oid::int8, 'schema', n.nspname, 'table', c.relname,
  'description', jsonb_strip_nulls(jsonb_build_object(
    'key', (
      SELECT to_jsonb(ARRAY(SELECT k FROM unnest(i.indkey) WITH ORDINALITY AS u (k, place)
                            WHERE place <= i.indnkeyatts GROUP BY k ORDER BY min(place)))
      FROM pg_index i
      WHERE i.indrelid = c.oid AND i.indislive AND i.indisvalid AND i.indimmediate
        AND (i.indisprimary OR (i.indisreplident AND c.relreplident = 'i'))
      ORDER BY i.indisprimary = (c.relkind = 'p') DESC LIMIT 1),
    'columns', coalesce(columns.list, '[]'),
    'types', types.list,
    'unstreamed', storage.unstreamed,
    'notes', jsonb_build_object(
      'snapshot', pg_current_snapshot()::text,
      'schema_oid', n.oid::int8,
      'generated', columns.generated,
      'versions', columns.versions,
      'leaves', storage.leaves,
      'missing', (
        -- What rows older than a column read in it; false where partitions disagree.
        SELECT jsonb_object_agg(attnum, value) FROM (
          SELECT a.attnum, CASE
            WHEN bool_and(l.atthasmissing)
              AND count(DISTINCT array_to_string(l.attmissingval, '')) = 1
            THEN to_jsonb(min(array_to_string(l.attmissingval, ''))) ELSE 'false' END
          FROM pg_attribute l JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = l.attname
          WHERE l.attrelid = ANY (storage.oids) AND l.attnum > 0 AND NOT l.attisdropped
          GROUP BY a.attnum HAVING bool_or(l.atthasmissing)) AS m (attnum, value))))))
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (
  SELECT jsonb_agg(jsonb_build_object(
      'attnum', a.attnum, 'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod),
      'type_oid', a.atttypid::int8, 'typmod', a.atttypmod,
      'not_null', a.attnotnull AND NOT EXISTS (
        SELECT FROM pg_constraint k
        WHERE k.conrelid = c.oid AND k.contype = 'n' AND NOT k.convalidated
          AND k.conkey[1] = a.attnum),
      'generated', CASE a.attgenerated WHEN 's' THEN 'stored' WHEN 'v' THEN 'virtual'
        ELSE CASE WHEN a.attidentity <> '' THEN 'identity' END END,
      'reads', CASE WHEN a.attgenerated <> '' THEN (
        SELECT jsonb_agg(DISTINCT m[1]::int)
        FROM regexp_matches(d.adbin::text, ':varattno (\d+)', 'g') AS m) END,
      'collation', (SELECT about FROM collations
                    WHERE oid = a.attcollation AND (a.atttypid, oid) <> (19, 950)),
      'default', CASE WHEN a.attgenerated = '' AND d.oid IS NOT NULL THEN jsonb_build_object(
        'sql', sql,
        'builtin', sql !~ '::reg' AND NOT EXISTS (
          SELECT FROM pg_depend p
          WHERE p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid AND p.deptype = 'n'),
        'value', CASE
          WHEN sql IN ('true', 'false') AND a.atttypid = 'bool'::regtype THEN left(sql, 1)
          WHEN literal ~ '^-?\d*\.' AND d.adbin::text !~ '^\{CONST'
            AND a.atttypid <> ALL ('{numeric,float4,float8,varchar}'::regtype[]) THEN NULL
          ELSE literal END) END) ORDER BY a.attnum) AS list,
    jsonb_object_agg(a.attnum, CASE a.attgenerated WHEN 's' THEN 'stored'
      WHEN 'v' THEN encode(sha256(convert_to(regexp_replace(d.adbin::text, ':location -?\d+', '', 'g'),
                                             getdatabaseencoding())), 'hex') END)
      FILTER (WHERE a.attgenerated <> '') AS generated,
    jsonb_object_agg(a.attnum, a.xmin::text::int8) AS versions,
    array_agg(a.atttypid) AS types
  FROM pg_attribute a
  LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum,
  LATERAL (SELECT CASE WHEN a.attgenerated = '' THEN pg_get_expr(d.adbin, 0) END) AS e (sql),
  LATERAL (SELECT coalesce(
    substring(sql FROM '^\d+(?:\.\d+)?$'),
    replace(substring(sql FROM '^''((?:[^'']|'''')*)''::[^'':|+*/<>=-]+$'), '''''', ''''))) AS v (literal)
  WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) AS columns,
LATERAL (
  WITH RECURSIVE tree (oid, bounds) AS (
    SELECT c.oid, '[]'::jsonb
    UNION ALL
    SELECT i.inhrelid, tree.bounds || jsonb_build_object(
      'sql', (SELECT pg_get_expr(relpartbound, 0) FROM pg_class WHERE oid = i.inhrelid),
      -- The key's column, if it is one that compares as its type's = and < do.
      'column', (
        SELECT a.attname FROM pg_attribute a, pg_opclass o
        WHERE p.partnatts = 1 AND a.attrelid = p.partrelid AND a.attnum = p.partattrs[0]
          AND o.oid = p.partclass[0] AND o.opcdefault AND p.partcollation[0] = a.attcollation
          AND NOT EXISTS (SELECT FROM pg_collation
                          WHERE oid = a.attcollation AND NOT collisdeterministic)))
    FROM tree
    JOIN pg_partitioned_table p ON p.partrelid = tree.oid
    JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending /* branch */)
  SELECT array_agg(l.oid) FILTER (WHERE is_logged) AS oids,
    jsonb_object_agg(l.oid, label || jsonb_build_object('file', l.relfilenode::int8, 'bounds', tree.bounds))
      FILTER (WHERE is_logged) AS leaves,
    jsonb_agg(label || jsonb_build_object('oid', l.oid::int8,
        'kind', CASE l.relkind WHEN 'f' THEN 'foreign' ELSE 'unlogged' END) ORDER BY l.oid)
      FILTER (WHERE NOT is_logged) AS unstreamed
  FROM tree, LATERAL (SELECT * FROM pg_class WHERE oid = tree.oid OFFSET 0) AS l,
  LATERAL (SELECT l.relkind = 'r' AND l.relpersistence = 'p', jsonb_build_object(
    'schema', (SELECT nspname FROM pg_namespace WHERE oid = l.relnamespace), 'name', l.relname))
    AS facts (is_logged, label)
  WHERE l.relkind IN ('r', 'f')) AS storage,
LATERAL (
  WITH RECURSIVE needed (oid) AS (
    SELECT unnest(columns.types)
    UNION
    SELECT part FROM needed, LATERAL (
      SELECT * FROM pg_type
      WHERE oid = needed.oid AND typnamespace <> 'pg_catalog'::regnamespace OFFSET 0) AS t,
    unnest(ARRAY[t.typelem, t.typbasetype]
      || ARRAY(SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
      || ARRAY(SELECT rngtypid FROM pg_range WHERE rngmultitypid = t.oid)
      || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)) AS part)
  SELECT jsonb_agg(jsonb_build_object(
    'oid', t.oid::int8, 'schema', (SELECT nspname FROM pg_namespace WHERE oid = t.typnamespace),
    'name', t.typname, 'kind', kind,
    'extension', (
      SELECT x.extname FROM pg_depend p JOIN pg_extension x ON x.oid = p.refobjid
      WHERE p.classid = 'pg_type'::regclass AND p.objid = t.oid AND p.deptype = 'e'),
    'relation', (SELECT true FROM pg_class WHERE oid = t.typrelid AND relkind <> 'c'),
    'of', (
      SELECT jsonb_build_object('type', format_type(inner_type, t.typtypmod),
                                'type_oid', inner_type::int8, 'typmod', t.typtypmod)
      FROM (SELECT CASE kind WHEN 'array' THEN t.typelem WHEN 'domain' THEN t.typbasetype
        WHEN 'range' THEN (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
        WHEN 'multirange' THEN (SELECT rngtypid FROM pg_range WHERE rngmultitypid = t.oid)
        END) AS o (inner_type)
      WHERE inner_type IS NOT NULL),
    'collation', (SELECT about FROM pg_range JOIN collations l ON l.oid = rngcollation
                  WHERE rngtypid = t.oid AND (rngsubtype, l.oid) <> (19, 950)),
    'labels', CASE kind WHEN 'enum' THEN to_jsonb(ARRAY(
      SELECT jsonb_build_object('oid', oid::int8, 'label', enumlabel)
      FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)) END,
    'attributes', CASE kind WHEN 'composite' THEN to_jsonb(ARRAY(
      SELECT jsonb_build_object('attnum', attnum, 'name', attname,
        'type', format_type(atttypid, atttypmod), 'type_oid', atttypid::int8, 'typmod', atttypmod,
        'collation', (SELECT about FROM collations
                      WHERE oid = attcollation AND (atttypid, oid) <> (19, 950)))
      FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
      ORDER BY attnum)) END) ORDER BY t.oid) AS list
  FROM needed, LATERAL (
    SELECT * FROM pg_type
    WHERE oid = needed.oid AND typnamespace <> 'pg_catalog'::regnamespace OFFSET 0) AS t,
  LATERAL (SELECT CASE t.typtype WHEN 'c' THEN 'composite' WHEN 'd' THEN 'domain' WHEN 'e' THEN 'enum'
    WHEN 'r' THEN 'range' WHEN 'm' THEN 'multirange'
    ELSE CASE WHEN t.typsubscript = 'array_subscript_handler'::regproc THEN 'array' ELSE 'base' END
    END) AS k (kind)) AS types
WHERE (c.relkind = 'p' AND c.relpersistence <> 't' OR c.relkind = 'r' AND c.relpersistence = 'p')
  AND (NOT c.relispartition
       OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid AND inhdetachpending))
  AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'driftline')
  AND (n.nspname <> 'repack' OR NOT EXISTS (
    SELECT FROM pg_depend JOIN pg_extension x ON x.oid = refobjid
    WHERE classid = 'pg_namespace'::regclass AND objid = n.oid AND deptype = 'e' AND x.extname = 'pg_repack'))
  AND NOT EXISTS (SELECT FROM pg_depend
                  WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
