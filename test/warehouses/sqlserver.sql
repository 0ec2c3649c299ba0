-- Transaction 1
CREATE SCHEMA "driftline";
CREATE TABLE "dbo"."kinds" ("id" INT NOT NULL, "flag" BIT DEFAULT N'1', "small" SMALLINT, "big" BIGINT, "price" DECIMAL(12,2) DEFAULT 1.50, "any_number" DECIMAL(38,10), "single" FLOAT, "double" FLOAT, "code" NVARCHAR(20) COLLATE Latin1_General_100_BIN2 DEFAULT N'it''s' NOT NULL, "padded" NVARCHAR(6) COLLATE Latin1_General_100_BIN2, "note" NVARCHAR(MAX) COLLATE Latin1_General_100_BIN2, "bytes" VARBINARY(MAX) DEFAULT 0x00ff, "day" DATE DEFAULT N'2024-02-29', "clock" TIME(6), "moment" DATETIME2(6), "instant" DATETIMEOFFSET(6) DEFAULT CAST(N'2024-02-29 12:00:00' AS DATETIMEOFFSET), "span" NVARCHAR(100) COLLATE Latin1_General_100_BIN2, "token" UNIQUEIDENTIFIER, "document" NVARCHAR(MAX) COLLATE Latin1_General_100_BIN2, "list" NVARCHAR(MAX) COLLATE Latin1_General_100_BIN2, "mood" NVARCHAR(63) COLLATE Latin1_General_100_BIN2, PRIMARY KEY ("id"));
CREATE TABLE "dbo"."tags" ("tag" NVARCHAR(400) COLLATE Latin1_General_100_BIN2 NOT NULL, "uses" INT, "long" NVARCHAR(MAX) COLLATE Latin1_General_100_BIN2);
CREATE INDEX "driftline_key_1" ON "dbo"."tags" ("tag");
CREATE TABLE "dbo"."lines" ("line" NVARCHAR(MAX) COLLATE Latin1_General_100_BIN2, "n" INT);
CREATE TABLE "dbo"."parts" ("region" NVARCHAR(400) COLLATE Latin1_General_100_BIN2 NOT NULL, "id" INT NOT NULL);
CREATE INDEX "driftline_key_1" ON "dbo"."parts" ("region", "id");
SELECT TOP (1) 1 FROM "dbo"."kinds" WHERE 1 = 1;
DELETE FROM "dbo"."kinds";
INSERT INTO "dbo"."kinds" ("id", "flag", "small", "big", "price", "any_number", "single", "double", "code", "padded", "note", "bytes", "day", "clock", "moment", "instant", "span", "token", "document", "list", "mood") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS DATETIMEOFFSET), ?, ?, ?, ?, ?);
SELECT TOP (1) 1 FROM "dbo"."tags" WHERE 1 = 1;
DELETE FROM "dbo"."tags";
SELECT TOP (1) 1 FROM "dbo"."lines" WHERE 1 = 1;
DELETE FROM "dbo"."lines";
SELECT TOP (1) 1 FROM "dbo"."parts" WHERE 1 = 1;
DELETE FROM "dbo"."parts";

-- Transaction 2
DELETE FROM "dbo"."tags" WHERE "tag" = ? COLLATE Latin1_General_100_BIN2 AND DATALENGTH(CAST("tag" AS NVARCHAR(MAX))) = DATALENGTH(CAST(? AS NVARCHAR(MAX)));
INSERT INTO "dbo"."tags" ("tag", "uses", "long") VALUES (?, ?, ?);
INSERT INTO "dbo"."lines" ("line", "n") VALUES (?, ?);

-- verify
SELECT "id", "flag", "small", "big", "price", "any_number", LTRIM(RTRIM(CONVERT(NVARCHAR(30), CAST("single" AS FLOAT), 3))), LTRIM(RTRIM(CONVERT(NVARCHAR(30), CAST("double" AS FLOAT), 3))), "code", "padded", "note", "bytes", CONVERT(NVARCHAR(30), "day", 121), CONVERT(NVARCHAR(30), "clock", 121), CONVERT(NVARCHAR(30), "moment", 121), CONVERT(NVARCHAR(30), CAST(SWITCHOFFSET("instant", '+00:00') AS DATETIME2), 121), "span", LOWER(CONVERT(NVARCHAR(36), "token")), "document", "list", "mood" FROM "dbo"."kinds";
SELECT "line", "n" FROM "dbo"."lines";
SELECT "region", "id" FROM "dbo"."parts";
SELECT "tag", "uses", "long" FROM "dbo"."tags";
SELECT TOP (1) 1 FROM "dbo"."kinds" WHERE 1 = 1;
SELECT TOP (1) 1 FROM "dbo"."lines" WHERE 1 = 1;
SELECT TOP (1) 1 FROM "dbo"."parts" WHERE 1 = 1;
SELECT TOP (1) 1 FROM "dbo"."tags" WHERE 1 = 1;

-- Transaction 3
UPDATE "dbo"."tags" SET "uses" = ? WHERE "tag" = ? COLLATE Latin1_General_100_BIN2 AND DATALENGTH(CAST("tag" AS NVARCHAR(MAX))) = DATALENGTH(CAST(? AS NVARCHAR(MAX)));

-- Transaction 4
DELETE FROM "dbo"."tags" WHERE "tag" = ? COLLATE Latin1_General_100_BIN2 AND DATALENGTH(CAST("tag" AS NVARCHAR(MAX))) = DATALENGTH(CAST(? AS NVARCHAR(MAX)));
UPDATE "dbo"."tags" SET "uses" = ?, "long" = ? WHERE "tag" = ? COLLATE Latin1_General_100_BIN2 AND DATALENGTH(CAST("tag" AS NVARCHAR(MAX))) = DATALENGTH(CAST(? AS NVARCHAR(MAX)));

-- Transaction 5
SELECT TOP (1) 1 FROM "dbo"."kinds" WHERE 1 = 1;
DELETE FROM "dbo"."kinds" WHERE "id" = ?;
INSERT INTO "dbo"."kinds" ("id", "flag", "small", "big", "price", "any_number", "single", "double", "code", "padded", "note", "bytes", "day", "clock", "moment", "instant", "span", "token", "document", "list", "mood") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS DATETIMEOFFSET), ?, ?, ?, ?, ?);
SELECT 1 FROM "dbo"."lines" ORDER BY (SELECT NULL) OFFSET 2000 ROWS FETCH FIRST 1 ROWS ONLY;
DELETE TOP (1) FROM "dbo"."lines" WHERE "line" = ? COLLATE Latin1_General_100_BIN2 AND DATALENGTH(CAST("line" AS NVARCHAR(MAX))) = DATALENGTH(CAST(? AS NVARCHAR(MAX))) AND "n" = ?;
DELETE TOP (1) FROM "dbo"."lines" WHERE "line" IS NULL AND "n" = ?;

-- Transaction 6
SELECT TOP (1) 1 FROM "dbo"."kinds" WHERE 1 = 1;
ALTER TABLE "dbo"."kinds" DROP CONSTRAINT "DF__1";
ALTER TABLE "dbo"."kinds" DROP COLUMN "price";
ALTER TABLE "dbo"."kinds" ADD "added" INT DEFAULT 7 WITH VALUES;
ALTER TABLE "dbo"."kinds" ADD "plain" NVARCHAR(MAX) COLLATE Latin1_General_100_BIN2;
ALTER TABLE "dbo"."kinds" DROP CONSTRAINT "DF__1";
ALTER TABLE "dbo"."kinds" ADD DEFAULT N'0' FOR "flag";
ALTER TABLE "dbo"."kinds" ALTER COLUMN "code" nvarchar(20) COLLATE Latin1_General_100_BIN2 NULL;
UPDATE "dbo"."kinds" SET "mood" = CASE WHEN "mood" = N'up' COLLATE Latin1_General_100_BIN2 AND DATALENGTH(CAST("mood" AS NVARCHAR(MAX))) = DATALENGTH(CAST(N'up' AS NVARCHAR(MAX))) THEN N'high' END WHERE ("mood" = N'up' COLLATE Latin1_General_100_BIN2 AND DATALENGTH(CAST("mood" AS NVARCHAR(MAX))) = DATALENGTH(CAST(N'up' AS NVARCHAR(MAX))));

-- Transaction 7
SELECT TOP (1) 1 FROM "dbo"."kinds" WHERE 1 = 1;
DELETE FROM "dbo"."kinds";
ALTER TABLE "dbo"."kinds" ALTER COLUMN "padded" NVARCHAR(10) COLLATE Latin1_General_100_BIN2 NULL;
UPDATE "dbo"."kinds" SET "padded" = NULL;
INSERT INTO "dbo"."kinds" ("id", "flag", "small", "big", "any_number", "single", "double", "code", "padded", "remark", "bytes", "day", "clock", "moment", "instant", "span", "token", "document", "list", "mood", "added", "plain") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS DATETIMEOFFSET), ?, ?, ?, ?, ?, ?, ?);
ALTER TABLE "dbo"."kinds" ALTER COLUMN "padded" NVARCHAR(40) COLLATE Latin1_General_100_BIN2 NULL;
ALTER TABLE "dbo"."kinds" DROP CONSTRAINT "DF__1";
ALTER TABLE "dbo"."kinds" ALTER COLUMN "code" NVARCHAR(MAX) COLLATE Latin1_General_100_BIN2 NULL;
ALTER TABLE "dbo"."kinds" ADD DEFAULT N'it''s' FOR "code";
ALTER TABLE "dbo"."kinds" DROP CONSTRAINT "kinds_pkey";
ALTER TABLE "dbo"."kinds" ALTER COLUMN "id" BIGINT NOT NULL;
ALTER TABLE "dbo"."kinds" ADD PRIMARY KEY ("id");

-- Transaction 8
SELECT TOP (1) 1 FROM "dbo"."tags" WHERE 1 = 1;
DROP INDEX "driftline_key_1" ON "dbo"."tags";
ALTER TABLE "dbo"."tags" ALTER COLUMN "tag" NVARCHAR(MAX) COLLATE Latin1_General_100_BIN2 NOT NULL;
UPDATE "dbo"."kinds" SET "flag" = ?, "small" = ?, "big" = ?, "any_number" = ?, "single" = ?, "double" = ?, "code" = ?, "padded" = ?, "remark" = ?, "bytes" = ?, "day" = ?, "clock" = ?, "moment" = ?, "instant" = CAST(? AS DATETIMEOFFSET), "span" = ?, "token" = ?, "document" = ?, "list" = ?, "mood" = ?, "added" = ?, "plain" = ? WHERE "id" = ?;

-- Transaction 9
SELECT TOP (1) 1 FROM "dbo"."tags" WHERE 1 = 1;
SELECT TOP (1) 1 FROM "dbo"."kinds" WHERE 1 = 1;
SELECT TOP (1) 1 FROM "dbo"."parts" WHERE 1 = 1;
SELECT TOP (1) 1 FROM "dbo"."tags" WHERE 1 = 1;
ALTER TABLE "dbo"."tags" ADD "driftline_rebuilt_1" NVARCHAR(400) COLLATE Latin1_General_100_BIN2;
UPDATE "dbo"."tags" SET "driftline_rebuilt_1" = CAST("tag" AS NVARCHAR(400));
SELECT TOP (1) 1 FROM "dbo"."tags" WHERE "tag" IS NOT NULL AND ("driftline_rebuilt_1" IS NULL OR NOT ("tag" = CAST("driftline_rebuilt_1" AS nvarchar(max)) COLLATE Latin1_General_100_BIN2 AND DATALENGTH(CAST("tag" AS NVARCHAR(MAX))) = DATALENGTH(CAST(CAST("driftline_rebuilt_1" AS nvarchar(max)) AS NVARCHAR(MAX)))));
ALTER TABLE "dbo"."tags" ALTER COLUMN "driftline_rebuilt_1" NVARCHAR(400) COLLATE Latin1_General_100_BIN2 NOT NULL;
ALTER TABLE "dbo"."tags" DROP COLUMN "tag";
CREATE INDEX "driftline_key_1" ON "dbo"."tags" ("tag");
SELECT TOP (1) 1 FROM "dbo"."kinds" WHERE 1 = 1;
CREATE SCHEMA "archive";
ALTER SCHEMA "archive" TRANSFER "dbo"."kinds";
SELECT TOP (1) 1 FROM "dbo"."parts" WHERE 1 = 1;
DELETE FROM "dbo"."parts" WHERE ("region" = N'n' COLLATE Latin1_General_100_BIN2 AND DATALENGTH(CAST("region" AS NVARCHAR(MAX))) = DATALENGTH(CAST(N'n' AS NVARCHAR(MAX))) OR "region" = N'n ' COLLATE Latin1_General_100_BIN2 AND DATALENGTH(CAST("region" AS NVARCHAR(MAX))) = DATALENGTH(CAST(N'n ' AS NVARCHAR(MAX))));

-- Transaction 10
SELECT TOP (1) 1 FROM "dbo"."lines" WHERE 1 = 1;
ALTER TABLE "dbo"."lines" DROP COLUMN "line";
ALTER TABLE "dbo"."lines" ADD "driftline_no_columns" SMALLINT;
ALTER TABLE "dbo"."lines" DROP COLUMN "n";
INSERT INTO "dbo"."lines" ("driftline_no_columns") VALUES (DEFAULT);

-- Transaction 11
SELECT TOP (1) 1 FROM "dbo"."lines" WHERE 1 = 1;
DROP TABLE "dbo"."lines";

-- The session, the catalog and the state
CREATE TABLE "driftline"."state" ("pipeline" NVARCHAR(128) COLLATE Latin1_General_100_BIN2 NOT NULL, "key" NVARCHAR(240) COLLATE Latin1_General_100_BIN2 NOT NULL, "part" INT NOT NULL, "value" NVARCHAR(2000) COLLATE Latin1_General_100_BIN2 NOT NULL, PRIMARY KEY ("pipeline", "key", "part"));
DELETE FROM "driftline"."state" WHERE "pipeline" = N'x' AND "key" = N'x';
DROP TABLE "driftline"."state";
EXEC sp_rename N'"dbo"."kinds"."note"', N'remark', N'COLUMN';
EXEC sp_rename N'"dbo"."tags"', N'labels', N'OBJECT';
EXEC sp_rename N'"dbo"."tags"."driftline_rebuilt_1"', N'tag', N'COLUMN';
IF @@TRANCOUNT > 0 COMMIT TRANSACTION;
IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION; SET NOCOUNT OFF;
INSERT INTO "driftline"."state" ("pipeline", "key", "part", "value") VALUES (?, ?, ?, ?);
SELECT "key", "part", "value", "pipeline" FROM "driftline"."state" WHERE "pipeline" <> N'x' AND "key" LIKE N'x';
SELECT "key", "part", "value", "pipeline" FROM "driftline"."state" WHERE "pipeline" = N'x' AND "key" LIKE N'x';
SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND delayed_durability = 2;
SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND is_read_committed_snapshot_on = 0;
SELECT 1 FROM sys.schemas WHERE name = N'x';
SELECT @@VERSION, USER_NAME();
SELECT N'ALTER' WHERE HAS_PERMS_BY_NAME(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'OBJECT', N'ALTER') = 0;
SELECT N'CREATE SCHEMA' WHERE HAS_PERMS_BY_NAME(DB_NAME(), N'DATABASE', N'CREATE SCHEMA') = 0 UNION ALL SELECT N'CREATE TABLE' WHERE HAS_PERMS_BY_NAME(DB_NAME(), N'DATABASE', N'CREATE TABLE') = 0;
SELECT N'CREATE TABLE' WHERE HAS_PERMS_BY_NAME(DB_NAME(), N'DATABASE', N'CREATE TABLE') = 0 UNION ALL SELECT N'ALTER' WHERE HAS_PERMS_BY_NAME(QUOTENAME(N'x'), N'SCHEMA', N'ALTER') = 0;
SELECT N'SELECT' WHERE HAS_PERMS_BY_NAME(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'OBJECT', N'SELECT') = 0 UNION ALL SELECT N'INSERT' WHERE HAS_PERMS_BY_NAME(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'OBJECT', N'INSERT') = 0 UNION ALL SELECT N'UPDATE' WHERE HAS_PERMS_BY_NAME(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'OBJECT', N'UPDATE') = 0 UNION ALL SELECT N'DELETE' WHERE HAS_PERMS_BY_NAME(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'OBJECT', N'DELETE') = 0;
SELECT N'cascade', name FROM sys.foreign_keys WHERE is_disabled = 0 AND (delete_referential_action > 0 OR update_referential_action > 0) AND referenced_object_id = OBJECT_ID(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'U') UNION ALL SELECT N'ignore', name FROM sys.indexes WHERE ignore_dup_key = 1 AND object_id = OBJECT_ID(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'U') UNION ALL SELECT N'computed', name FROM sys.columns WHERE is_computed = 1 AND object_id = OBJECT_ID(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'U');
SELECT TOP (1) 1 FROM "driftline"."state" WHERE 1 = 1;
SELECT c.name, CONCAT(t.name, CASE WHEN c.max_length = -1 AND t.name <> N'xml' THEN N'(max)' WHEN t.name IN (N'nvarchar', N'nchar') THEN CONCAT(N'(', c.max_length / 2, N')') WHEN t.name IN (N'varchar', N'char', N'varbinary', N'binary') THEN CONCAT(N'(', c.max_length, N')') WHEN t.name IN (N'decimal', N'numeric') THEN CONCAT(N'(', c."precision", N',', c.scale, N')') WHEN t.name IN (N'time', N'datetime2', N'datetimeoffset') THEN CONCAT(N'(', c.scale, N')') END), CASE WHEN c.is_nullable = 0 THEN 1 ELSE 0 END, d.name FROM sys.columns c JOIN sys.types t ON t.user_type_id = c.user_type_id LEFT JOIN sys.default_constraints d ON d.object_id = c.default_object_id WHERE c.object_id = OBJECT_ID(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'U') ORDER BY c.column_id;
SELECT i.name, CAST(i.is_primary_key AS INT), c.name FROM sys.indexes i JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id WHERE i.object_id = OBJECT_ID(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'U') AND k.key_ordinal > 0 AND (i.is_primary_key = 1 OR i.name LIKE N'driftline_key_%') ORDER BY i.is_primary_key DESC, k.key_ordinal;
SELECT i.name, c.name FROM sys.indexes i JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id WHERE i.object_id = OBJECT_ID(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'U');
SELECT name FROM sys.triggers WHERE is_disabled = 0 AND parent_id = OBJECT_ID(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'U');
SELECT s.name, t.name FROM sys.tables t JOIN sys.schemas s ON s.schema_id = t.schema_id WHERE t.object_id = OBJECT_ID(QUOTENAME(N'x') + N'.' + QUOTENAME(N'x'), N'U');
SET DATEFORMAT ymd;
SET IMPLICIT_TRANSACTIONS, XACT_ABORT, QUOTED_IDENTIFIER, ANSI_NULLS, ANSI_NULL_DFLT_ON, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL ON;
SET NOCOUNT, NUMERIC_ROUNDABORT OFF;
SET ROWCOUNT 0;
SET TEXTSIZE 2147483647;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
UPDATE "driftline"."state" SET "value" = "value" WHERE "key" = N'x';
UPDATE "driftline"."state" SET "value" = N'x' WHERE "pipeline" = N'x' AND "key" = N'x' AND "value" = N'x';
