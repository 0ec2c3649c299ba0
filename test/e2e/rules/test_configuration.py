"""The configuration file as a user meets it: through the program, and as editors save it."""

import json
import re
from pathlib import Path

import pytest

from harness.pipeline import OK, USAGE
from harness.process import Process

DOCS = Path(__file__).parents[3] / "docs"

SHOP = """\
# Größe
name: shop
source:
  url: postgresql:///shop?host={folder}
targets:
  café:
    url: sqlite://{folder}/copy.db
    strategy:
      preset: follow
      drop_column: keep
"""


@pytest.fixture
def shop(tmp_path):
    """Its source is a socket that does not exist."""
    return SHOP.format(folder=tmp_path)


@pytest.fixture
def call(program, tmp_path):
    """call(text or bytes, *words): runs a command on that configuration."""

    def run(content, *words, expect=OK, env=None):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "shop.yaml").write_bytes(data)
        command = [program, *(words or ["strategies", "--json"]), "-c", "shop.yaml"]
        return Process(command, tmp_path, env).wait(expect)

    return run


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no_final_newline": lambda text: text.rstrip().encode(),
    "upper_case": lambda text: re.sub(r"\w+: (keep|follow)", lambda m: m[0].upper(), text).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_it_is_saved_does_not_matter(call, shop, way):
    expected = call(shop).stdout
    assert json.loads(expected)["targets"]["café"]["events"]["drop_column"]["in_force"] == "keep"
    assert call(SAVED[way](shop)).stdout == expected


@pytest.mark.parametrize("command", ["run", "status", "resume", "strategies"])
def test_a_mistake_names_its_line_and_touches_nothing(call, shop, tmp_path, command):
    process = call(shop.replace("keep", "kep"), command, expect=USAGE)
    assert process.stdout == ""
    assert process.stderr == (
        'driftline: error: shop.yaml:10: unknown drop_column option "kep"\n'
        'hint: Did you mean "keep"? Valid here: pause, ignore, drop, keep.\n'
    )
    assert not (tmp_path / "copy.db").exists()


@pytest.mark.parametrize(
    ("path", "cause"), [("none.yaml", "No such file"), (".", "Is a directory")]
)
def test_a_file_that_cannot_be_read(program, tmp_path, path, cause):
    process = Process([program, "run", "-c", path], tmp_path).wait(USAGE)
    assert f'could not read "{path}": {cause}' in process.stderr


def test_variables(call, shop):
    text = shop.replace("follow", "${SHOP_PRESET}")
    assert call(text, env={"SHOP_PRESET": "follow"}).stdout == call(shop).stdout
    process = call(text, expect=USAGE)
    assert 'shop.yaml:9: environment variable "SHOP_PRESET" is not set' in process.stderr


def test_a_script_is_checked_before_anything_runs(call, shop, tmp_path):
    (tmp_path / "orders.lua").write_text("function transform(row)\n  row.a = = 1\nend\n")
    text = shop + "tables: [{match: '.*', transform: {script: orders.lua}}]"
    assert "orders.lua:2: unexpected symbol" in call(text, "run", expect=USAGE).stderr


def test_one_database_under_two_urls(call, shop, tmp_path):
    twin = shop + f"  twin: {{url: 'sqlite://{tmp_path}/./copy.db'}}"
    assert '"café" and "twin" are the same database' in call(twin, expect=USAGE).stderr
    loop = shop + f"  loop: {{url: 'postgres://etl@/shop?host={tmp_path}'}}"
    assert '"loop" is the source database itself' in call(loop, expect=USAGE).stderr


def test_one_database_under_two_schemes(call, shop, tmp_path):
    url = f"//etl@/reports?host={tmp_path}"
    twins = shop + f"  a: {{url: 'postgresql:{url}'}}\n  b: {{url: 'greenplum:{url}'}}"
    assert '"a" and "b" are the same database' in call(twins, expect=USAGE).stderr
    url = "//127.0.0.1:1/reports?path=/lake"
    twins = shop + f"  a: {{url: 'hive:{url}'}}\n  b: {{url: 'inceptor:{url}'}}"
    assert '"a" and "b" are the same database' in call(twins, expect=USAGE).stderr
    loop = shop + f"  loop: {{url: 'opengauss://etl@/shop?host={tmp_path}'}}"
    assert '"loop" is the source database itself' in call(loop, expect=USAGE).stderr


@pytest.mark.parametrize("page", ["configuration.md", "transforms.md", "operations.md"])
def test_the_examples_in_the_docs_are_valid(call, shop, tmp_path, page):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    (tmp_path / "orders.lua").write_text("".join(code for kind, code in blocks if kind == "lua"))
    examples = [code for kind, code in blocks if kind == "yaml"]
    assert examples
    for example in examples:
        rest = re.sub("source:\n.*\n", "", shop) if example.startswith("source:") else shop
        text = example if example.startswith("name:") else rest + example
        call(text, env={"SHOP_PASSWORD": "a", "MASK_KEY": "b"})


def test_the_man_page_has_every_key_and_a_valid_example(call, shop):
    page = (DOCS / "man/driftline.yaml.5.scd").read_text("utf-8")
    (example,) = re.findall(r"```\n(.*?)```", page, re.DOTALL)
    call(example.replace("\\\\", "\\"), env={"SHOP_PASSWORD": "a"})
    # Each of these draws the list of the keys that are valid in its place.
    for mistake in ["?: 1", "    ?: 1", "      ?: 1", "listen: {?: 1}", "tables: [{?: 1}]"]:
        hint = call(shop + mistake.replace("?", "zzzzzz"), expect=USAGE).stderr
        keys = re.findall(r"\w+", hint.split("Valid here:")[1])
        assert keys
        assert [key for key in keys if f"*{key}*" not in page] == []


def test_the_log_format_can_cover_mistakes_in_the_file(call, shop):
    log = call(shop + "log_format: xml", "run", "--log-format=JSON", expect=USAGE).stderr
    assert json.loads(log)["message"] == 'shop.yaml:11: "log_format" must be text or json'
    assert "text or json" in call(shop, "run", "--log-format=xml", expect=USAGE).stderr
