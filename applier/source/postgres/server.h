/* The parts of a read mode that any PostgreSQL source shares. */
#ifndef SOURCE_POSTGRES_SERVER_H
#define SOURCE_POSTGRES_SERVER_H

#include "base/pq/pq.h"
#include "source/source.h"

/* The replication protocol counts microseconds from the year 2000. */
#define SERVER_EPOCH INT64_C(946684800000000)

/* Is logged when creating a slot takes long, since the server says nothing while it waits. */
#define SERVER_SLOT_NOTE "waiting for the source's open and prepared transactions to end"

/* A condition on pg_class c and pg_namespace n: the relation is one of the stream's tables. */
#define SERVER_IS_TABLE                                                                 \
	"c.relkind IN ('r', 'p') AND c.relpersistence = 'p' AND NOT c.relispartition "      \
	"AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'driftline') " \
	"AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass "   \
	"AND d.objid = c.oid AND d.deptype = 'e')"

/* What follows FROM, for table $1 or those of its partitions that have no replica identity. */
#define SERVER_KEYLESS_LEAVES                                                                    \
	"pg_class leaf WHERE leaf.relkind = 'r' AND leaf.relreplident <> 'f' "                       \
	"AND leaf.oid = ANY ($1::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree($1::oid))) "  \
	"AND NOT EXISTS (SELECT FROM pg_index i WHERE i.indrelid = leaf.oid AND i.indimmediate AND " \
	"CASE leaf.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END)"

typedef struct Server
{
	Source source;
	const Config *config;
	const char *slot;
	const char *plugin;
	const char *plugin_options;		/* for START_REPLICATION, in parentheses */
	const char *unfiltered_options; /* the same without the rules; NULL if those have none */
	const char *unchanged_query;	/* whether table $1 is still as the snapshot has it */
	const char *warner;	  /* the plugin's C file, if its warnings are part of its stream */
	bool may_lack_plugin; /* only an attempt to load the plugin would show it */
	bool has_triggers;	  /* the mode relies on event triggers */
	bool is_sql_ascii;

	/* Fills in *begin if this message of the plugin's starts a transaction. */
	bool (*read_begin)(const Delivery *message, Begin *begin, Error *error);

	bool is_upgrade_settled; /* of the objects that the mode keeps at the source */
	Position confirmed;		 /* the slot's position, as last seen or set */
	int64_t advance_ms;		 /* how long it last took to advance the slot with no stream */
	Pq *pq;
} Server;

struct Snapshot
{
	Server *server;
	Pq *pq;
	struct Guard *guard; /* NULL unless the snapshot is held for long */

	/* Further connections, which take the snapshot on by its name to read parts of a chunk. */
	Pq **helpers;
	int nhelpers;
	int tried_helpers;
	char *exported;
};

#define SNAPSHOT_BEGIN "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

Server *server_open(const void *ctx, const ReadMode *mode, const Config *config, const char *slot,
					Error *error);

/* The first adds the problems that keep a stream from starting. The second adds all problems. */
MUST_CHECK bool server_preflight_needs(Server *server, json_t *problems, Error *error);
MUST_CHECK bool server_preflight(Server *server, json_t *problems, Error *error);
bool server_check(Source *source, Error *error);
bool server_preflight_table(Source *source, const Description *table, const char **identity_cure,
							json_t *problems, Error *error);
bool server_sketch(Source *source, DescriptionVisitor visit, void *argument, Error *error);

/* Fails if a setting keeps the mode's event triggers from firing, as PostgreSQL 17 allows. */
MUST_CHECK bool server_require_triggers(Server *server, Error *error);

/* Sets *list to the output_plugin_libraries that would admit the plugin, or to NULL if it is. */
MUST_CHECK bool server_missing_plugin(Server *server, const char **list, Error *error);

/* Sets that list, and waits until it is in force. */
MUST_CHECK bool server_allow_plugin(Server *server, const char *list, Error *error);

/* Visits the descriptions that a query yields, one to a row. */
MUST_CHECK bool server_read_descriptions(Pq *pq, const char *query, DescriptionVisitor visit,
										 void *argument, Error *error);

/* Adds the cure to an error from a slot or a copy. Returns false. */
bool server_explain(Error *error);

/*
 * Runs a command that acquires the slot. It waits a few seconds for a connection that is closing to
 * release it.
 */
MUST_CHECK bool server_take_slot(Pq *pq, const char *command, Error *error);

/* The name of a temporary slot for this connection. */
char *server_scratch_slot(const Pq *pq);

bool server_inspect_slot(Source *source, SlotState *state, Error *error);
bool server_create_slot(Source *source, Position *start, Error *error);
bool server_copy_slot(Source *source, const char *original, Error *error);
bool server_drop_slot(Source *source, Error *error);
bool server_advance_slot(Source *source, Position durable, Error *error);
MUST_CHECK bool server_log_restart_point(Source *source, Error *error);
bool server_find_fork(Source *source, int64_t timeline, Position *fork, Error *error);
bool server_mark(Source *source, Position *position, Error *error);
bool server_list_unsupported(Source *source, json_t *tables, Error *error);

bool server_fingerprint(Source *source, Digest *digest, Error *error);
SourceIndexes *server_list_indexes(Source *source, const void *ctx, Error *error);

bool give_up_use_slot(Source *source, int64_t *user, Error *error);
bool give_up_slot(Source *source, int64_t user, bool *done, Error *error);
bool give_up_list_strays(Source *source, json_t *problems, Error *error);

/* The first sets given_up and confirmed from the marker of a slot that is gone, if it has one. */
MUST_CHECK bool give_up_find_marker(Source *source, SlotState *state, Error *error);
MUST_CHECK bool give_up_drop_marker(Source *source, Error *error);

Stream *stream_open(Source *source, const void *ctx, bool scratch, Error *error);
bool stream_start(Stream *stream, Position from, Error *error);
MUST_CHECK bool stream_start_with(Stream *stream, Position from, const char *options, Error *error);
bool stream_read(Stream *stream, int wait_ms, Delivery *delivery, Error *error);
bool stream_confirm(Stream *stream, Position durable, bool ask_position, Error *error);
bool stream_list_commits(Source *source, Position from, Position until, bool all_tables,
						 CommitVisitor visit, void *argument, Error *error);

/* The first makes a connection that has no snapshot yet. The second starts its guard. */
Snapshot *snapshot_connect(Server *server, const void *ctx, Error *error);
MUST_CHECK bool snapshot_guard(Snapshot *snapshot, Error *error);

/* Takes on the exported snapshot of that name or, for NULL, one of the present. */
Snapshot *snapshot_begin(Server *server, const void *ctx, const char *name, Error *error);
Snapshot *snapshot_open(Source *source, const void *ctx, Position *position, Error *error);
bool snapshot_read_chunk(Source *source, Snapshot **snapshot, Chunk *chunk, Error *error);
bool snapshot_scan(Snapshot *snapshot, const Description *table, Portion portion,
				   SourceRowVisitor visit, void *argument, bool *moved, Error *error);

/* The entries of a ReadMode that are the same in every mode, and in every mode that has a slot. */
/* clang-format off */
#define SERVER_ENTRIES \
	.identify = pq_identify, \
	.setup.sketch = server_sketch, \
	.setup.list_stray_slots = give_up_list_strays, \
	.setup.list_unsupported = server_list_unsupported, \
	.snapshot.scan = snapshot_scan, \
	.snapshot.fingerprint = server_fingerprint, \
	.snapshot.list_indexes = server_list_indexes, \
	.snapshot.read_chunk = snapshot_read_chunk

#define SERVER_SLOT_ENTRIES \
	SERVER_ENTRIES, \
	.setup.drop_slot = server_drop_slot, \
	.setup.use_slot = give_up_use_slot, \
	.setup.give_up_slot = give_up_slot, \
	.stream.advance_slot = server_advance_slot, \
	.stream.log_restart_point = server_log_restart_point, \
	.stream.list_commits = stream_list_commits, \
	.setup.find_fork = server_find_fork, \
	.stream.mark = server_mark, \
	.snapshot.open = snapshot_open
/* clang-format on */

#endif
