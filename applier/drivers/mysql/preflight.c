/* The MySQL family's driver: what "check" should know about the user and the server. */
#include "target/preflight.h"
#include "drivers/mysql/mysql.h"

/* A grant names databases as LIKE does. */
static bool
is_like(const char *pattern, const char *name)
{
	if (*pattern == '%')
		return is_like(pattern + 1, name) || (*name && is_like(pattern, name + 1));
	if (*pattern == '\0' || *name == '\0')
		return *pattern == *name;
	if (*pattern == '\\' && pattern[1])
		return pattern[1] == *name && is_like(pattern + 2, name + 1);
	return (*pattern == '_' || *pattern == *name) && is_like(pattern + 1, name + 1);
}

typedef struct Grants
{
	TextList held;		   /* on the whole database */
	bool on_single_tables; /* there are others, which may be enough */
} Grants;

static bool
holds(const Grants *grants, const char *privilege)
{
	return text_list_has(&grants->held, privilege) ||
		   text_list_has(&grants->held, "ALL PRIVILEGES");
}

/*
 * Reads a line of SHOW GRANTS, which unlike the catalog covers the user's roles. TiDB before 7.4
 * does not quote the names.
 */
static void
read_grant(const void *ctx, const char *line, const char *database, Grants *grants)
{
	const char *on = strstr(line, " ON ");

	if (on == NULL || !text_starts_with(line, "GRANT "))
		return;
	if (!text_starts_with(on, " ON *.* "))
	{
		const char *start = on + strlen(" ON ");
		bool is_quoted = *start == '`';
		const char *end = strstr(start += is_quoted, is_quoted ? "`." : ".");

		if (end == NULL || !is_like(text_slice(ctx, start, (size_t) (end - start)), database))
			return;
		if (!text_starts_with(end + is_quoted, ".* "))
		{
			grants->on_single_tables = true;
			return;
		}
	}
	line += strlen("GRANT ");
	for (char *rest = text_slice(ctx, line, (size_t) (on - line)); rest;)
	{
		const char *privilege = strsep(&rest, ",");

		text_list_add(ctx, &grants->held, privilege + strspn(privilege, " "));
	}
}

static bool
read_grants(Mydb *mydb, const void *ctx, Grants *grants, Error *error)
{
	if (!mydb_run(mydb, "SHOW GRANTS", error))
		return false;
	for (MYSQL_ROW row; (row = mydb_next(mydb));)
		read_grant(ctx, row[0], mydb->database, grants);
	return true;
}

/* MariaDB shows a table's triggers to whoever may write to it, and MySQL does not. */
bool
mydb_check_sees_triggers(Mydb *mydb, Error *error)
{
	if (mydb->flavor->lacks_triggers || mariadb_connection(mydb->link))
		return true;

	SCOPED Sql *sql = sql_new(mydb, &mydb_dialect);
	Grants grants = {0};

	if (!read_grants(mydb, sql, &grants, error))
		return false;
	if (holds(&grants, "TRIGGER"))
		return true;
	error_format(error, ERROR_FAILED,
				 "user \"%s\" lacks the TRIGGER privilege at the target, and so cannot see "
				 "whether a trigger would change rows",
				 mydb->user);
	return error_hint(error, "At the target, grant it TRIGGER ON %s.*.",
					  sql_name(sql, mydb->database));
}

/* Privileges are granted on the whole database, so any one table's need counts. */
static void
preflight_privileges(const Preflight *preflight, const Grants *grants, const char *database,
					 const char *account)
{
	Sql *sql = sql_new(preflight, &mydb_dialect);
	Needs all = preflight_gravest_needs(preflight->uses);

	/* TRUNCATE takes that privilege, and any table may have to be emptied. */
	if (((const Mydb *) preflight->target)->flavor->transaction_bytes)
		all.drop = SEVERITY_WARNING;

	const struct
	{
		const char *name;
		Severity need;
	} privileges[] = {
		{"SELECT", SEVERITY_ERROR}, {"INSERT", SEVERITY_ERROR}, {"UPDATE", SEVERITY_ERROR},
		{"DELETE", SEVERITY_ERROR}, {"CREATE", all.create},		{"ALTER", all.alter},
		{"INDEX", all.alter},		{"DROP", all.drop},
	};

	for (size_t i = 0; i < LENGTH_OF(privileges); i++)
	{
		const char *name = privileges[i].name;
		Severity need = privileges[i].need;

		if (!holds(grants, name))
			preflight_lacks(preflight, need && grants->on_single_tables ? SEVERITY_WARNING : need,
							name, sql_format(sql, "on database \"%s\" at the target", database),
							sql_format(sql, "At the target, run: GRANT %s ON %N.* TO %s;", name,
									   database, account));
	}
}

static bool
preflight_settings(Mydb *mydb, json_t *problems, Error *error)
{
	Error refusal = {0};

	if (!mydb_check_primary(mydb, "", &refusal) || !mydb_check_sees_triggers(mydb, &refusal))
		problem_add_error(problems, SEVERITY_ERROR, &refusal);
	if (!mydb_run(mydb,
				  "SHOW VARIABLES WHERE Variable_name = 'innodb_flush_log_at_trx_commit' "
				  "AND Value IN ('0', '2')",
				  error))
		return false;
	for (MYSQL_ROW row; (row = mydb_next(mydb));)
		problem_hint(problem_add(problems, SEVERITY_WARNING,
								 "the target's %s is %s, so a crash can lose what it has committed",
								 row[0], row[1]),
					 "At the target, run: SET GLOBAL %s = 1;", row[0]);
	return true;
}

bool
mydb_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	Mydb *mydb = (Mydb *) target;
	SCOPED Preflight *preflight = NEW(mydb, Preflight);
	const char *cipher = mysql_get_ssl_cipher(mydb->link);
	Grants grants = {0};
	MYSQL_ROW row;

	if (!mydb_run(mydb,
				  "SELECT DATABASE(), CONCAT(QUOTE(LEFT(u, CHAR_LENGTH(u) - CHAR_LENGTH(h) - 1)), "
				  "'@', QUOTE(h)), VERSION() FROM (SELECT CURRENT_USER() AS u, "
				  "SUBSTRING_INDEX(CURRENT_USER(), '@', -1) AS h) AS account",
				  error))
		return false;
	if ((row = mydb_next(mydb)) == NULL)
		return error_set(error, ERROR_FAILED, "the target did not name its user");

	const char *database = text_copy(preflight, row[0]);
	const char *account = text_copy(preflight, row[1]);

	problem_add(problems, SEVERITY_NOTE, "connected to version %s as %s, %s TLS", row[2], account,
				cipher ? "over" : "without");
	if (!read_grants(mydb, preflight, &grants, error))
		return false;
	*preflight = (Preflight){target, uses, problems, text_format(preflight, "user %s", account)};
	preflight_privileges(preflight, &grants, database, account);
	return preflight_settings(mydb, problems, error);
}
