/* Greenplum 6 and later. A table is distributed by its key, which a primary key requires. */
#include "drivers/descendants/protocol.h"
#include "drivers/drivers.h"

WAREHOUSE_DRIVER(greenplum);

static const Capabilities capabilities = {
	.name = "Greenplum",
	.evidence =
		"run once on Greenplum 6.24, built from source without ORCA, and otherwise on PostgreSQL as a stand-in",
	.is_unproven = true,
	PQ_92_CAPABILITIES,
	.reserved_columns = (const char *const[]){PQ_SYSTEM_COLUMNS, "gp_segment_id", NULL},
};

static const Spelling spelling = {
	PQ_92_SPELLING,
};

static const Vendor vendor = {
	PQ_92_VENDOR,
	.can = &capabilities,
	.settings = (const char *const[]){PQ_92_SETTINGS, NULL},
	.probes = (const Probe[]){PQ_92_PROBES, {0}},
	.symptoms = (const Symptom[]){PQ_SYMPTOMS, {0}},

	/* It has no delete_one, since rows on two segments can have one ctid. */
	.spelling = &spelling,
	.distributes = true,
};
