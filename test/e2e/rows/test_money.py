"""An amount of money is the same at both ends, whatever lc_monetary makes of its integer."""

import shutil
import subprocess
import tempfile
from decimal import Decimal
from pathlib import Path

import pytest

from harness.cluster import Cluster
from harness.pauses import run_to_pause
from harness.pipeline import PAUSED
from harness.stream import Stream
from harness.targets import PostgresTarget

pytestmark = pytest.mark.slow

YEN, EURO, DINAR = "ja_JP.UTF-8", "de_DE.UTF-8", "ar_BH.UTF-8"
MODES = ["driftline", "pgoutput", pytest.param("wal2json", marks=pytest.mark.wal2json), "poll"]
PRICES = """
    CREATE DOMAIN price AS money;
    CREATE TABLE t (id int PRIMARY KEY, m price, list money[]);
    INSERT INTO t VALUES (1, 1234, ARRAY[-5, NULL, 123456]::money[])"""


@pytest.fixture(scope="module")
def locales():
    """Servers that start from here on have them."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    for name in (YEN, EURO, DINAR):
        words = ["localedef", "-i", name.partition(".")[0], "-f", "UTF-8", f"{folder}/{name}"]
        subprocess.run(words, check=True)
    # The C library leaks its copy of LOCPATH when a library that we load asks for a locale.
    (folder / "leaks").write_text("leak:__argz_add_sep\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LSAN_OPTIONS", f"suppressions={folder}/leaks:print_suppressions=0")
        patch.setenv("LOCPATH", f"{folder}:/usr/lib/locale")
        yield
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def cluster(locales, installation):
    with Cluster(installation) as server:
        yield server


def in_locale(database, locale):
    database.execute(f"ALTER DATABASE {database.name} SET lc_monetary = '{locale}'")
    return database


@pytest.fixture
def source(cluster, make_database):
    database = in_locale(make_database(cluster), YEN)
    database.execute("CREATE EXTENSION driftline")
    return database


@pytest.mark.parametrize("read_mode", MODES)
def test_yen(source, cluster, make_database, make_target, make_pipeline, read_mode):
    source.execute(PRICES)
    targets = {
        "alike": PostgresTarget(in_locale(make_database(cluster), YEN)),
        "dollars": make_target("postgres"),
        "text": make_target("sqlite"),
    }
    pipeline = make_pipeline(source, targets)
    pipeline.config["source"]["read_mode"] = read_mode
    pipeline.catch_up()
    source.execute("ALTER TABLE t ADD fee money DEFAULT '70'; INSERT INTO t VALUES (2, 1)")
    pipeline.catch_up()
    pipeline.catch_up()  # under pgoutput, each target also reads the looks that the others ask for

    amounts = "SELECT m::numeric, list::numeric[], fee::numeric FROM t ORDER BY id"
    for name in ("alike", "dollars"):
        assert targets[name].query(amounts) == [(1234, [-5, None, 123456], 70), (1, None, 70)]
    assert targets["alike"].tables()["t"]["m"] == "money"
    assert targets["text"].rows("t") == [
        (1, "1234", "{-5,NULL,123456}", "70"),
        (2, "1", None, "70"),
    ]
    pipeline.command("verify")


@pytest.mark.parametrize(
    ("locale", "amount", "text"),
    [("C", "-1234.5", "-$1,234.50"), (EURO, "0.05", "0.05"), (DINAR, "-1234.567", "-1234.567")],
)
def test_a_type_rule(source, make_target, make_pipeline, locale, amount, text):
    in_locale(source, locale).execute(
        f"CREATE TABLE t (m money PRIMARY KEY); INSERT INTO t VALUES ({amount}), (7)"
    )
    number, string = make_target("postgres"), make_target("sqlite")
    pipeline = make_pipeline(source, {"string": string})
    pipeline.add_target("number", number, types={"money": "numeric"})
    pipeline.catch_up()
    source.execute("DELETE FROM t WHERE m = 7::money")
    pipeline.catch_up()
    assert number.rows("t") == [(Decimal(amount),)]
    assert string.rows("t") == [(text,)]
    pipeline.command("verify")


def test_apply_learns_the_currency_from_the_stream(source, make_target, make_pipeline):
    stream, target = Stream(source), make_target("sqlite")
    source.execute(PRICES)
    pipeline = make_pipeline(source, target)
    (pipeline.path.parent / "in.jsonl").write_text(stream.receive(), encoding="utf-8")
    pipeline.command("apply", "in.jsonl")
    assert target.query("SELECT m FROM t") == [("1234",)]


def test_money_that_cannot_be_converted_pauses(source, pipeline):
    source.execute("CREATE TYPE item AS (n int, m money); CREATE TABLE t (i item)")
    assert "lc_monetary" in pipeline.catch_up(expect=PAUSED).stderr


def test_amounts_of_the_release_are_put_right(
    locales, released, make_source, make_pipeline, target
):
    source = in_locale(make_source(released.cluster), YEN)
    source.execute(PRICES + "; CREATE TABLE kept AS TABLE t; ALTER TABLE kept ADD PRIMARY KEY (id)")
    pipeline = make_pipeline(source, target, {"preset": "follow", "truncate": "ignore"})
    pipeline.program = released.program
    pipeline.catch_up()
    source.execute("TRUNCATE kept")
    pipeline.catch_up()
    assert target.query("SELECT m FROM t") == [("$12.34",)]

    released.upgrade(pipeline)
    assert run_to_pause(pipeline) == ["preserved_data"]
    pipeline.resume(preserved_data="discard")
    pipeline.catch_up()
    assert [Decimal(m) for (m,) in target.query("SELECT m FROM t")] == [1234]
    assert target.rows("kept") == []


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_dump_computes_in_its_own_currency(source, cluster, make_database, make_pipeline, key):
    source.execute(
        f"""CREATE TABLE t (id int {key}, m money CHECK (m >= 100::money), list money[]);
            CREATE TABLE u (id int {key}, m money, twice money GENERATED ALWAYS AS (m * 2) STORED,
                            CHECK (m::numeric > 99));
            ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE u REPLICA IDENTITY FULL;
            INSERT INTO t SELECT n, 100 + n, ARRAY[n::money] FROM generate_series(1, 600) n;
            INSERT INTO u VALUES (1, 100), (2, 1234)"""
    )
    target = PostgresTarget(in_locale(make_database(cluster), YEN))
    target.database.script(source.client("pg_dump", "--schema-only"))
    pipeline = make_pipeline(source, target)
    pipeline.catch_up()
    target.query("ALTER TABLE t ADD mine text")
    source.execute("UPDATE t SET m = m * 2 WHERE id < 20; UPDATE u SET m = m * 3")
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.catch_up()
    for query in ("SELECT id, m, list FROM t ORDER BY 1", "SELECT * FROM u ORDER BY 1"):
        assert target.query(query) == source.query(query)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_euros_inside_a_composite_are_not_written_as_dollars(source, target, pipeline):
    in_locale(source, EURO).execute(
        """CREATE TYPE fee AS (amount money); CREATE TABLE t (id int PRIMARY KEY, f fee);
           INSERT INTO t VALUES (1, ROW(5::money))"""
    )
    assert "as dollars" in pipeline.catch_up(expect=PAUSED).stderr
    assert not target.tables()
