-- The tables, views and the like, with parents before their partitions. They are read by inventory.c.
SELECT c.oid, n.nspname, c.relname, c.oid::regclass, quote_ident(n.nspname), pg_get_userbyid(c.relowner), c.relkind,
  c.relpersistence = 'p',
  coalesce((SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree(c.oid)), pg_relation_size(c.oid)) < 1e6,
  @has_code@, @key_has_code@,
  a.generates,
  (SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition), bound,
  CASE bound WHEN 'DEFAULT' THEN coalesce(pg_get_partition_constraintdef(c.oid), 'true') END,
  concat_ws(E'\n', c.relkind, c.relpersistence, pg_get_partkeydef(c.oid),
    (SELECT string_agg((SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE oid = p.oid), ' < ' ORDER BY level)
     FROM pg_partition_ancestors(c.oid) WITH ORDINALITY AS p (oid, level))),
  a.columns, a.names, a.stored, a.casts, coalesce(a.shape, ''), pg_get_partkeydef(c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, pg_get_expr(c.relpartbound, c.oid) AS bound, LATERAL (
  SELECT bool_or(attgenerated <> '') AS generates,
    string_agg(concat(quote_ident(attname), nullif(attgenerated, '')::text || pg_get_expr(adbin, adrelid)), ', ' ORDER BY attnum) AS shape,
    coalesce(string_agg(concat_ws(' ', attnum, atttypid, atttypmod, attname, ''), '' ORDER BY attnum), '') AS columns,
    string_agg(quote_ident(attname), ', ' ORDER BY attname COLLATE "C") AS names,
    string_agg(quote_ident(attname), ', ' ORDER BY attnum) FILTER (WHERE attgenerated = '') AS stored,
    string_agg(format('%I::%s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
      FILTER (WHERE attgenerated = '') AS casts
  FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) AND attgenerated <> ''
  WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS a
WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|driftline$)'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')
ORDER BY (SELECT count(*) FROM pg_partition_ancestors(c.oid)), c.oid
