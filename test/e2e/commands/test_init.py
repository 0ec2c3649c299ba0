"""`driftline init`, for servers that do not exist."""

import json
import re

import pytest
import yaml

from harness.pipeline import OK, USAGE
from harness.process import Process

SOURCE = "postgresql://app@127.0.0.1:1/shop"
TARGET = "sqlite:///data/reports.db"


@pytest.fixture
def driftline(program, tmp_path):
    return lambda *words, expect=OK, env=None: Process([program, *words], tmp_path, env).wait(
        expect
    )


def test_it_lists_exactly_the_options_that_the_pair_offers(driftline, tmp_path):
    schemes = re.search("drivers: (.*)", driftline("--version").stdout)[1].split()
    for scheme in schemes:
        url = {"sqlite": TARGET, "redis": "redis://127.0.0.1:1/0"}.get(scheme)
        folder = "?path=/lake" if scheme in ("hive", "inceptor") else ""
        url = url or f"{scheme}://127.0.0.1:1/copy{folder}"
        driftline("init", SOURCE, url, "-c", "a.yaml", "--force")
        text = (tmp_path / "a.yaml").read_text()
        listed = re.findall(r"^ +# (\w+): (\w+) +# (.*)$", text, re.MULTILINE)

        # Each line can be switched on as it stands.
        (tmp_path / "a.yaml").write_text(re.sub(r"# (\w+: \w+ +#)", r"\1", text))
        report = json.loads(driftline("strategies", "-c", "a.yaml", "--json").stdout)
        (target,) = report["targets"].values()
        for (name, chosen, offered), event in zip(listed, target["events"].values(), strict=True):
            synonyms = ["ignore"] if "ignore_means" in event else []
            assert sorted(offered.split(", ") + synonyms) == sorted(event["offered"]), name
            assert (chosen, event["origin"][:8]) == (event["in_force"], "strategy")
        assert len(text.splitlines()) < 25


def test_names_and_awkward_text(driftline):
    plain = yaml.safe_load(driftline("init", SOURCE, TARGET).stdout)
    assert (plain["name"], list(plain["targets"])) == ("shop", ["reports"])

    source, target = "host=127.0.0.1 dbname='a: #b'", 'sqlite:///tmp/x\ny: "z" é.db'
    odd = driftline("init", source, target, "--name", "null", "--target", "a: b").stdout
    assert yaml.safe_load(odd)["name"] == "null"
    assert yaml.safe_load(odd)["source"]["url"] == source
    assert yaml.safe_load(odd)["targets"]["a: b"]["url"] == target


@pytest.mark.parametrize(
    "source",
    [
        "postgresql://app:hunter2@127.0.0.1:1/shop",
        "postgresql://127.0.0.1:1/shop?password=hunter2&sslmode=require",
        r"host=127.0.0.1 password = 'a\' hunter2' dbname=shop",
    ],
)
def test_a_password_is_never_printed(driftline, tmp_path, source):
    printed = driftline("init", source, TARGET)
    assert "hunter2" not in printed.output
    assert "export SOURCE_PASSWORD" in printed.stderr
    (tmp_path / "a.yaml").write_text(printed.stdout)
    driftline("strategies", "-c", "a.yaml", env={"SOURCE_PASSWORD": "x"})

    assert "hunter2" not in driftline("init", source, TARGET, "-c", "b.yaml").output
    assert yaml.safe_load((tmp_path / "b.yaml").read_text())["source"]["url"] == source
    assert (tmp_path / "b.yaml").stat().st_mode & 0o777 == 0o600


def test_mistakes_write_nothing(driftline, tmp_path):
    (tmp_path / "mine.yaml").write_text("mine")
    for words, complaint in [
        ([SOURCE, TARGET, "-c", "mine.yaml"], "--force"),
        ([SOURCE], "SOURCE TARGET"),
        ([TARGET, SOURCE], "must be PostgreSQL"),
        ([SOURCE, "mongodb://u:hunter2@127.0.0.1/x"], "sqlite://"),
        ([SOURCE, "sqlite://relative.db"], "absolute"),
        (["postgresql://u:hunter2@[x/y", TARGET], "source's URL"),
        ([SOURCE, SOURCE], "itself"),
        ([SOURCE, SOURCE.replace("postgresql", "greenplum")], "itself"),
        ([SOURCE, TARGET, "--read-mode", "psychic"], "Choose from"),
    ]:
        where = [] if "-c" in words else ["-c", "new.yaml"]
        errors = driftline("init", *words, *where, expect=USAGE).output
        assert complaint in errors
        assert "hunter2" not in errors
    assert [path.read_text() for path in tmp_path.glob("*.yaml*")] == ["mine"]
