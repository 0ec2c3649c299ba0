CREATE SCHEMA sys;
GRANT USAGE ON SCHEMA sys TO PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA sys GRANT SELECT ON TABLES TO PUBLIC;

CREATE DOMAIN clob AS text;
CREATE DOMAIN blob AS bytea;
CREATE DOMAIN "RAW(1000)" AS bytea CHECK (length(VALUE) <= 1000);
CREATE DOMAIN "DATE" AS timestamp(0);

-- A large object cannot be compared, and NULL is empty in a concatenation.
CREATE FUNCTION no_comparison(anyelement, anyelement) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION 'ORA-00932: inconsistent datatypes'; END $$;
CREATE FUNCTION no_comparison(clob, clob) RETURNS boolean RETURN no_comparison(0, 0);
CREATE FUNCTION no_comparison(blob, blob) RETURNS boolean RETURN no_comparison(0, 0);
CREATE OPERATOR = (LEFTARG = clob, RIGHTARG = clob, FUNCTION = no_comparison);
CREATE OPERATOR = (LEFTARG = blob, RIGHTARG = blob, FUNCTION = no_comparison);
CREATE FUNCTION joined(text, text) RETURNS text RETURN concat($1, $2);
CREATE FUNCTION joined(text, int) RETURNS text RETURN concat($1, $2);
CREATE OPERATOR ||| (LEFTARG = text, RIGHTARG = text, FUNCTION = joined);
CREATE OPERATOR ||| (LEFTARG = text, RIGHTARG = int, FUNCTION = joined);

CREATE VIEW sys.dual AS SELECT 'X' AS dummy;
CREATE VIEW sys.product_component_version AS SELECT 'Oracle stand-in ' AS product, '19' AS version;
REVOKE CREATE ON SCHEMA public FROM PUBLIC; -- as from PostgreSQL 15 on
CREATE VIEW sys.session_privs AS SELECT 'CREATE TABLE' AS privilege WHERE has_schema_privilege('public', 'CREATE');
CREATE VIEW sys.user_tables AS
    SELECT oid, relname::text AS table_name FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace;

-- The collation "C" marks a length in bytes.
CREATE VIEW sys.user_tab_columns AS
    SELECT table_name, attname::text AS column_name, attnum AS column_id,
           CASE typname WHEN 'varchar' THEN 'VARCHAR2' WHEN 'numeric' THEN 'NUMBER' WHEN 'RAW(1000)' THEN 'RAW'
                WHEN 'float4' THEN 'BINARY_FLOAT' WHEN 'float8' THEN 'BINARY_DOUBLE'
                WHEN 'timestamp' THEN format('TIMESTAMP(%s)', atttypmod)
                WHEN 'timestamptz' THEN format('TIMESTAMP(%s) WITH TIME ZONE', atttypmod)
                ELSE upper(typname) COLLATE "default" END AS data_type,
           atttypmod - 4 AS char_length, CASE attcollation WHEN '"C"'::regcollation THEN 'B' ELSE 'C' END AS char_used,
           1000 AS data_length, (nullif(atttypmod, -1) - 4) >> 16 AS data_precision,
           (nullif(atttypmod, -1) - 4) & 255 AS data_scale, CASE WHEN attnotnull THEN 'N' ELSE 'Y' END AS nullable,
           CASE WHEN atthasdef THEN 1 END AS default_length, 'NO' AS default_on_null, NULL AS collation
    FROM sys.user_tables t JOIN pg_attribute ON attrelid = t.oid JOIN pg_type y ON y.oid = atttypid
    WHERE attnum > 0 AND NOT attisdropped;

CREATE VIEW sys.user_ind_columns AS
    SELECT table_name, relname::text AS index_name, column_name, column_position, indisprimary, data_type
    FROM sys.user_tables t JOIN pg_index ON indrelid = t.oid JOIN pg_class i ON i.oid = indexrelid
    CROSS JOIN unnest(indkey) WITH ORDINALITY AS k (column_id, column_position)
    JOIN sys.user_tab_columns USING (table_name, column_id);
CREATE VIEW sys.user_constraints AS
    SELECT DISTINCT table_name, index_name AS constraint_name, 'P' AS constraint_type, USER AS owner
    FROM sys.user_ind_columns WHERE indisprimary;
CREATE VIEW sys.all_constraints AS
    SELECT conname::text AS constraint_name, USER AS r_owner, relname::text AS r_constraint_name, 'ENABLED' AS status,
           CASE confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' ELSE 'NO ACTION' END AS delete_rule
    FROM pg_constraint JOIN pg_class i ON i.oid = conindid WHERE contype = 'f';
CREATE VIEW sys.all_triggers AS
    SELECT tgname::text AS trigger_name, USER AS table_owner, table_name,
           CASE tgenabled WHEN 'D' THEN 'DISABLED' ELSE 'ENABLED' END AS status
    FROM sys.user_tables t JOIN pg_trigger ON tgrelid = t.oid WHERE NOT tgisinternal;
CREATE VIEW sys.user_cons_columns AS
    SELECT index_name AS constraint_name, column_name, column_position AS "position" FROM sys.user_ind_columns;

CREATE FUNCTION empty_clob() RETURNS clob RETURN '';
CREATE FUNCTION empty_blob() RETURNS blob RETURN ''::bytea;
CREATE FUNCTION to_clob(text) RETURNS clob RETURN $1;
CREATE FUNCTION to_blob(bytea) RETURNS blob RETURN $1;
CREATE FUNCTION hextoraw(text) RETURNS bytea RETURN decode($1, 'hex');
CREATE FUNCTION rawtohex(bytea) RETURNS text RETURN upper(encode($1, 'hex'));
CREATE FUNCTION to_number(text) RETURNS numeric RETURN $1::numeric;
CREATE FUNCTION to_binary_float(text) RETURNS float4 RETURN $1::float4;
CREATE FUNCTION to_binary_double(text) RETURNS float8 RETURN $1::float8;
CREATE FUNCTION from_tz(timestamp, text) RETURNS timestamptz RETURN $1 AT TIME ZONE 'UTC';
CREATE FUNCTION sys_extract_utc(timestamptz) RETURNS timestamp RETURN $1 AT TIME ZONE 'UTC';
CREATE FUNCTION sys.to_timestamp(text, text) RETURNS timestamp RETURN to_timestamp($1, $2);
CREATE FUNCTION sys.to_date(text, text) RETURNS timestamp RETURN to_timestamp($1, $2);
CREATE FUNCTION sys.to_char(timestamp, text) RETURNS text RETURN to_char($1, $2);
CREATE FUNCTION sys.to_char(numeric, text) RETURNS text RETURN regexp_replace(trim_scale($1)::text, '^(-?)0\.', '\1.');
CREATE FUNCTION sys.to_char(float8) RETURNS text RETURN CASE $1 WHEN 'NaN' THEN 'Nan' WHEN 'Infinity' THEN 'Inf'
    WHEN '-Infinity' THEN '-Inf' ELSE upper(trim(to_char($1, '9.9999999999999999EEEE'))) END;
CREATE FUNCTION sys.cast_to_raw(text) RETURNS bytea RETURN convert_to($1, 'UTF8');
CREATE FUNCTION sys.compare(text, text) RETURNS int RETURN ($1 <> $2)::int;
CREATE FUNCTION sys.compare(bytea, bytea) RETURNS int RETURN ($1 <> $2)::int;

CREATE FUNCTION check_indexes() RETURNS event_trigger LANGUAGE plpgsql AS $$
DECLARE
    has_lob boolean := EXISTS (SELECT FROM sys.user_ind_columns WHERE data_type IN ('CLOB', 'BLOB'));
    has_zone boolean := EXISTS (SELECT FROM sys.user_ind_columns WHERE indisprimary AND data_type LIKE '%ZONE');
BEGIN
    CALL refuse(has_zone, 'ORA-02329: a column with a time zone cannot be in a primary key');
    CALL refuse(has_lob, 'ORA-02329: column of datatype LOB cannot be unique or a primary key');
END $$;
CREATE EVENT TRIGGER check_indexes ON ddl_command_end EXECUTE FUNCTION check_indexes();
