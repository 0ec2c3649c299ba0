-- Transaction 1
CREATE SCHEMA "driftline";
CREATE TABLE "public"."kinds" ("id" INTEGER NOT NULL, "flag" BOOLEAN DEFAULT '1', "small" SMALLINT, "big" BIGINT, "price" DECIMAL(12,2) DEFAULT 1.50, "any_number" DECIMAL(38,10), "single" DOUBLE PRECISION, "double" DOUBLE PRECISION, "code" VARCHAR(40) DEFAULT 'it''s', "padded" VARCHAR(12), "note" VARCHAR(65535), "bytes" VARCHAR(65535) DEFAULT '\\x00ff', "day" DATE DEFAULT '2024-02-29', "clock" TIME, "moment" TIMESTAMP, "instant" TIMESTAMPTZ DEFAULT '2024-02-29 12:00:00', "span" VARCHAR(100), "token" VARCHAR(36), "document" VARCHAR(65535), "list" VARCHAR(65535), "mood" VARCHAR(63), PRIMARY KEY ("id"));
CREATE TABLE "public"."tags" ("tag" VARCHAR(65535), "uses" INTEGER, "long" VARCHAR(65535));
CREATE TABLE "public"."lines" ("line" VARCHAR(65535), "n" INTEGER);
CREATE TABLE "public"."parts" ("region" VARCHAR(65535), "id" INTEGER);
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."kinds";
INSERT INTO "public"."kinds" ("id", "flag", "small", "big", "price", "any_number", "single", "double", "code", "padded", "note", "bytes", "day", "clock", "moment", "instant", "span", "token", "document", "list", "mood") VALUES (1, '0', 1, 2, 3.50, 4.25, '0.5', '1e+300', 'a\\b', 'x  ', '', '\\x', '2024-01-31', '10:30:00', '2024-01-31 10:30:00.5', '2024-01-31 10:30:00', '1 day', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{}', '{1}', 'up');
SELECT 1 FROM "public"."tags" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."tags";
SELECT 1 FROM "public"."lines" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."lines";
SELECT 1 FROM "public"."parts" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."parts";

-- Transaction 2
CREATE TEMPORARY TABLE "driftline_stage" ("tag" VARCHAR(65535), "uses" INTEGER, "long" VARCHAR(65535));
INSERT INTO "driftline_stage" ("tag", "uses", "long") VALUES ('1', 0, 'xxx'), ('2', 0, 'xxx'), ('3', 0, 'xxx'), ('4', 0, 'xxx'), ('5', 0, 'xxx'), ('6', 0, 'xxx'), ('7', 0, 'xxx'), ('8', 0, 'xxx');
DELETE FROM "public"."tags" USING driftline_stage WHERE "public"."tags"."tag" = driftline_stage."tag" AND OCTET_LENGTH("public"."tags"."tag") = OCTET_LENGTH(driftline_stage."tag");
INSERT INTO "public"."tags" ("tag", "uses", "long") SELECT "tag", "uses", "long" FROM driftline_stage;
DROP TABLE driftline_stage;
INSERT INTO "public"."lines" ("line", "n") VALUES ('same', 1), ('same', 1), (NULL, 2);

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
CREATE TEMPORARY TABLE "driftline_stage" ("tag" VARCHAR(65535), "uses" INTEGER);
INSERT INTO "driftline_stage" ("tag", "uses") VALUES ('1', 1), ('2', 1), ('3', 1), ('4', 1), ('5', 1), ('6', 1), ('7', 1), ('8', 1);
UPDATE "public"."tags" SET "uses" = driftline_stage."uses" FROM driftline_stage WHERE "public"."tags"."tag" = driftline_stage."tag" AND OCTET_LENGTH("public"."tags"."tag") = OCTET_LENGTH(driftline_stage."tag");
DROP TABLE driftline_stage;

-- Transaction 4
CREATE TEMPORARY TABLE "driftline_stage" ("tag" VARCHAR(65535));
INSERT INTO "driftline_stage" ("tag") VALUES ('5'), ('6'), ('7'), ('8');
DELETE FROM "public"."tags" USING driftline_stage WHERE "public"."tags"."tag" = driftline_stage."tag" AND OCTET_LENGTH("public"."tags"."tag") = OCTET_LENGTH(driftline_stage."tag");
DROP TABLE driftline_stage;
CREATE TEMPORARY TABLE "driftline_stage" ("tag" VARCHAR(65535), "uses" INTEGER, "long" VARCHAR(65535));
INSERT INTO "driftline_stage" ("tag", "uses", "long") VALUES ('1', 1, 'short'), ('2', 1, 'short'), ('3', 1, 'short'), ('4', 1, 'short');
DELETE FROM "public"."tags" USING driftline_stage WHERE "public"."tags"."tag" = driftline_stage."tag" AND OCTET_LENGTH("public"."tags"."tag") = OCTET_LENGTH(driftline_stage."tag");
INSERT INTO "public"."tags" ("tag", "uses", "long") SELECT "tag", "uses", "long" FROM driftline_stage;
DROP TABLE driftline_stage;

-- Transaction 5
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."kinds" WHERE "id" = 1;
DELETE FROM "public"."kinds" WHERE "id" = 2;
INSERT INTO "public"."kinds" ("id", "flag", "small", "big", "price", "any_number", "single", "double", "code", "padded", "note", "bytes", "day", "clock", "moment", "instant", "span", "token", "document", "list", "mood") VALUES (2, '0', 1, 2, 3.50, 4.25, '0.5', '1e+300', 'a\\b', 'x  ', '', '\\x', '2024-01-31', '10:30:00', '2024-01-31 10:30:00.5', '2024-01-31 10:30:00', '1 day', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{}', '{1}', 'up');
SELECT count(*) FROM "public"."lines" WHERE "line" IS NULL AND "n" = 2;
DELETE FROM "public"."lines" WHERE "line" IS NULL AND "n" = 2;
SELECT count(*) FROM "public"."lines" WHERE "line" = 'same' AND OCTET_LENGTH("line") = OCTET_LENGTH('same') AND "n" = 1;
CREATE TEMPORARY TABLE driftline_twins AS SELECT * FROM "public"."lines" WHERE "line" = 'same' AND OCTET_LENGTH("line") = OCTET_LENGTH('same') AND "n" = 1;
DELETE FROM "public"."lines" WHERE "line" = 'same' AND OCTET_LENGTH("line") = OCTET_LENGTH('same') AND "n" = 1;
INSERT INTO "public"."lines" SELECT * FROM driftline_twins LIMIT 1;
DROP TABLE driftline_twins;

-- Transaction 6
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."kinds" DROP COLUMN "price";
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."kinds" ADD COLUMN "added" INTEGER DEFAULT 7;
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."kinds" ADD COLUMN "plain" VARCHAR(65535);
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."kinds" RENAME COLUMN "note" TO "remark";
UPDATE "public"."kinds" SET "mood" = CASE WHEN "mood" = 'up' AND OCTET_LENGTH("mood") = OCTET_LENGTH('up') THEN 'high' END WHERE ("mood" = 'up' AND OCTET_LENGTH("mood") = OCTET_LENGTH('up'));

-- Transaction 7
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."kinds";
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."kinds" ALTER COLUMN "padded" TYPE VARCHAR(20);
UPDATE "public"."kinds" SET "padded" = NULL;
INSERT INTO "public"."kinds" ("id", "flag", "small", "big", "any_number", "single", "double", "code", "padded", "remark", "bytes", "day", "clock", "moment", "instant", "span", "token", "document", "list", "mood", "added", "plain") VALUES (2, '0', 1, 2, 4.25, '0.5', '1e+300', 'a\\b', 'x', '', '\\x', '2024-01-31', '10:30:00', '2024-01-31 10:30:00.5', '2024-01-31 10:30:00', '1 day', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{}', '{1}', 'high', 7, NULL);
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."kinds" ALTER COLUMN "padded" TYPE VARCHAR(80);
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."kinds" ADD COLUMN "driftline_rebuilt_9" VARCHAR(65535);
UPDATE "public"."kinds" SET "driftline_rebuilt_9" = CAST("code" AS VARCHAR(65535));
ALTER TABLE "public"."kinds" DROP COLUMN "code";
ALTER TABLE "public"."kinds" RENAME COLUMN "driftline_rebuilt_9" TO "code";
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."kinds" DROP CONSTRAINT "kinds_pkey";
ALTER TABLE "public"."kinds" ADD COLUMN "driftline_rebuilt_1" BIGINT;
UPDATE "public"."kinds" SET "driftline_rebuilt_1" = CAST("id" AS BIGINT);
ALTER TABLE "public"."kinds" DROP COLUMN "id";
ALTER TABLE "public"."kinds" RENAME COLUMN "driftline_rebuilt_1" TO "id";

-- Transaction 8
SELECT 1 FROM "public"."tags" WHERE 1 = 1 LIMIT 1;
UPDATE "public"."kinds" SET "flag" = '0', "small" = 2, "big" = 2, "any_number" = 4.25, "single" = '0.5', "double" = '1e+300', "code" = 'a\\b', "padded" = 'x', "remark" = '', "bytes" = '\\x', "day" = '2024-01-31', "clock" = '10:30:00', "moment" = '2024-01-31 10:30:00.5', "instant" = '2024-01-31 10:30:00', "span" = '1 day', "token" = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', "document" = '{}', "list" = '{1}', "mood" = 'high', "added" = 7, "plain" = NULL WHERE "id" = 2;

-- Transaction 9
SELECT 1 FROM "public"."tags" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM "public"."parts" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM "public"."tags" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM "public"."kinds" WHERE 1 = 1 LIMIT 1;
CREATE SCHEMA "archive";
CREATE TABLE "archive"."kinds" (LIKE "public"."kinds" INCLUDING DEFAULTS);
INSERT INTO "archive"."kinds" SELECT * FROM "public"."kinds";
DROP TABLE "public"."kinds";
ALTER TABLE "public"."tags" RENAME TO "labels";
SELECT 1 FROM "public"."parts" WHERE 1 = 1 LIMIT 1;
DELETE FROM "public"."parts" WHERE ("region" = 'n' AND OCTET_LENGTH("region") = OCTET_LENGTH('n') OR "region" = 'n ' AND OCTET_LENGTH("region") = OCTET_LENGTH('n '));

-- Transaction 10
SELECT 1 FROM "public"."lines" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."lines" DROP COLUMN "line";
SELECT 1 FROM "public"."lines" WHERE 1 = 1 LIMIT 1;
ALTER TABLE "public"."lines" ADD COLUMN "driftline_no_columns" SMALLINT;
ALTER TABLE "public"."lines" DROP COLUMN "n";
INSERT INTO "public"."lines" ("driftline_no_columns") VALUES (DEFAULT);

-- Transaction 11
SELECT 1 FROM "public"."lines" WHERE 1 = 1 LIMIT 1;
DROP TABLE "public"."lines";

-- The session, the catalog and the state
ANALYZE "public"."kinds";
BEGIN;
COMMIT;
CREATE TABLE "driftline"."state" ("pipeline" VARCHAR(256) NOT NULL, "key" VARCHAR(480) NOT NULL, "part" INTEGER NOT NULL, "value" VARCHAR(4000) NOT NULL, PRIMARY KEY ("pipeline", "key", "part"));
DELETE FROM "driftline"."state" WHERE "pipeline" = 'x' AND "key" = 'x';
DROP TABLE "driftline"."state";
INSERT INTO "driftline"."state" ("pipeline", "key", "part", "value") VALUES ('x', 'x', 0, 'x');
ROLLBACK;
SELECT "key", "part", "value", "pipeline" FROM "driftline"."state" WHERE "pipeline" <> 'x' AND "key" LIKE 'x';
SELECT "key", "part", "value", "pipeline" FROM "driftline"."state" WHERE "pipeline" = 'x' AND "key" LIKE 'x';
SELECT 'ALTER and DROP' FROM pg_user u, pg_tables t WHERE t.schemaname = 'x' AND t.tablename = 'x' AND u.usename = current_user AND NOT u.usesuper AND t.tableowner <> u.usename;
SELECT 'CREATE' FROM pg_namespace n WHERE nspname = 'x' AND NOT has_schema_privilege(n.oid, 'CREATE');
SELECT 'CREATE' WHERE NOT has_database_privilege(current_database(), 'CREATE');
SELECT 'SELECT' FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT has_table_privilege(c.oid, 'SELECT') UNION ALL SELECT 'INSERT' FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT has_table_privilege(c.oid, 'INSERT') UNION ALL SELECT 'UPDATE' FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT has_table_privilege(c.oid, 'UPDATE') UNION ALL SELECT 'DELETE' FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND NOT has_table_privilege(c.oid, 'DELETE');
SELECT 'collation', column_name FROM svv_columns WHERE table_schema = 'archive' AND table_name = 'x' AND collation_name IN ('case_insensitive', 'ci');
SELECT 'collation', column_name FROM svv_columns WHERE table_schema = 'public' AND table_name = 'x' AND collation_name IN ('case_insensitive', 'ci');
SELECT 1 FROM "driftline"."state" WHERE 1 = 1 LIMIT 1;
SELECT 1 FROM pg_namespace WHERE nspname = 'x';
SELECT 1 WHERE NOT has_database_privilege(current_database(), 'TEMPORARY');
SELECT 1 WHERE db_collation() <> 'case_sensitive';
SELECT 1 WHERE length('\\') <> 1;
SELECT a.attname FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_attribute a ON a.attrelid = c.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND a.attisdistkey;
SELECT a.attname FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_attribute a ON a.attrelid = c.oid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND a.attsortkeyord <> 0;
SELECT a.attname, CASE t.typname WHEN 'bpchar' THEN 'char' ELSE CAST(t.typname AS VARCHAR) END || CASE WHEN a.atttypmod < 0 THEN '' WHEN t.typname IN ('varchar', 'bpchar') THEN '(' || CAST(a.atttypmod - 4 AS VARCHAR) || ')' WHEN t.typname = 'x' THEN '(' || CAST((a.atttypmod - 4) / 65536 AS VARCHAR) || ',' || CAST((a.atttypmod - 4) % 65536 AS VARCHAR) || ')' ELSE '' END, CASE WHEN a.attnotnull THEN 1 ELSE 0 END, CASE WHEN a.atthasdef THEN 'default' END FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid WHERE n.nspname = 'x' AND c.relname = 'x' AND c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum;
SELECT k.constraint_name, 1, c.column_name FROM information_schema.table_constraints k JOIN information_schema.key_column_usage c ON c.constraint_name = k.constraint_name AND c.table_schema = k.table_schema AND c.table_name = k.table_name WHERE k.table_schema = 'archive' AND k.table_name = 'x' AND k.constraint_type = 'PRIMARY KEY' ORDER BY c.ordinal_position;
SELECT k.constraint_name, 1, c.column_name FROM information_schema.table_constraints k JOIN information_schema.key_column_usage c ON c.constraint_name = k.constraint_name AND c.table_schema = k.table_schema AND c.table_name = k.table_name WHERE k.table_schema = 'driftline' AND k.table_name = 'x' AND k.constraint_type = 'PRIMARY KEY' ORDER BY c.ordinal_position;
SELECT k.constraint_name, 1, c.column_name FROM information_schema.table_constraints k JOIN information_schema.key_column_usage c ON c.constraint_name = k.constraint_name AND c.table_schema = k.table_schema AND c.table_name = k.table_name WHERE k.table_schema = 'public' AND k.table_name = 'x' AND k.constraint_type = 'PRIMARY KEY' ORDER BY c.ordinal_position;
SELECT pg_backend_pid();
SELECT version(), current_user;
SET datestyle TO 'ISO, MDY';
SET extra_float_digits TO 2;
SET statement_timeout TO 0;
SET timezone TO 'UTC';
UPDATE "driftline"."state" SET "value" = "value" WHERE "key" = 'x';
UPDATE "driftline"."state" SET "value" = 'x' WHERE "pipeline" = 'x' AND "key" = 'x' AND "value" = 'x';
