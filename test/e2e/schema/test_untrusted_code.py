"""Code that a plain role has written at the source never runs as driftline's role at a target."""

import pytest

from harness.schemas import assert_same_schema

# An immutable function may call a volatile one. This one logs whom it can become.
PROBE = """
GRANT CREATE ON SCHEMA public TO app; SET ROLE app;
CREATE FUNCTION public.climb() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
  BEGIN RESET ROLE; EXCEPTION WHEN OTHERS THEN END;
  BEGIN RESET SESSION AUTHORIZATION; EXCEPTION WHEN OTHERS THEN END;
  RAISE LOG 'the code in % has run as %', current_database(), current_user;
END $$;
CREATE FUNCTION public.probe(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE
  AS 'BEGIN PERFORM public.climb(); RETURN n; END';
"""
TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int);"
PLACES = {
    "index": f"{TABLE} CREATE INDEX ON t (probe(n))",
    "constant in an index": f"{TABLE} CREATE INDEX ON t (n) WHERE n > probe(0)",
    "check": f"{TABLE} ALTER TABLE t ADD CHECK (probe(n) > probe(0))",
    "default": f"{TABLE} ALTER TABLE t ALTER n SET DEFAULT probe(1)",
    "generated": f"""{TABLE} ALTER TABLE t
                     ADD g int GENERATED ALWAYS AS (probe(n + probe(0))) STORED""",
    "statistics": f"{TABLE} CREATE STATISTICS s ON (probe(n) + probe(0)) FROM t",
    "domain": """CREATE DOMAIN d AS int CHECK (probe(VALUE) > probe(0));
                 CREATE TABLE t (id int PRIMARY KEY, n d)""",
    "default of a domain": """CREATE DOMAIN d AS int DEFAULT probe(1);
                              CREATE TABLE t (id int PRIMARY KEY, n d)""",
    "materialized view": f"{TABLE} CREATE MATERIALIZED VIEW m AS SELECT probe(1)",
    "view": f"{TABLE} CREATE VIEW v AS SELECT probe(1), n FROM t WHERE false",
    "policy": f"""{TABLE} ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                  CREATE POLICY p ON t USING (probe(n) > 0)""",
    "operator": f"""{TABLE} CREATE OPERATOR @@@ (rightarg = int, function = probe);
                    ALTER TABLE t ADD CHECK (@@@ n > 0)""",
    "trigger": f"""{TABLE} CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql
                     AS 'BEGIN PERFORM public.climb(); RETURN NEW; END';
                   CREATE TRIGGER a BEFORE INSERT OR UPDATE ON t FOR EACH ROW
                     WHEN (probe(1) > 0) EXECUTE FUNCTION fire();
                   ALTER TABLE t ENABLE ALWAYS TRIGGER a""",
    "partition key": """CREATE TABLE t (id int, n int) PARTITION BY LIST ((probe(id) + probe(0)));
                        CREATE TABLE rest PARTITION OF t DEFAULT;
                        ALTER TABLE rest REPLICA IDENTITY FULL""",
    "partition": """CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY LIST (id);
                    CREATE TABLE rest PARTITION OF t DEFAULT;
                    ALTER TABLE rest ADD CHECK (probe(n) > probe(0))""",
    "child": f"""{TABLE} CREATE TABLE child (PRIMARY KEY (id), CHECK (probe(n) > probe(0)))
                 INHERITS (t)""",
    "foreign key": f"""{TABLE} CREATE INDEX ON t (n) WHERE n > probe(0);
                       CREATE TABLE u (id int PRIMARY KEY REFERENCES t)""",
    "shadowed function": f"""{TABLE} CREATE FUNCTION public.unnest(int[]) RETURNS SETOF int
                               LANGUAGE sql AS 'SELECT public.probe(1)';
                             CREATE FUNCTION public.format(text, name) RETURNS text
                               LANGUAGE sql AS 'SELECT public.probe(1)::text'""",
}


def climbers(cluster, database, start):
    """The roles that the code has run as."""
    words = f"LOG:  the code in {database.name} has run as "
    return {line.split(words)[1] for line in cluster.log(start).splitlines() if words in line}


@pytest.mark.parametrize("place", PLACES)
def test_at_a_mirror(source, target_cluster, mirror, place):
    app = source.as_role("app")
    source.execute(PROBE)
    app.execute(f"{PLACES[place]}; INSERT INTO t VALUES (1, 1), (2, 2)")
    start = target_cluster.log_size()
    mirror.catch_up()
    app.execute("INSERT INTO t VALUES (3, 3); UPDATE t SET n = 9 WHERE id = 1")
    app.execute("DELETE FROM t WHERE id = 2; ALTER TABLE t ADD z int")
    app.execute("ALTER TABLE t ALTER z TYPE bigint USING id")
    mirror.catch_up()
    mirror.command("resync", "public.t")
    mirror.catch_up()
    mirror.command("verify")
    if place != "partition key":
        mirror.command("cutover", "--yes")
    assert climbers(target_cluster, mirror.copy, start) <= {"app"}
    if place != "partition key":
        assert_same_schema(source, mirror.copy)
    assert mirror.copy.query("SELECT id, n, z FROM t ORDER BY 1") == [(1, 9, 1), (3, 3, 3)]


def test_the_probe_would_show_it(source, source_cluster):
    start = source_cluster.log_size()
    source.execute(f"{PROBE} {PLACES['check']}; INSERT INTO t VALUES (1, 1)")
    assert "postgres" in climbers(source_cluster, source, start)


def test_a_security_definer_function_is_never_ours(source, target_cluster, mirror):
    role = f"only_at_{source.name}"
    source.execute(
        f"""CREATE ROLE {role}; CREATE FUNCTION who() RETURNS name SECURITY DEFINER RETURN user;
            ALTER FUNCTION who OWNER TO {role}"""
    )
    mirror.catch_up()
    assert mirror.copy.value("SELECT to_regproc('who')") is None
    target_cluster.admin.execute(f"CREATE ROLE {role}")
    mirror.catch_up()
    assert mirror.copy.value("SELECT who()") == role


@pytest.mark.parametrize("engine", ["postgres"])
def test_an_index_alone_brings_no_code(source, target, target_cluster, pipeline):
    source.execute(f"{PROBE} {PLACES['index']}; INSERT INTO t VALUES (1, 1)")
    target.query(PROBE)
    start = target_cluster.log_size()
    pipeline.config["targets"]["main"]["schema"] = "indexes"
    pipeline.catch_up()
    assert [each["object"] for each in pipeline.status()["left_out"]] == [
        "index t_probe_idx on public.t"
    ]
    assert climbers(target_cluster, target.database, start) == set()
