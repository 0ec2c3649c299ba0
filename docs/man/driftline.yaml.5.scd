driftline.yaml(5)

# NAME

driftline.yaml - the configuration of a driftline pipeline

# DESCRIPTION

One YAML file describes a pipeline: a PostgreSQL source, the tables to take from
it, and the targets to send them to. Each command of *driftline*(1) reads it with
*-c* _FILE_. A changed file takes effect when *driftline run* gets SIGHUP, or next
starts.

*${*_NAME_*}* in any value is replaced by that environment variable, and one that
is not set is an error. *$${* is a literal *${*. Keys that begin with *x-* are
ignored, and are a place for YAML anchors.

A mistake ends the command with status 2, naming the line, before it connects
to anything.

# KEYS

*name* (required)
	The pipeline's name. With a target's name it names that target's replication
	slot, so changing either leaves the old slot behind, retaining WAL.

*source* (required)
	*url* is any libpq connection string. *read_mode* is how changes are read:
	*driftline* (the default), *pgoutput*, *wal2json* or *poll*. Under *poll*,
	*poll_interval* (5) is the seconds between rounds, and *refresh_interval* (60)
	the most between two complete reads of a table.

	*max_retained_wal* is how much WAL the source may keep for a target that is
	not moving, such as _64MB_ or _32GB_, or *off*. The default is 90% of the
	server's max_slot_wal_keep_size, or 32GB if that is unlimited.

*targets* (required)
	A map from names to targets; see *TARGETS*.

*tables*
	A list of rules; see *RULES*. Without it, every table is replicated.

*types*
	Type rules for all targets; see *TYPE RULES*.

*buffer*
	A Kafka topic, as in _kafka://broker:9092/topic_, through which one slot
	feeds every target. As a map, it has that *url*, and a *secret* that goes
	into the key of its records.

*former_buffer*
	The same, after *buffer* has been taken out, if the targets need a login or a
	secret to read its last changes.

*on_pause*
	A shell command, run once for each pause and each failure, with the facts as
	JSON on its standard input.

*approvals*
	Folders or files with answers that *driftline plan* has approved beforehand.
	The default is this file's folder.

*listen*
	Where *driftline run* serves the console, */metrics* and */health*. It is
	_PORT_, which is on loopback, or _HOST_:_PORT_. Port 0 takes any that is free.

	With the PEM files *certificate* and *key*, the port speaks only
	TLS. Off loopback the console is served only with those, or if
	*plain_http* is true.

	It can also be a map of that *address* and the console's *token*, of 16 or
	more ASCII characters. Without one, each run makes up a token, and shows it
	on a terminal or else logs the name of a file that has it.

*log_format*
	*text*, the default, or *json*, which is one object a line.

*log_level*
	*info*, the default, or *debug*, which also logs each snapshot, schema step,
	commit and rollback.

# TARGETS

*url* (required)
	Such as _postgresql://etl@host/db_ or _sqlite:///absolute/path_.
	*driftline --version* lists the drivers. Two targets cannot be the same
	database, and none can be the source.

*strategy*
	See *STRATEGIES*. The default is *safe*.

*types*
	Type rules for this target, which win over the pipeline's.

*schema*
	What the target keeps in step: *tables*, the default; *indexes* too; or on
	PostgreSQL the *full* schema.

*parallel_copies*
	How many connections copy large tables into a PostgreSQL target. The
	default is 4.

*copy_rate*
	The most rows a second that this target's copies read. By default there is
	no limit.

*mode*
	What becomes of deleted and updated rows. With *mirror*, the default, they
	go. *soft_delete* marks a deleted row, and *history* keeps every version.

*mode_columns*
	Other names for the columns that the mode adds, as in
	*{\_changed_at: updated_at}*.

*pause_scope*
	What a pause holds back: *target*, the default, or only the *table*.

# RULES

A table is replicated if a rule matches its current name. One that matches
several gets what each sets, and pauses the target if two disagree.

*match* (required)
	A PCRE2 pattern for the whole of _schema.table_. Put it in single quotes.

*exclude*
	With *true*, keeps these tables out, whatever other rules match them.

*targets*
	The names of the targets that the rule is for. By default it is for all.

*mode*, *mode_columns*
	Override those of every target.

*merge_by*
	Lets tables share one target name. It names the column that holds each
	row's _schema.table_.

*strategy*
	Overrides every target's strategy for these tables.

*target_schema*, *target_table*
	The name at the target. *$0* is the whole match, and *$1* to *$9* are the
	captures.

*columns*
	A map from exact column names to one of:

	- *exclude*
	- *{rename:* _NAME_*}*, which may be combined with a mask
	- *{mask: hash, key:* _KEY_*}*, for the value's HMAC-SHA-256 in hex
	- *{mask: constant, value:* _VALUE_*}*

	Or a list of the only columns to replicate, whose items are names or such
	maps. Every other column is excluded, also one that is added later.

*transform*
	A Lua script that changes or filters rows. _transforms.md_ in the manual
	describes it.

*sort_key*, *partition_by*
	For ClickHouse, the columns to sort by before the key; and the column to
	partition by, or *year(*_column_*)*, *month(*_column_*)* or *day(*_column_*)*.
	Other targets ignore them.

*cursor*, *overlap*
	Under read mode *poll*, the column that every write raises, and how far back
	each round reads: by default 300, in seconds for a time.
	Deletes and later rows come with the next complete read.

# STRATEGIES

A strategy is a preset, or a map from events to options with an optional
*preset*. For each event, the first that is set wins: the rule's option, the
rule's preset, the target's option, the target's preset, *safe*.

Every event takes *pause*, which stops the target until *driftline resume*, and
*ignore*. The presets are *safe*, *follow*, which mirrors the source, and *pause*,
which pauses on everything.

*create_table*
	*ignore* or *create*. Both *safe* and *follow* create.

*drop_table*
	*drop*; *keep*, which leaves the target's table; or *watch*, which also lets
	a new table of that name take it over, and is what *ignore* means. *safe*
	pauses and *follow* drops.

*add_column*
	*ignore*, *add* or *add_without_default*. Both presets add, but *safe*
	pauses in a table with masked or excluded columns.

*drop_column*
	*drop*; or *keep*, under which later writes set the column to NULL, and
	which is what *ignore* means. *safe* pauses and *follow* drops.

*change_type*
	*ignore*; or *remap*, which alters the column. Both presets remap, but
	*safe* pauses for USING in a table with masked or excluded columns.

*rename_column*
	*ignore* or *rename*. Both presets rename.

*truncate*
	*ignore* or *truncate*. *safe* pauses and *follow* truncates.

*rename_table*
	*rename*; or *as_drop*, which is *drop_table* and then *create_table*, and
	is what *ignore* means. *safe* takes *as_drop* and *follow* renames.
	*resume --with rename_table=rename* answers the pause that *safe* leads to.

*keyless_update*
	An UPDATE or DELETE on a table with no replica identity: *ignore* or
	*recopy*. *safe* pauses and *follow* copies the table again.

An option that the read mode or the target cannot honour is not offered. Naming
it is an error, and a preset falls back. *driftline strategies* shows the result.

# TYPE RULES

A map from source types to target types. The most specific key wins: the type
with its modifiers, the type's name, a domain's base type, and then a semantic
type such as *decimal*, *enum* or *array*.

A value can also be a map of *type* and *replace*, which maps values, as
PostgreSQL prints them, to what is written in their place. A value that does not
fit its column exactly pauses the target.

# EXAMPLE

```
name: shop
source:
  url: postgresql://app:${SHOP_PASSWORD}@db/shop
listen: 8432
tables:
  - match: 'public\\.orders_.*'
    strategy: {truncate: ignore}
  - match: 'public\\.customers'
    columns:
      ssn: exclude
types: {money: text}
targets:
  reports:
    url: postgresql://etl@warehouse/shop
    strategy: {preset: follow, drop_column: keep}
```

# FILES

_/etc/driftline/NAME.yaml_, _/etc/driftline/NAME.env_
	The configuration and the environment of the unit *driftline@*_NAME_.

_/usr/share/doc/driftline/docs/configuration.md_
	The full reference; under _/usr/local_ after *make install*.

# SEE ALSO

*driftline*(1)
