"""`driftline strategies`, on a pipeline whose servers do not exist."""

import json
import re

import pytest

from harness.pipeline import OK, USAGE
from harness.process import Process

SHOP = """\
name: shop
source:
  url: postgresql:///shop?host={folder}
tables:
  - match: plain
  - match: logs
    strategy: {{truncate: ignore}}
  - match: orders
    transform: {{lua: 'function transform(row) return row end'}}
targets:
  careful:
    url: sqlite://{folder}/careful.db
  mirror:
    url: postgresql:///mirror?host={folder}
    strategy: {{preset: follow, drop_table: ignore, rename_column: rename}}
"""


@pytest.fixture
def strategies(program, tmp_path):
    def run(*words, text=SHOP, expect=OK):
        (tmp_path / "shop.yaml").write_text(text.format(folder=tmp_path))
        return Process([program, "strategies", "-c", "shop.yaml", *words], tmp_path).wait(expect)

    return run


@pytest.fixture
def targets(strategies):
    return json.loads(strategies("--json").stdout)["targets"]


def in_force(owner):
    return " ".join(event["in_force"] for event in owner["events"].values())


def test_the_options_in_force(targets, tmp_path):
    assert in_force(targets["careful"]) == "create pause add pause remap rename pause as_drop pause"
    assert (
        in_force(targets["mirror"]) == "create watch add drop remap rename truncate rename recopy"
    )
    assert targets["mirror"]["events"]["drop_table"] == {
        "in_force": "watch",
        "origin": 'strategy of target "mirror"',
        "offered": ["pause", "ignore", "drop", "keep", "watch"],
        "missing": {},
        "ignore_means": "watch",
        "effects": {
            "pause": "stop, and ask",
            "drop": "drop the target table",
            "keep": "keep the target table and its rows, and forget it",
            "watch": "keep the target table; a new table of that name takes it over",
        },
    }
    assert not (tmp_path / "careful.db").exists()


def test_a_rule_shows_only_where_it_differs(targets):
    rules = targets["mirror"]["rules"]
    assert [(rule["match"], rule["line"], list(rule["events"])) for rule in rules] == [
        ("logs", 6, ["truncate"]),
        ("orders", 8, ["rename_column"]),
    ]


@pytest.mark.parametrize("name", ["careful", "mirror"])
def test_a_script_makes_rename_fall_back(targets, name):
    event = targets[name]["rules"][1]["events"]["rename_column"]
    assert (event["in_force"], event["fell_back_from"]) == ("pause", "rename")
    assert event["offered"] == ["pause", "ignore"]
    assert "script" in event["missing"]["rename"]


def test_naming_what_is_not_offered(strategies):
    text = SHOP.replace("orders\n", "orders\n    strategy: {{rename_column: rename}}\n")
    message = strategies(text=text, expect=USAGE).stderr
    assert 'shop.yaml:9: "rename_column: rename" is not offered' in message
    assert "script" in message


def test_the_text_for_one_target(strategies):
    text = re.sub(" +", " ", strategies("--target", "mirror").stdout)
    assert "careful" not in text
    assert (
        'drop_table watch pause, drop, keep, watch (= ignore) strategy of target "mirror"' in text
    )
    assert 'rule "orders" (line 8)' in text
    assert 'falls back from "rename" to "pause"' in text
    assert '"rename" is not offered: ' in text
