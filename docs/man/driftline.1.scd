driftline(1)

# NAME

driftline - replicate PostgreSQL to other databases, through its schema changes

# SYNOPSIS

*driftline* _command_ *-c* _file_ [_option_...] [_operand_...]

# DESCRIPTION

*driftline* copies tables from PostgreSQL to one or more targets, and then
streams their changes. For each kind of schema change, a strategy says whether a
target follows it, ignores it or pauses. A target is exactly what the source and
the strategy say, or it is paused with a reason.

Setting it up takes *init*, *check* and *run*. Results go to standard output,
and messages to standard error.

# OPTIONS

Every command takes these.

*-c*, *--config* _file_
	The configuration. See *driftline.yaml*(5).

*-t*, *--target* _name_
	Act on this target only. For *init*, the name to give the target.

*-h*, *--help*
	Show the command's options, and examples.

*-V*, *--version*
	Show the version, and the drivers and read modes that were built.

# COMMANDS

## init _source_ _target_

Write a configuration for two URLs, which lists the options that this pair
offers. It connects to nothing. Without *-c* it goes to standard output, with a
variable in place of each password.

*--name* _name_
	The pipeline's name; by default the source database's.

*--read-mode* _mode_
	How changes are read from the source.

*--force*
	Replace the file if it exists.

## check

List every problem with its cure: server settings,
privileges at both ends, tables with no replica identity, lossy types, name
collisions and unlimited WAL retention. Problems with one cause count as one.
Exit 1 if there is an error; warnings do not count.

*--sql*
	Print the SQL that the read mode installs at the source, and check nothing.

*--thorough*
	Also try each target's server in a scratch table: every type at its limits,
	keys that look alike, each ALTER and a rollback. Print a report of what it
	changed or refused, and drop the table. Without this, nothing is written.

*--json*
	Print JSON.

## run

Create what is missing, copy, then stream, until SIGINT or SIGTERM. A lost
connection is retried. SIGHUP reloads the configuration, except for its *name*
and *listen*. A file with a mistake is reported, and changes nothing.

*--until-caught-up*
	Exit once every target has all that was committed before the start, or is
	paused.

*--capture*
	Only fill the *buffer*. With a buffer, naming a target only applies from it,
	and a second capture or applier waits as a standby.

*--log-format* _FORMAT_
	Write messages as *text* or *json*, whatever the configuration says.

With *listen* in the configuration, it serves a web console, Prometheus metrics
at _/metrics_ and a health check at _/health_.

## status

Show each target's state and, for a pause, the SQL that each option would run
and the command to type. It works whether or not *run* is running. Exit 1 if a
target has failed or cannot be reached, and otherwise 3 if one is paused.

*--json*
	Print JSON.

*--show-values*
	Show the values of a row that the target rejected.

## resume

Record a one-time decision for a pause or, with none, have the target try again.

*--with* _event_=_option_
	Answer the pending changes of that kind. May be repeated.

*--table* _schema.table_, *--column* _name_
	Narrow the answers.

*--by-hand*
	You have changed the target yourself. This is checked.

*--skip-row*
	Leave out the one row that the target rejected.

*--skip-rows* _N_|*all*
	Leave out that table's rejected rows in the paused work, up to _N_ of them.

*--dry-run*
	Show what would run, and record nothing.

*--force*
	Let an answer that discards data replace one that is already recorded.

## plan _migration_...

Run SQL files on a scratch copy of the source's schema, never on the source, and
print for each target and change the SQL, a pause, a re-copy or the data
discarded. Exit 3 if a target would pause.

*--json*
	Print JSON.

*--with* _event_=_option_
	Try this answer to the changes of that kind. May be repeated.

*--table* _schema.table_, *--column* _name_
	Narrow the answers.

*--approve*
	Record the answers beside the migration, so that production does not pause.

*--single-transaction*
	Run each file as one transaction.

*--schema* _file_
	Take the schema from this SQL, and do not connect to the source.

*--scratch* _url_
	Use this throwaway server, as a superuser, in place of starting one.

## strategies

Show the options offered and in force, and why any is missing.

*--json*
	Print JSON.

## verify [_schema.table_...]

Compare targets with the source. Exit 4 on a difference.

*--json*
	Print JSON.

## resync [_schema.table_...]

Copy those tables, or all, again.

*--all*
	Every table, with a new replication slot if the old one is lost.

## apply [_stream_...]

Apply the output plugin's JSON stream from files or standard input, under the
same strategies. Transactions that a target already has are skipped. A cut or
malformed line is an error, and nothing of its transaction is applied.
*pg_recvlogical*(1) lets go of what it has written, so a pipe can lose changes
where a file cannot.

*--accept-gap*
	Go on although the input is known to lack transactions or rows.

## cutover

Move the application to a target that has *schema: full*, after confirmation. It
stops the source's writes, applies the last changes, and sets the sequences. If
it is killed, run it again.

*--dry-run*
	List what stands in the way, and the steps.

*--reverse* _file_
	Set up a pipeline back to the source, with its configuration in this file.

*--abort*
	Undo a cut-over that is not done.

*-y*, *--yes*
	Do not ask.

## drop

Remove the replication slots and driftline's state, after confirmation. Your
tables stay.

*-y*, *--yes*
	Do not ask.

# EXIT STATUS

*0*
	Done.

*1*
	Failed.

*2*
	Bad usage or configuration.

*3*
	A target is paused, or would be.

*4*
	*verify* found a difference.

# ENVIRONMENT

*PG_CONFIG*
	The PostgreSQL installation from which *plan* starts its scratch server, and
	in which *schema: full* first looks for *pg_dump*(1).

*TMPDIR*
	Where large transactions are spooled; by default _/var/tmp_.

libpq's variables, such as *PGPASSFILE*, apply to PostgreSQL connections.

# FILES

_migration_*.approvals.yaml*
	Answers to what _migration_*.sql* would pause. A target uses each one once.

# EXAMPLES

Replicate a database into SQLite:

```
driftline init postgresql://app@db/shop sqlite:///data/reports.db -c shop.yaml
driftline check -c shop.yaml
driftline run -c shop.yaml
```

End a pause, and keep a dropped column's values:

```
driftline resume -c shop.yaml --with drop_column=keep
```

Decide the same before the migration runs:

```
driftline plan -c shop.yaml migrations/0042.sql --with drop_column=keep --approve
```

# SEE ALSO

*driftline.yaml*(5), *pg_recvlogical*(1), *psql*(1)
