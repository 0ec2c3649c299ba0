"""What every target hides stays out of the buffer."""

import hashlib
import hmac

import pytest

from harness.buffer import raw_bytes, unsealed_bytes
from harness.pipeline import FAILED, PAUSED

PEOPLE = """CREATE TYPE mood AS ENUM ('label-secret');
            CREATE TABLE people (email text PRIMARY KEY, name text, phone text, salary money,
                                 card text DEFAULT 'default-secret', mood mood);
            CREATE TABLE vault (v text)"""
PERSON = """INSERT INTO people VALUES
            ('email-secret{0}', 'name-open{0}', 'phone-secret', 1, 'card-secret', 'label-secret');
            INSERT INTO vault VALUES ('vault-secret')"""
CARDS = "CREATE TABLE people (id int PRIMARY KEY, v text, card text NOT NULL)"
HIDE_CARD = [{"match": ".*", "columns": {"card": "exclude"}}]


def hashed(key, text):
    return hmac.new(key.encode(), text.encode(), hashlib.sha256).hexdigest()


def rule(target, key, **columns):
    hidden = {"card": "exclude", "salary": "exclude", "mood": "exclude"}
    masks = {"email": {"mask": "hash", "key": key}, "phone": {"mask": "constant", "value": "-"}}
    return {"match": r"public\.people", "targets": [target], "columns": hidden | masks | columns}


@pytest.mark.parametrize("mode", ["driftline", "pgoutput"])
def test_hidden_values_cannot_be_found(source, pipeline, make_target, topic, mode):
    pipeline.config["source"]["read_mode"] = mode
    pipeline.add_target("other", make_target("sqlite"))
    pipeline.config["tables"] = [
        rule("main", "one", card={"mask": "hash", "key": "one"}),
        rule("other", "two"),
        {"match": ".*", "targets": ["main"]},
        {"match": r"public\.vault", "targets": ["main"], "exclude": True},
    ]
    source.execute(PEOPLE + "; ALTER TABLE people REPLICA IDENTITY FULL")
    pipeline.catch_up()
    source.execute(PERSON.format(1))
    pipeline.catch_up()
    source.execute("ALTER TABLE people RENAME card TO plastic")
    pipeline.catch_up()
    source.execute(PERSON.format(2) + "; UPDATE people SET email = email || 'x' WHERE name ~ '1'")
    pipeline.catch_up()
    pipeline.command("verify")
    for name, key in ("main", "one"), ("other", "two"):
        emails = {row[0] for row in pipeline.targets[name].rows("people")}
        assert emails == {hashed(key, "email-secret1x"), hashed(key, "email-secret2")}
        assert pipeline.status(name)["copies"] == 1

    raw = raw_bytes(topic)
    system = source.value("SELECT system_identifier::text FROM pg_control_system()")
    for text in "secret", b"secret".hex(), "name-open", system:
        assert text.encode() not in raw

    records = unsealed_bytes(topic, source)
    assert b"name-open2" in records
    for column in "email", "card", "phone", "vault":
        assert f"{column}-secret".encode() not in records


def test_a_script_still_reads_what_is_excluded(source, pipeline, topic, target):
    script = "function transform(row) row.name = row.card:sub(1, 4) return row end"
    pipeline.config["tables"] = [rule("main", "one") | {"transform": {"lua": script}}]
    pipeline.config["buffer"] = {"url": topic.url, "secret": "open sesame"}
    source.execute(PEOPLE)
    pipeline.catch_up()
    source.execute(PERSON.format(1))
    pipeline.catch_up()
    assert target.query("SELECT name FROM people") == [("card",)]
    assert b"secret" not in raw_bytes(topic)
    with pytest.raises((ValueError, MemoryError, OverflowError)):
        unsealed_bytes(topic, source)


@pytest.mark.parametrize("change", [{"phone": {}}, {"email": {"mask": "hash", "key": "new"}}])
def test_a_target_never_takes_a_placeholder_for_a_value(source, pipeline, target, change):
    """Under history, the stream's rows are written even while a copy is due."""
    pipeline.config["targets"]["main"]["mode"] = "mirror" if "email" in change else "history"
    pipeline.config["tables"] = [rule("main", "one")]
    source.execute(PEOPLE)
    pipeline.catch_up()
    source.execute(PERSON.format(1))
    pipeline.catch_up("--capture")
    columns = pipeline.config["tables"][0]["columns"]
    pipeline.config["tables"][0]["columns"] = {k: v for k, v in (columns | change).items() if v}
    pipeline.catch_up()
    key, phone = ("new", "-") if "email" in change else ("one", "phone-secret")
    assert target.query("SELECT email, phone FROM people") == [
        (hashed(key, "email-secret1"), phone)
    ]


def test_a_new_secret_waits_for_every_target(source, pipeline, make_target, topic):
    pipeline.add_target("late", make_target("sqlite"))
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (1)")
    pipeline.catch_up("--capture", "--target", "main")
    pipeline.config["buffer"] = secret = {"url": topic.url, "secret": "open sesame"}
    pipeline.command("verify", expect=FAILED)
    output = pipeline.catch_up("--capture", expect=FAILED).stderr
    assert '"late"' in output
    assert "sesame" not in output
    for number, buffer in enumerate([topic.url, secret], start=2):
        pipeline.config["buffer"] = buffer
        source.execute("INSERT INTO t VALUES (%s)", number)
        pipeline.sync()
    assert [pipeline.status(name)["copies"] for name in pipeline.targets] == [1, 1]


def hide_and_rename(pipeline):
    pipeline.config["tables"] = HIDE_CARD
    for statement in CARDS, "ALTER TABLE people RENAME card TO plastic":
        pipeline.source.execute(statement)
        pipeline.catch_up()


@pytest.mark.parametrize("start", ["move", "resync"])
def test_a_column_stays_hidden_if_renamed_before_the_capture(source, pipeline, topic, start):
    if start == "move":
        del pipeline.config["buffer"]
    hide_and_rename(pipeline)
    pipeline.config["buffer"] = topic.url
    if start == "resync":
        source.drop_slots()
        pipeline.command("resync", "--all")
    pipeline.catch_up()
    source.execute("INSERT INTO people VALUES (1, 'open', 'card-secret')")
    pipeline.catch_up()
    assert pipeline.targets["main"].query("TABLE people") == [(1, "open")]
    records = unsealed_bytes(topic, source)
    assert b"open" in records
    assert b"card-secret" not in records


def test_a_mask_follows_a_rename_only_for_its_own_target(source, pipeline, make_target):
    hide_and_rename(pipeline)
    pipeline.add_target("late", late := make_target("postgres"))
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume("--target", "late", mask_lost="accept")
    pipeline.catch_up()
    source.execute("INSERT INTO people VALUES (1, 'a', 'x')")
    pipeline.catch_up()
    assert (late.query("TABLE people"), pipeline.status("late")["copies"]) == ([(1, "a", "x")], 1)


@pytest.mark.parametrize("mask", ["exclude", {"mask": "constant", "value": "-"}])
def test_history_keeps_its_versions_when_a_mask_is_lifted(source, pipeline, target, mask):
    pipeline.config["targets"]["main"]["mode"] = "history"
    pipeline.config["tables"] = [{"match": ".*", "columns": {"card": mask}}]
    source.execute(CARDS)
    pipeline.catch_up()
    source.execute("INSERT INTO people VALUES (1, 'a', 'x'), (2, 'gone', 'y')")
    source.execute("UPDATE people SET v = 'b' WHERE id = 1; DELETE FROM people WHERE id = 2")
    pipeline.catch_up("--capture")
    pipeline.config["tables"] = [{"match": ".*"}]
    pipeline.catch_up()
    versions = set(target.query("SELECT v, card FROM people"))
    assert versions - {("b", None)} == {("a", None), ("gone", None), ("b", "x")}
    pipeline.command("verify")
