-- Each valid index of a table, as model/index.c reads it.
SELECT json_build_object(
  'table', i.indrelid::int8,
  'name', c.relname,
  'unique', i.indisunique AND i.indimmediate,
  'identity', i.indisprimary OR i.indisreplident,
  'oddity', CASE
    WHEN m.amname NOT IN ('btree', 'hash') THEN 'it is a ' || m.amname || ' index'
    WHEN i.indexprs IS NOT NULL THEN 'it is on an expression'
    WHEN i.indpred IS NOT NULL THEN 'it is partial' END,
  'has_code', EXISTS (
    SELECT FROM pg_depend own LEFT JOIN pg_type y ON (y.tableoid, y.oid) = (refclassid, refobjid)
    WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid AND refobjid >= 16384
      AND (refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass) OR y.typtype <> 'e')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (own.refclassid, own.refobjid, 'e'))),
  'definition', substr(d, strpos(d, after_table) + length(i.indrelid::regclass::text) + 1),

  -- A column's default operator class changes with its type, and the target follows by itself.
  'form', concat_ws(' ', m.amname, i.indnkeyatts, i.indkey, i.indoption, c.reloptions,
    to_jsonb(i) -> 'indnullsnotdistinct',
    (SELECT array_agg(concat(CASE WHEN NOT o.opcdefault THEN o.opcname END, '/',
                             nullif(i.indcollation[n], a.attcollation)::regcollation,
                             ARRAY(SELECT s FROM unnest(x.attoptions) AS s WHERE s !~ '^pg_')) ORDER BY n)
     FROM generate_series(0, i.indnkeyatts - 1) AS n JOIN pg_opclass o ON o.oid = i.indclass[n]
     JOIN pg_attribute x ON x.attrelid = i.indexrelid AND x.attnum = n + 1
     LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[n]),
    regexp_replace(concat(i.indexprs, ' ', i.indpred), ':location -?\d+', '', 'g')),
  'columns', (
    SELECT json_agg(json_build_object('attnum', attnum, 'name', attname,
      'in_key', n < i.indnkeyatts, 'descends', i.indoption[n] & 1 = 1) ORDER BY n)
    FROM (SELECT i.indkey[n], n FROM generate_series(0, i.indnatts - 1) AS n
          UNION ALL
          SELECT refobjsubid, NULL FROM pg_depend
          WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid AND refobjid = i.indrelid
            AND refobjsubid <> ALL (i.indkey)) AS used (attnum, n)
    JOIN pg_attribute USING (attnum) WHERE attrelid = i.indrelid),
  'extensions', (
    SELECT json_object_agg(e.extname, n.nspname) FROM pg_depend own
    JOIN pg_depend member ON (member.classid, member.objid) = (own.refclassid, own.refobjid)
    JOIN pg_extension e ON e.oid = member.refobjid AND member.deptype = 'e'
    JOIN pg_namespace n ON n.oid = e.extnamespace
    WHERE own.classid = 'pg_class'::regclass AND own.objid = i.indexrelid))
FROM pg_index i
JOIN pg_class c ON c.oid = i.indexrelid
JOIN pg_class t ON t.oid = i.indrelid
JOIN pg_am m ON m.oid = c.relam,
pg_get_indexdef(i.indexrelid) AS d, format('%s USING ', i.indrelid::regclass) AS after_table
WHERE i.indisvalid AND t.oid >= 16384 AND t.relkind IN ('r', 'p') AND t.relpersistence = 'p'
  AND NOT t.relispartition AND d IS NOT NULL
ORDER BY i.indrelid, c.relname
