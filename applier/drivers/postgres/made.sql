-- What drops the seeds and all that depends on them, deepest first, as far as driftline has made them.
-- The index of the key, whose columns are in $2, stays.
WITH RECURSIVE found (catalog, object, attnum, depth) AS (
  SELECT catalog::regclass::oid, object::oid, attnum::int, 0 FROM (@seeds@) AS seeds (catalog, object, attnum)
  UNION
  SELECT CASE WHEN r.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END,
    coalesce(r.ev_class, d.objid), d.objsubid, depth + 1
  FROM found
  JOIN pg_depend d ON (d.refclassid, d.refobjid) = (catalog, object) AND attnum IN (0, d.refobjsubid)
  LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid AND r.rulename = '_RETURN'
  WHERE depth < 100 AND coalesce(r.ev_class, d.objid) <> object AND NOT EXISTS (
    SELECT FROM pg_class WHERE d.classid = 'pg_class'::regclass AND oid = d.objid AND relkind IN ('r', 'p', 'S'))
)
SELECT CASE
  WHEN k.contypid <> 0 THEN format('ALTER DOMAIN %s DROP CONSTRAINT IF EXISTS %I', k.contypid::regtype, k.conname)
  WHEN k.oid IS NOT NULL THEN format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', k.conrelid::regclass, k.conname)
  WHEN a.attnum IS NOT NULL THEN format('ALTER TABLE %s ALTER %I DROP EXPRESSION IF EXISTS', a.attrelid::regclass, a.attname)
  ELSE format('DROP %s IF EXISTS %s', replace(o.type, 'statistics object', 'statistics'), o.identity) END
FROM (SELECT catalog, object, max(depth) AS depth FROM found GROUP BY 1, 2) AS found
CROSS JOIN pg_identify_object(catalog, object, 0) AS o
LEFT JOIN pg_constraint k ON catalog = 'pg_constraint'::regclass AND k.oid = object
LEFT JOIN pg_index i ON i.indexrelid = CASE WHEN o.type = 'index' THEN object WHEN k.contype IN ('p', 'u', 'x') THEN k.conindid END
LEFT JOIN pg_attrdef e ON catalog = 'pg_attrdef'::regclass AND e.oid = object
LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.adrelid, e.adnum) AND a.attgenerated <> '' AND a.attinhcount = 0
WHERE (o.type ~ '(constraint|view)$|^(index|trigger|policy|rule|function|procedure|aggregate|statistics object)$'
       OR a.attnum IS NOT NULL)
  AND (@is_made@ OR concat(obj_description(i.indexrelid, 'pg_class'), '') ~ @mark@ OR i.indexrelid::regclass::text ~ @mark@)
  AND coalesce(k.coninhcount, 0) = 0 AND coalesce(k.conparentid, 0) = 0 AND k.contype IS DISTINCT FROM 'n'
  AND NOT (o.type = 'index' AND EXISTS (
    SELECT FROM pg_depend WHERE classid = catalog AND objid = object AND deptype IN ('i', 'P')))
  AND NOT (o.type = 'trigger' AND EXISTS (SELECT FROM pg_trigger WHERE oid = object AND (tgisinternal OR tgparentid <> 0)))
  AND (i.indisunique AND i.indimmediate AND i.indpred IS NULL AND i.indexprs IS NULL AND (
    SELECT array_agg(attname::text) <@ $2 AND count(*) = cardinality($2::text[]) FROM pg_attribute
    WHERE attrelid = i.indrelid AND attnum = ANY (i.indkey[:i.indnkeyatts - 1]))) IS NOT TRUE
ORDER BY k.contype IS DISTINCT FROM 'f', depth DESC
