CREATE SCHEMA dbo;
CREATE SCHEMA sys;
GRANT USAGE ON SCHEMA sys TO PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA sys GRANT SELECT ON TABLES TO PUBLIC;

CREATE OPERATOR = (LEFTARG = varchar, RIGHTARG = varchar, FUNCTION = equal_but_for_padding);

CREATE DOMAIN "BIT" AS smallint CHECK (VALUE IN (0, 1));
CREATE DOMAIN "VARBINARY(MAX)" AS bytea;
CREATE DOMAIN "VARBINARY(800)" AS bytea CHECK (length(VALUE) <= 800);

CREATE VIEW sys.databases AS
    SELECT current_database() AS name, 0 AS delayed_durability, 1 AS is_read_committed_snapshot_on;
CREATE VIEW sys.schemas AS SELECT oid AS schema_id, nspname AS name FROM pg_namespace WHERE nspname <> 'public';
CREATE VIEW sys.tables AS
    SELECT oid AS object_id, relname AS name, relnamespace AS schema_id FROM pg_class
    WHERE relkind = 'r' AND oid > 16383;

CREATE VIEW sys.types AS SELECT type::regtype::oid AS user_type_id, name FROM (VALUES
    ('"BIT"', 'bit'), ('int2', 'smallint'), ('int4', 'int'), ('int8', 'bigint'), ('numeric', 'decimal'),
    ('float8', 'float'), ('varchar', 'nvarchar'), ('"VARBINARY(MAX)"', 'varbinary'),
    ('"VARBINARY(800)"', 'varbinary'), ('date', 'date'), ('time', 'time'), ('timestamp', 'datetime2'),
    ('timestamptz', 'datetimeoffset'), ('uuid', 'uniqueidentifier')) AS types (type, name);

CREATE VIEW sys.columns AS
    SELECT attrelid AS object_id, attname AS name, attnum AS column_id, atttypid AS user_type_id,
           CASE WHEN atttypid = 'varchar'::regtype THEN greatest(2 * (atttypmod - 4), -1)
                WHEN atttypid = '"VARBINARY(MAX)"'::regtype THEN -1
                WHEN atttypid = '"VARBINARY(800)"'::regtype THEN 800 ELSE 17 END AS max_length,
           (atttypmod - 4) >> 16 AS "precision",
           CASE WHEN atttypid = 'numeric'::regtype THEN (atttypmod - 4) & 255 ELSE atttypmod END AS scale,
           (NOT attnotnull)::int AS is_nullable, (attgenerated <> '')::int AS is_computed, d.oid AS default_object_id
    FROM pg_attribute LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
    WHERE attnum > 0 AND NOT attisdropped;

CREATE VIEW sys.triggers AS
    SELECT tgrelid AS parent_id, tgname AS name, (tgenabled = 'D')::int AS is_disabled FROM pg_trigger WHERE NOT tgisinternal;
CREATE VIEW sys.foreign_keys AS
    SELECT conname AS name, confrelid AS referenced_object_id, 0 AS is_disabled,
           strpos('cnd', confdeltype::text) AS delete_referential_action,
           strpos('cnd', confupdtype::text) AS update_referential_action
    FROM pg_constraint WHERE contype = 'f';
CREATE VIEW sys.default_constraints AS SELECT oid AS object_id, 'DF__' || oid AS name FROM pg_attrdef;
CREATE VIEW sys.indexes AS
    SELECT indrelid AS object_id, indexrelid AS index_id, relname AS name, indisprimary::int AS is_primary_key,
           0 AS ignore_dup_key
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid;
CREATE VIEW sys.index_columns AS
    SELECT indrelid AS object_id, indexrelid AS index_id, column_id, key_ordinal
    FROM pg_index, unnest(indkey) WITH ORDINALITY AS k (column_id, key_ordinal);

CREATE FUNCTION db_name() RETURNS text RETURN current_database();
CREATE FUNCTION user_name() RETURNS text RETURN current_user;
CREATE FUNCTION quotename(text) RETURNS text RETURN quote_ident($1);
CREATE FUNCTION folded(text) RETURNS text IMMUTABLE RETURN translate($1, 'É', 'é');
CREATE FUNCTION object_id(text, text) RETURNS oid STABLE RETURN coalesce(to_regclass($1), to_regclass(folded($1)));
CREATE FUNCTION datalength(varchar) RETURNS int IMMUTABLE RETURN 2 * length($1);
CREATE FUNCTION datalength(bytea) RETURNS int IMMUTABLE RETURN length($1);
CREATE FUNCTION switchoffset(timestamptz, text) RETURNS timestamptz RETURN $1;

CREATE FUNCTION has_perms_by_name(name text, class text, privilege text) RETURNS int RETURN (CASE
    WHEN class = 'DATABASE' THEN has_database_privilege(name, 'CREATE')
    WHEN class = 'SCHEMA' THEN has_schema_privilege(name::regnamespace, 'CREATE')
    WHEN privilege = 'ALTER' THEN (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = name::regclass)
    ELSE has_table_privilege(name, privilege) END)::int;

CREATE FUNCTION as_text(date, int) RETURNS text RETURN to_char($1, 'YYYY-MM-DD');
CREATE FUNCTION as_text(time, int) RETURNS text RETURN to_char($1, 'HH24:MI:SS.US');
CREATE FUNCTION as_text(timestamp, int) RETURNS text RETURN to_char($1, 'YYYY-MM-DD HH24:MI:SS.US0');
CREATE FUNCTION as_text(float8, int) RETURNS text RETURN trim(to_char($1, '9.9999999999999999EEEE'));
CREATE FUNCTION as_text(uuid) RETURNS text RETURN upper($1::text);

CREATE PROCEDURE sp_rename(path text, bare text, kind text DEFAULT 'OBJECT') LANGUAGE plpgsql AS $$
DECLARE
    part text[] := parse_ident(path);
BEGIN
    EXECUTE format('ALTER TABLE %I.%I RENAME %s TO %I', part[1], part[2],
                   CASE kind WHEN 'COLUMN' THEN quote_ident(part[3]) ELSE '' END, bare);
END $$;

CREATE PROCEDURE drop_constraint(relation regclass, quoted text) LANGUAGE plpgsql AS $$
DECLARE
    owner name := (SELECT c.name FROM sys.columns c JOIN sys.default_constraints d
                   ON d.object_id = c.default_object_id WHERE d.name = (parse_ident(quoted))[1]);
BEGIN
    EXECUTE format('ALTER TABLE %s %s', relation, CASE WHEN owner IS NULL THEN 'DROP CONSTRAINT ' || quoted
                   ELSE format('ALTER %I DROP DEFAULT', owner) END);
END $$;

CREATE PROCEDURE drop_index(relation regclass, quoted text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DROP INDEX %s.%s', (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = relation), quoted);
END $$;

CREATE FUNCTION check_indexes() RETURNS event_trigger LANGUAGE plpgsql AS $$
DECLARE
    is_too_large boolean := EXISTS (
        SELECT FROM sys.index_columns JOIN sys.columns USING (object_id, column_id)
        WHERE max_length = -1 AND object_id IN (SELECT object_id FROM sys.tables));

    -- There it would refuse only the second of two values that differ in trailing zeros.
    merges_bytes boolean := EXISTS (
        SELECT FROM sys.indexes JOIN sys.index_columns USING (object_id, index_id)
        JOIN sys.columns USING (object_id, column_id)
        WHERE is_primary_key = 1 AND user_type_id = '"VARBINARY(800)"'::regtype);

    has_namesakes boolean := EXISTS (SELECT FROM sys.tables GROUP BY schema_id, folded(name) HAVING count(*) > 1);
BEGIN
    CALL refuse(has_namesakes, 'There is already an object of that name in the database.');
    CALL refuse(merges_bytes, 'A primary key takes 0x01 and 0x0100 for duplicates.');
    CALL refuse(is_too_large, 'Column is of a type that is invalid for use as a key column in an index.');
END $$;
CREATE EVENT TRIGGER check_indexes ON ddl_command_end EXECUTE FUNCTION check_indexes();
