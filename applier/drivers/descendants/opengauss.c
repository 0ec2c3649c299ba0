/* openGauss, in a database that is compatible with PostgreSQL. */
#include "drivers/descendants/protocol.h"
#include "drivers/drivers.h"

WAREHOUSE_DRIVER(opengauss);

#define SET_IF_KNOWN(name, value) \
	"SELECT set_config(name, '" value "', false) FROM pg_settings WHERE name = '" name "'"

#define USE_MD5                                                                                          \
	"libpq cannot use openGauss's own SHA-256 login. At the target, set password_encryption_type to 1, " \
	"then set the user's password again, and give the user the method md5 in pg_hba.conf."

static const char *const settings[] = {
	PQ_92_SETTINGS,
	SET_IF_KNOWN("session_timeout", "0"),
	SET_IF_KNOWN("behavior_compat_options", "display_leading_zero"),
	NULL,
};

static const Probe probes[] = {
	{"SELECT 1 FROM pg_settings WHERE name = 'sql_compatibility' AND setting <> 'PG'",
	 SEVERITY_ERROR,
	 "the target database is not compatible with PostgreSQL, and would change empty strings and dates",
	 "Use a database that was created with DBCOMPATIBILITY 'PG'."},
	PQ_92_PROBES,
	{0},
};

/* libpq takes the request for that login for one of SASL, with a list that makes no sense. */
static const Symptom symptoms[] = {
	{NULL, "SASL", USE_MD5},
	{NULL, "invalid authentication request", USE_MD5},
	{NULL, "authentication method 1", USE_MD5},
	PQ_SYMPTOMS,
	{"YY"}, /* its own class, of timeouts, lost links and memory that is short for now */
	{0},
};

static const Capabilities capabilities = {
	.name = "openGauss",
	.evidence =
		"run once on openGauss 3.0, built from source in its lite form, and otherwise on PostgreSQL as a stand-in",
	.is_unproven = true,
	PQ_92_CAPABILITIES,
	.reserved_columns = (const char *const[]){PQ_SYSTEM_COLUMNS, "gs_tuple_uid", "tablebucketid",
											  "xc_node_id", NULL},
};

static const Spelling spelling = {
	PQ_92_SPELLING,
	.delete_one =
		"DELETE FROM $table WHERE ctid = (SELECT ctid FROM $table WHERE $condition LIMIT 1)",
	.update_one = "UPDATE $table SET $assignments "
				  "WHERE ctid = (SELECT ctid FROM $table WHERE $condition LIMIT 1)",
};

static const Vendor vendor = {
	PQ_92_VENDOR,		  .can = &capabilities,	 .settings = settings,	.probes = probes,
	.symptoms = symptoms, .spelling = &spelling, .pools_threads = true,
};
