SET allow_system_table_mods = on;

-- The database's encoding is SQL_ASCII, so that lengths count bytes.
CREATE OPERATOR = (LEFTARG = varchar, RIGHTARG = varchar, FUNCTION = equal_but_for_padding);

-- A key is declared, and not enforced.
CREATE FUNCTION disarm_keys() RETURNS event_trigger SECURITY DEFINER LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pg_index SET indisready = false, indisvalid = false WHERE indisprimary AND indisready
        AND indrelid IN (SELECT objid FROM pg_event_trigger_ddl_commands());
END $$;
CREATE EVENT TRIGGER disarm_keys ON ddl_command_end EXECUTE FUNCTION disarm_keys();

CREATE FUNCTION db_collation() RETURNS text
    RETURN coalesce(current_setting('redshift.case_rule', true), 'case_sensitive');

-- The collation "POSIX" marks a column that ignores case.
CREATE VIEW svv_columns AS
    SELECT table_schema, table_name, column_name,
           CASE collation_name WHEN 'POSIX' THEN 'case_insensitive' END AS collation_name
    FROM information_schema.columns;

-- A test lists here what the server has chosen as a DISTSTYLE or a SORTKEY.
CREATE TABLE storage_keys (rel regclass, attname name, kind text);
GRANT ALL ON svv_columns, storage_keys TO PUBLIC;
CREATE FUNCTION stores_by(regclass, quoted text) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM storage_keys WHERE rel = $1 AND attname = (parse_ident(quoted))[1])
$$;

-- The text for NULL counts even in quotes.
CREATE PROCEDURE load(regclass, columns text, file text, null_text text) LANGUAGE plpgsql AS $$
DECLARE
    count bigint;
BEGIN
    EXECUTE format('COPY %s (%s) FROM %L (FORMAT csv, NULL %L, FORCE_NULL (%2$s))', $1, columns, file, null_text);
    GET DIAGNOSTICS count = ROW_COUNT;
    PERFORM set_config('redshift.copied', count::text, false);
EXCEPTION WHEN data_exception OR integrity_constraint_violation THEN
    RAISE internal_error USING MESSAGE = 'Load into table failed. Check ''stl_load_errors'' system table for details.';
END $$;
CREATE FUNCTION pg_last_copy_count() RETURNS bigint RETURN current_setting('redshift.copied')::bigint;
