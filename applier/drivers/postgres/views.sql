-- The views that read column $3 of table $2, each after those that it reads, with all that goes with them.
-- Subqueries stand for joins, for which the planner might read a whole catalog.
WITH RECURSIVE tree (oid) AS (
  SELECT to_regclass($2)::oid
  UNION SELECT relid FROM pg_partition_tree(to_regclass($2))
), readers (oid, attnum, depth) AS (
  SELECT attrelid, attnum::int, 0 FROM pg_attribute WHERE attrelid = ANY (ARRAY(TABLE tree)) AND attname = $3
  UNION
  SELECT reader, NULL, depth + 1 FROM readers, unnest(ARRAY(
    SELECT r.ev_class FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid
    WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = readers.oid
      AND d.refobjsubid = coalesce(readers.attnum, d.refobjsubid) AND d.classid = 'pg_rewrite'::regclass
      AND r.rulename = '_RETURN' AND r.ev_class <> readers.oid)) AS reader
  WHERE depth < 100
), views AS (
  SELECT c.*, c.oid::regclass AS name, depth,
    CASE c.relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind
  FROM (SELECT oid, max(depth) AS depth FROM readers WHERE depth > 0 GROUP BY oid) AS found,
    LATERAL (SELECT * FROM pg_class WHERE oid = found.oid OFFSET 0) AS c
  WHERE c.relpersistence <> 't'
)
SELECT v.name, v.kind, @is_made@,
  format('CREATE %s %s%s AS %s%s; ALTER %1$s %2$s OWNER TO %6$s', v.kind, v.name,
    (SELECT ' WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
     FROM pg_options_to_table(v.reloptions)),
    rtrim(pg_get_viewdef(v.oid), ';'), CASE v.relkind WHEN 'm' THEN ' WITH NO DATA' END, v.relowner::regrole),
  array_to_string(ARRAY(
    SELECT format('GRANT %s%s ON %s TO %s%s', privilege_type, ' (' || quote_ident(attname) || ')', v.name,
      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM (SELECT NULL, coalesce(v.relacl, acldefault('r', v.relowner))
          UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = v.oid) AS lists (attname, acl),
      aclexplode(acl)
    UNION ALL
    SELECT format('COMMENT ON %s %s%s IS %L', CASE objsubid WHEN 0 THEN v.kind ELSE 'COLUMN' END, v.name,
      '.' || quote_ident(attname), description)
    FROM pg_description LEFT JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)
    WHERE classoid = 'pg_class'::regclass AND objoid = v.oid
    UNION ALL
    SELECT format('ALTER VIEW %s ALTER %I SET DEFAULT %s', v.name, attname, pg_get_expr(adbin, adrelid))
    FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE adrelid = v.oid
    UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = v.oid
    UNION ALL SELECT pg_get_ruledef(oid) FROM pg_rewrite WHERE ev_class = v.oid AND rulename <> '_RETURN'
    UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = v.oid), '; '),
  v.relkind = 'm' AND v.relispopulated
FROM views v ORDER BY depth, v.oid
