"""What every target hides stays out of the buffer."""

import hashlib
import hmac

import pytest

from harness.buffer import raw_bytes, unsealed_bytes
from harness.pipeline import FAILED

PEOPLE = """CREATE TYPE mood AS ENUM ('label-secret');
            CREATE TABLE people (email text PRIMARY KEY, name text, card text DEFAULT 'default-secret',
                                 phone text, salary money, mood mood);
            CREATE TABLE vault (v text)"""
PERSON = """INSERT INTO people VALUES
            ('email-secret{0}', 'name-open{0}', 'card-secret', 'phone-secret', 1, 'label-secret');
            INSERT INTO vault VALUES ('vault-secret')"""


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


def test_a_new_secret_stops_only_a_target_that_is_behind(source, pipeline, make_target, topic):
    pipeline.add_target("late", make_target("sqlite"))
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (1)")
    pipeline.catch_up("--capture", "--target", "main")
    pipeline.config["buffer"] = {"url": topic.url, "secret": "open sesame"}
    source.execute("INSERT INTO t VALUES (2)")
    pipeline.catch_up("--capture")
    output = pipeline.catch_up(expect=FAILED).stderr
    assert "late: cannot go on" in output
    assert "sesame" not in output
    pipeline.command("resync", "--all", "--target", "late")
    pipeline.sync()
    assert pipeline.status("main")["copies"] == 1
