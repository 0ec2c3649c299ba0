-- Transaction 1
CREATE SCHEMA "driftline";
CREATE TABLE "public"."kinds" ("id" integer NOT NULL, "flag" boolean DEFAULT '1', "small" smallint, "big" bigint, "price" numeric(12,2) DEFAULT 1.50, "any_number" numeric, "single" real, "double" double precision, "code" varchar(10) DEFAULT 'it''s' NOT NULL, "padded" char(3), "note" text, "bytes" bytea DEFAULT '\x00ff', "day" date DEFAULT '2024-02-29', "clock" time, "moment" timestamp, "instant" timestamptz DEFAULT '2024-02-29 12:00:00', "span" interval, "token" uuid, "document" jsonb, "list" integer[], "mood" text, PRIMARY KEY ("id"));
CREATE TABLE "public"."tags" ("tag" text NOT NULL, "uses" integer, "long" text, PRIMARY KEY ("tag"));
CREATE TABLE "public"."lines" ("line" text, "n" integer);
CREATE TABLE "public"."parts" ("region" text NOT NULL, "id" integer NOT NULL, PRIMARY KEY ("region", "id"));
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."kinds";
COPY "public"."kinds" ("id", "flag", "small", "big", "price", "any_number", "single", "double", "code", "padded", "note", "bytes", "day", "clock", "moment", "instant", "span", "token", "document", "list", "mood") FROM STDIN;
SELECT 1 FROM "public"."tags" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."tags";
SELECT 1 FROM "public"."lines" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."lines";
SELECT 1 FROM "public"."parts" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."parts";

-- Transaction 2
COPY "public"."tags" ("tag", "uses", "long") FROM STDIN;
COPY "public"."lines" ("line", "n") FROM STDIN;

-- verify
SELECT "id", "flag", "small", "big", "price", "any_number", "single", "double", "code", "padded", "note", "bytes", "day", "clock", "moment", "instant", "span", "token", "document", "list", "mood" FROM "public"."kinds";
SELECT "line", "n" FROM "public"."lines";
SELECT "region", "id" FROM "public"."parts";
SELECT "tag", "uses", "long" FROM "public"."tags";
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM "public"."lines" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM "public"."parts" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM "public"."tags" WHERE 1 = 1 LIMIT 1;

-- Transaction 3
CREATE TEMPORARY TABLE "driftline_stage" ("tag" text, "uses" integer);
COPY "driftline_stage" ("tag", "uses") FROM STDIN;
UPDATE "public"."tags" SET "uses" = driftline_stage."uses" FROM driftline_stage WHERE "public"."tags"."tag" = driftline_stage."tag";
DROP TABLE driftline_stage;

-- Transaction 4
CREATE TEMPORARY TABLE "driftline_stage" ("tag" text);
COPY "driftline_stage" ("tag") FROM STDIN;
DELETE FROM "public"."tags" USING driftline_stage WHERE "public"."tags"."tag" = driftline_stage."tag";
DROP TABLE driftline_stage;
CREATE TEMPORARY TABLE "driftline_stage" ("tag" text, "uses" integer, "long" text);
COPY "driftline_stage" ("tag", "uses", "long") FROM STDIN;
DELETE FROM "public"."tags" USING driftline_stage WHERE "public"."tags"."tag" = driftline_stage."tag";
INSERT INTO "public"."tags" ("tag", "uses", "long") SELECT "tag", "uses", "long" FROM driftline_stage;
DROP TABLE driftline_stage;

-- Transaction 5
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."kinds" WHERE "id" = 1;
COPY "public"."kinds" ("id", "flag", "small", "big", "price", "any_number", "single", "double", "code", "padded", "note", "bytes", "day", "clock", "moment", "instant", "span", "token", "document", "list", "mood") FROM STDIN;
SELECT 1 FROM "public"."lines" LIMIT 1 OFFSET 2000;
DELETE FROM "public"."lines" WHERE ctid = (SELECT ctid FROM "public"."lines" WHERE "line" IS NULL AND "n" = CAST(2 AS integer) AND CAST("n" AS text) = CAST(CAST(2 AS integer) AS text) LIMIT 1);
DELETE FROM "public"."lines" WHERE ctid = (SELECT ctid FROM "public"."lines" WHERE "line" = CAST('same' AS text) AND CAST("line" AS text) = CAST(CAST('same' AS text) AS text) AND "n" = CAST(1 AS integer) AND CAST("n" AS text) = CAST(CAST(1 AS integer) AS text) LIMIT 1);

-- Transaction 6
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."kinds" DROP COLUMN "price";
ALTER TABLE "public"."kinds" ADD COLUMN "added" integer DEFAULT 7;
ALTER TABLE "public"."kinds" ADD COLUMN "plain" text;
ALTER TABLE "public"."kinds" ALTER COLUMN "flag" DROP DEFAULT;
ALTER TABLE "public"."kinds" ALTER COLUMN "flag" SET DEFAULT '0';
ALTER TABLE "public"."kinds" ALTER COLUMN "code" DROP NOT NULL;
ALTER TABLE "public"."kinds" RENAME COLUMN "note" TO "remark";
UPDATE "public"."kinds" SET "mood" = CASE WHEN "mood" = 'up' THEN 'high' END WHERE ("mood" IN ('up'));

-- Transaction 7
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
TRUNCATE "public"."kinds";
ALTER TABLE "public"."kinds" ALTER COLUMN "padded" TYPE varchar(5) USING NULL;
COPY "public"."kinds" ("id", "flag", "small", "big", "any_number", "single", "double", "code", "padded", "remark", "bytes", "day", "clock", "moment", "instant", "span", "token", "document", "list", "mood", "added", "plain") FROM STDIN;
ALTER TABLE "public"."kinds" ALTER COLUMN "padded" TYPE varchar(20);
ALTER TABLE "public"."kinds" ADD COLUMN "driftline_rebuilt_9" text;
UPDATE "public"."kinds" SET "driftline_rebuilt_9" = CAST("code" AS text);
SELECT 1 FROM "public"."kinds" WHERE "code" IS NOT NULL AND ("driftline_rebuilt_9" IS NULL OR NOT (CAST("code" AS text) = CAST(CAST(CAST("driftline_rebuilt_9" AS character varying(10)) AS character varying(10)) AS text))) LIMIT 1;
ALTER TABLE "public"."kinds" ALTER COLUMN "driftline_rebuilt_9" SET DEFAULT 'it''s';
ALTER TABLE "public"."kinds" DROP COLUMN "code";
ALTER TABLE "public"."kinds" RENAME COLUMN "driftline_rebuilt_9" TO "code";
ALTER TABLE "public"."kinds" DROP CONSTRAINT "kinds_pkey";
ALTER TABLE "public"."kinds" ALTER COLUMN "id" TYPE bigint;
ALTER TABLE "public"."kinds" ADD PRIMARY KEY ("id");

-- Transaction 8
SELECT 1 FROM "public"."tags" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."tags" DROP CONSTRAINT "tags_pkey";
UPDATE "public"."kinds" SET "flag" = '0', "small" = 2, "big" = 2, "any_number" = 4.25, "single" = '0.5', "double" = '1e+300', "code" = 'a\b', "padded" = 'x', "remark" = '', "bytes" = '\x', "day" = '2024-01-31', "clock" = '10:30:00', "moment" = '2024-01-31 10:30:00.5', "instant" = '2024-01-31 10:30:00', "span" = '1 day', "token" = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', "document" = '{}', "list" = '{1}', "mood" = 'high', "added" = 7, "plain" = NULL WHERE "id" = 2;

-- Transaction 9
SELECT 1 FROM "public"."tags" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM "public"."parts" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM "public"."tags" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."tags" ADD PRIMARY KEY ("tag");
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
CREATE SCHEMA "archive";
ALTER TABLE "public"."kinds" SET SCHEMA "archive";
ALTER TABLE "public"."tags" RENAME TO "labels";
SELECT 1 FROM "public"."parts" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."parts" WHERE ("region" IN ('n', 'n '));

-- Transaction 10
SELECT 1 FROM "public"."lines" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."lines" DROP COLUMN "line";
ALTER TABLE "public"."lines" ADD COLUMN "driftline_no_columns" smallint;
ALTER TABLE "public"."lines" DROP COLUMN "n";
INSERT INTO "public"."lines" ("driftline_no_columns") VALUES (DEFAULT);

-- Transaction 11
SELECT 1 FROM "public"."lines" WHERE 1 = 1 LIMIT 1;
DROP TABLE "public"."lines";

-- The session, the catalog and the state
ANALYZE "public"."kinds";
BEGIN ISOLATION LEVEL READ COMMITTED;
COMMIT;
COPY "driftline"."state" ("pipeline", "key", "part", "value") FROM STDIN;
CREATE TABLE "driftline"."state" ("pipeline" varchar(64) NOT NULL, "key" varchar(120) NOT NULL, "part" integer NOT NULL, "value" varchar(1000) NOT NULL, PRIMARY KEY ("pipeline", "key", "part"));
DELETE FROM "driftline"."state" WHERE "pipeline" = 'x' AND "key" = 'x';
DROP TABLE "driftline"."state";
ROLLBACK;
SELECT "key", "part", "value", "pipeline" FROM "driftline"."state" WHERE "pipeline" <> 'x' AND "key" LIKE 'x';
SELECT "key", "part", "value", "pipeline" FROM "driftline"."state" WHERE "pipeline" = 'x' AND "key" LIKE 'x';
SELECT 'ALTER and DROP' FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT pg_has_role(c.relowner, 'USAGE');
SELECT 'CREATE' FROM pg_namespace n WHERE nspname = 'x' AND NOT has_schema_privilege(n.oid, 'CREATE');
SELECT 'CREATE' WHERE NOT has_database_privilege(current_database(), 'CREATE');
SELECT 'SELECT' FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT has_table_privilege(c.oid, 'SELECT') UNION ALL SELECT 'INSERT' FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT has_table_privilege(c.oid, 'INSERT') UNION ALL SELECT 'UPDATE' FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT has_table_privilege(c.oid, 'UPDATE') UNION ALL SELECT 'DELETE' FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT has_table_privilege(c.oid, 'DELETE') UNION ALL SELECT 'TRUNCATE' FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT has_table_privilege(c.oid, 'TRUNCATE');
SELECT 'cascade', k.conname FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_constraint k ON k.confrelid = c.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND (k.confdeltype IN ('c', 'n', 'd') OR k.confupdtype IN ('c', 'n', 'd')) UNION ALL SELECT 'rule', r.rulename FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_rewrite r ON r.ev_class = c.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND r.ev_enabled IN ('O', 'A') UNION ALL SELECT 'unlogged', c.relname FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND c.relpersistence = 'u';
SELECT 1 FROM "driftline"."state" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM pg_namespace WHERE nspname = 'x';
SELECT 1 FROM pg_proc WHERE proname = 'x';
SELECT 1 FROM pg_settings WHERE name = 'x' AND setting <> 'PG';
SELECT 1 WHERE NOT has_database_privilege(current_database(), 'TEMPORARY');
SELECT 1 WHERE current_setting('server_encoding') <> 'UTF8';
SELECT 1 WHERE current_setting('server_encoding') = 'SQL_ASCII';
SELECT a.attname, format_type(a.atttypid, a.atttypmod), CASE WHEN a.attnotnull THEN 1 ELSE 0 END, CASE WHEN a.atthasdef THEN 'default' END FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum;
SELECT k.conname, 1, a.attname FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_constraint k ON k.conrelid = c.oid JOIN pg_attribute a ON a.attrelid = c.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND k.contype = 'p' AND a.attnum = ANY (k.conkey) ORDER BY a.attnum;
SELECT pg_backend_pid();
SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'x';
SELECT set_config(name, 'display_leading_zero', false) FROM pg_settings WHERE name = 'x';
SELECT t.tgname FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_trigger t ON t.tgrelid = c.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT t.tgisinternal AND t.tgenabled IN ('O', 'A');
SELECT version(), current_user;
SELECT x.relname, a.attname FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_index i ON i.indrelid = c.oid JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_attribute a ON a.attrelid = c.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND a.attnum = ANY (i.indkey);
SET search_path = pg_catalog; SET DateStyle = 'ISO, MDY'; SET TimeZone = 'UTC'; SET IntervalStyle = postgres; SET bytea_output = hex; SET extra_float_digits = 3; SET array_nulls = on; SET standard_conforming_strings = on; SET statement_timeout = 0; SET synchronous_commit = on;
UPDATE "driftline"."state" SET "value" = "value" WHERE "key" = 'x';
UPDATE "driftline"."state" SET "value" = 'x' WHERE "pipeline" = 'x' AND "key" = 'x' AND "value" = 'x';
