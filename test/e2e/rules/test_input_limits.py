"""A small file cannot ask for much memory: past a stated limit it is refused."""

import pytest

from harness.pipeline import OK, USAGE
from harness.process import Process

START = """
name: shop
source: {url: 'postgresql://127.0.0.1:1/shop'}
targets:
  main: {url: 'sqlite:///nowhere/main.db'}
"""
TOO_MUCH = "passes the limit of 64 MB"
COLUMNS = "x-c: &c {" + ", ".join(f"c{n}: exclude" for n in range(1500)) + "}\n"


def rules(count, keys=""):
    return "tables:\n" + "".join(f"  - {{match: t{n}, {keys}}}\n" for n in range(count))


def targets(count):
    return "".join(f"  t{n}: {{url: 'sqlite:///nowhere/{n}.db'}}\n" for n in range(1, count))


def nested(depth):
    levels = (f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(depth))
    return "x-0: &a0 lol\n" + "".join(levels)


CASES = {
    "nested aliases": (nested(12), TOO_MUCH),
    "an aliased map": (COLUMNS + rules(5000, "columns: *c"), TOO_MUCH),
    "a merged map": (COLUMNS + rules(5000, "columns: {<<: *c}"), TOO_MUCH),
    "aliased text": (f"x-t: &t {'x' * 10**6}\n" + rules(5000, "target_table: *t"), TOO_MUCH),
    "a variable": ("on_pause: " + "${LONG}" * 50000, TOO_MUCH),
    "a script": (rules(5000, "transform: {script: long.lua}"), TOO_MUCH),
    "an aliased pattern": (
        "x-r: &r {match: '(?:abc){4000}'}\ntables: [" + "*r," * 9999 + "]",
        TOO_MUCH,
    ),
    "rules for many targets": (targets(256) + rules(300), TOO_MUCH),
    "many targets": (targets(257), "limit of 256 targets"),
    "many type rules": (
        "types: {" + ", ".join(f"t{n}: text" for n in range(501)) + "}",
        "limit of 500 type rules",
    ),
    "a long list": (rules(20001), "limit of 20000 entries"),
    "a deep list": ("x-d: " + "[" * 10**5, "limit is 32 levels"),
    "a large file": ("#" * (2**24 + 1), "limit is 16 MB"),
}


@pytest.fixture
def read(program, tmp_path):
    def run(text, expect):
        (tmp_path / "shop.yaml").write_text(START + text)
        (tmp_path / "long.lua").write_text(f"function transform(row) end --{'x' * 10**6}")
        words = [program, "strategies", "-c", "shop.yaml"]
        return Process(words, tmp_path, {"LONG": "x" * 10**5}).wait(expect)

    return run


@pytest.mark.parametrize("case", CASES)
def test_too_much_is_refused(read, case):
    text, words = CASES[case]
    assert words in read(text, USAGE).stderr


def test_a_rule_for_each_of_ten_thousand_tables_is_read(read):
    shared = "x-c: &c {ssn: exclude, email: {mask: hash, key: k}, notes: exclude}\n"
    assert "main" in read(shared + rules(10000, "columns: *c"), OK).stdout
