"""Transform scripts in the copy and the stream. unit/test_script.c covers the language."""

from datetime import datetime

import pytest

from harness.pauses import run_to_pause, run_to_rejection, settle
from harness.pipeline import USAGE

ORDERS = """
    CREATE TYPE state AS ENUM ('draft', 'open');
    CREATE TABLE t (id int PRIMARY KEY, state state, who text);
    INSERT INTO t VALUES (1, 'open', 'ann'), (2, 'draft', 'bo');"""
SCRIPT = """\
function transform(row)
  if row.state == "draft" then return nil end
  row.size = #row.who
  row.who = row.who:upper()
  return row
end
"""
ANN = (1, "open", "ANN", 3)
LARGE = "ALTER TABLE t ALTER who SET STORAGE EXTERNAL; UPDATE t SET who = repeat('x', 9000);"


@pytest.fixture
def started(source, target, make_pipeline):
    def start(sql=ORDERS, script=SCRIPT):
        source.execute(sql)
        transform = {"script": "orders.lua", "columns": {"size": "int"}}
        pipeline = make_pipeline(source, target, tables=[{"match": ".*", "transform": transform}])
        (pipeline.path.parent / "orders.lua").write_text(script)
        pipeline.catch_up()
        return pipeline

    return start


@pytest.mark.parametrize(
    "identity",
    ["", "ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY FULL"],
    ids=["key", "full"],
)
def test_rows_move_into_and_out_of_the_filter(source, target, started, identity):
    pipeline = started(ORDERS + identity)
    assert target.rows("t") == [ANN]
    source.script(
        """UPDATE t SET state = 'open' WHERE id = 2; UPDATE t SET state = 'draft' WHERE id = 1;
           INSERT INTO t VALUES (3, 'draft', 'cy'), (4, 'open', 'di'), (5, 'open', 'ed');
           UPDATE t SET id = id + 10 WHERE id > 2; DELETE FROM t WHERE id IN (13, 15)"""
    )
    pipeline.catch_up()
    assert target.rows("t") == [(2, "open", "BO", 2), (14, "open", "DI", 2)]
    pipeline.command("verify")


def test_an_error_pauses_with_the_line_and_the_key(source, target, started):
    pipeline = started()
    source.execute("INSERT INTO t VALUES (3, 'open', NULL)")
    rejection = run_to_rejection(pipeline)
    assert rejection["row"] == "(id)=(3)"
    assert "orders.lua:3: " in rejection["detail"]
    mended = SCRIPT.replace("row.size =", 'row.who = row.who or "?"\n  row.size =')
    (pipeline.path.parent / "orders.lua").write_text(mended)
    pipeline.catch_up()
    assert target.rows("t") == [ANN, (3, "open", "?", 1)]


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_script_as_editors_save_it(target, started):
    pipeline = started()
    path = pipeline.path.parent / "orders.lua"
    path.write_text(SCRIPT, "utf-8-sig", newline="\r\n")
    pipeline.catch_up()
    assert target.rows("t") == [ANN]
    for encoding in ("latin-1", "utf-16", "utf-16-le"):
        path.write_text(f"-- é\n{SCRIPT}", encoding)
        refusal = pipeline.catch_up(expect=USAGE).stderr
        assert "orders.lua:1: the file is not UTF-8 text" in refusal
        assert "Save it as UTF-8" in refusal


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_pattern_that_never_ends_pauses(source, target, started):
    search = 'if row.who:find(("a*"):rep(30) .. "!") then return nil end\n  row.size ='
    pipeline = started(script=SCRIPT.replace("row.size =", search))
    source.execute("INSERT INTO t VALUES (3, 'open', repeat('a', 60))")
    rejection = run_to_rejection(pipeline)
    assert rejection["row"] == "(id)=(3)"
    assert "orders.lua:3: the script takes more than 5 seconds" in rejection["detail"]
    assert target.rows("t") == [ANN]


def test_reading_a_value_that_the_wal_lacks(source, target, started):
    pipeline = started(ORDERS + LARGE)
    source.execute("UPDATE t SET state = 'open'")
    assert "REPLICA IDENTITY FULL" in run_to_rejection(pipeline)["hint"]
    source.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    pipeline.command("resync", "public.t")
    source.execute("UPDATE t SET id = id + 10")
    pipeline.catch_up()
    assert target.rows("t") == [(key, "open", "X" * 9000, 9000) for key in (11, 12)]


def test_an_unread_large_value_matters_only_to_a_row_that_moves_in(source, target, started):
    pipeline = started(ORDERS + LARGE, 'function transform(r) return r.state == "open" and r end')
    source.execute("UPDATE t SET id = 3 WHERE id = 1")
    source.execute("UPDATE t SET state = 'open' WHERE id = 2")
    assert "REPLICA IDENTITY FULL" in run_to_rejection(pipeline)["hint"]
    assert target.rows("t") == [(3, "open", "x" * 9000, None)]


def test_a_renamed_column_keeps_its_name_for_the_script(source, target, started):
    pipeline = started()
    pipeline.config["targets"]["main"]["strategy"] = {"drop_table": "drop"}
    source.execute("ALTER TABLE t RENAME state TO phase")
    assert run_to_pause(pipeline) == ["rename_column"]
    assert "not offered" in pipeline.resume(rename_column="rename", expect=USAGE).stderr
    pipeline.resume(rename_column="ignore")
    source.script("INSERT INTO t VALUES (3, 'draft', 'cy'); ALTER TABLE t RENAME TO u")
    pipeline.catch_up()
    assert (target.columns("u")[1], target.rows("u")) == ("state", [ANN])


@pytest.mark.parametrize(
    ("change", "rows"),
    [
        ("ALTER TABLE t ALTER who TYPE text USING who || '!'", [(1, "open", "ANN!", 4)]),
        ("ALTER TABLE t ADD n int DEFAULT 7", [(*ANN, 7)]),
        ("ALTER TYPE state RENAME VALUE 'draft' TO 'new'", [ANN, (2, "new", "BO", 2)]),
    ],
    ids=["rewrite", "add_column", "label"],
)
def test_a_change_to_its_input_runs_the_script_again(source, target, started, change, rows):
    pipeline = started()
    source.execute(change)
    pipeline.catch_up()
    assert target.rows("t") == rows


def test_only_a_real_change_of_the_transform_copies_again(target, started):
    pipeline = started()
    transform = pipeline.config["tables"][0]["transform"]
    transform["columns"] = {"size": "int", "spare": "text"}
    pipeline.catch_up()
    assert target.rows("t") == [(*ANN, None)]
    transform["columns"] = {"spare": "text", "size": "int"}
    pipeline.config["targets"]["main"]["strategy"] = "safe"
    pipeline.catch_up()
    assert pipeline.status()["copies"] == 2
    del pipeline.config["tables"][0]["transform"]
    pipeline.sync()


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sqlite"])
def test_an_endless_script_pauses(source, started):
    pipeline = started(script="function transform(row) while row.id == 3 do end return row end")
    source.execute("INSERT INTO t VALUES (3)")
    assert "takes more than" in run_to_rejection(pipeline)["detail"]
    settle(pipeline, "--skip-row")


@pytest.mark.parametrize(
    "identity",
    ["", "ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY FULL"],
    ids=["key", "full"],
)
def test_a_script_is_told_of_the_change(source, target, make_pipeline, identity):
    source.execute(ORDERS + identity)
    script = """function transform(row, change)
                  row.what, row.at = change.table .. " " .. change.operation, change.commit_time
                  return row
                end"""
    transform = {"lua": script, "columns": {"what": "text", "at": "text"}}
    pipeline = make_pipeline(source, target, tables=[{"match": ".*", "transform": transform}])
    pipeline.catch_up()
    before = source.value("SELECT clock_timestamp()")
    source.execute("UPDATE t SET who = 'x' WHERE id = 2; INSERT INTO t VALUES (3)")
    after = source.value("SELECT clock_timestamp()")
    pipeline.catch_up()
    rows = target.query("SELECT what, at FROM t ORDER BY id")
    assert [what for what, _ in rows] == ["public.t copy", "public.t update", "public.t insert"]
    copied, updated, inserted = (datetime.fromisoformat(at) for _, at in rows)
    assert copied < before < updated == inserted < after
    pipeline.command("verify")


def run_on_json(source, target, make_pipeline, document, body):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, doc json); INSERT INTO t VALUES (1, %s)", document
    )
    script = f"function transform(row) local doc = json.decode(row.doc) {body} return row end"
    transform = {"lua": script, "columns": {"out": "text"}}
    return make_pipeline(source, target, tables=[{"match": ".*", "transform": transform}])


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize(
    ("document", "body", "result"),
    [
        (
            r'{"z": [], "y": {}, "x": [null, true, 1, -0.5], "a": "\u00e9\n\"", "ssn": 1}',
            "doc.ssn = nil row.out = json.encode(doc)",
            r'{"a":"é\n\"","x":[null,true,1,-0.5],"y":{},"z":[]}',
        ),
        (
            "[12345678901234567890123, 0.12345678901234567890, 1e999, 9007199254740993]",
            "row.out = json.encode(doc)",
            "[12345678901234567890123,0.12345678901234567890,1e999,9007199254740993]",
        ),
        ("[12345678901234567890123]", "row.out = tostring(doc[1])", "12345678901234567890123"),
        ('{"a": {"b": [4, 5]}}', "row.out = doc.a.b[2] + 1", "6"),
        ('{"a": null}', "assert(doc.a == json.null) row.out = doc.a", None),
        (None, "row.out = json.encode(doc)", None),
        ("1", "row.out = json.encode(row)", '{"id":1,"doc":"1"}'),
    ],
)
def test_json(source, target, make_pipeline, document, body, result):
    run_on_json(source, target, make_pipeline, document, body).catch_up()
    assert target.query("SELECT out FROM t") == [(result,)]


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("json.decode('{')", "not JSON"),
        ("doc.a = doc json.encode(doc)", "contains itself"),
        ("json.encode({1, a = 2})", "the keys 1 to n"),
        ("json.encode({[1] = 1, [3] = 3})", "the keys 1 to n"),
        ("json.encode({0/0})", "NaN"),
        (r"json.encode('\255')", "UTF-8"),
        ("json.null = 1", "cannot be changed"),
    ],
)
def test_json_that_cannot_be_read_or_written(source, target, make_pipeline, body, cause):
    assert (
        cause in run_to_rejection(run_on_json(source, target, make_pipeline, "{}", body))["detail"]
    )
