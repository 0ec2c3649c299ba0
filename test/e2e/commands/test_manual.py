"""The manual's shell examples, run as they are written.

A line that ends in `# exits N` must, and any other must succeed. Each line of a `text` block must
be in what the example before it printed. Blocks of other kinds, `bash` among them, are not run.
"""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness.cluster import HOST, free_port
from harness.pipeline import FAILED
from harness.process import Process

DOCS = Path(__file__).parents[3] / "docs"
SYSTEMCTL = re.compile(r"^sudo systemctl (.*)\n", re.M)


class Shell:
    def __init__(self, program, cluster, folder):
        self.cluster, self.folder = cluster, folder
        self.systemctl = {"restart postgresql": cluster.restart}
        self.env = {
            **os.environ,
            "PATH": f"{program.parent}:{cluster.installation.bin}:{os.environ['PATH']}",
            "PGHOST": "127.0.0.1",
            "PGPORT": str(cluster.port),
            "PGUSER": "postgres",
            "PSQLRC": os.devnull,
        }

    def run(self, script):
        script = re.sub(r"(.*?) +# exits (\d)$", r"\1 && exit 9 || [ $? = \2 ]", script, flags=re.M)
        first, order, rest = [*SYSTEMCTL.split(script, maxsplit=1), None, None][:3]
        done = subprocess.run(
            ["bash", "-ec", f"touch .exports; . ./.exports\n{first}\nexport -p > .exports"],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, f"{first}\n{done.stdout}"
        assert "ERROR:" not in done.stdout
        if order:
            self.systemctl[order]()
        return done.stdout + (self.run(rest) if order else "")

    def follow(self, page):
        printed = ""
        for kind, block in blocks(page):
            if kind == "sh":
                printed = self.run(block)
            elif kind == "text":
                assert set(block.splitlines()) <= set(printed.splitlines()), printed


def blocks(page):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)
    assert any(kind == "sh" for kind, _ in found)
    return found


def test_getting_started_then_plan_then_apply(program, make_cluster, tmp_path):
    cluster = make_cluster(allow_plugin=False, wal_level="replica")
    shell = Shell(program, cluster, tmp_path)
    shell.follow("getting-started.md")

    (setting,) = [block for kind, block in blocks("plan.md") if kind == "yaml"]
    shell.run(f"""rm reports.db; mkdir migrations; echo '{setting}' >> shop.yaml
        psql shop -c 'ALTER TABLE customers ADD fax text'
        echo 'ALTER TABLE customers ADD vip boolean; ALTER TABLE customers DROP fax;' \\
            > migrations/0042.sql""")
    shell.follow("plan.md")

    ((create, pipe),) = [
        block.splitlines() for kind, block in blocks("commands.md") if kind == "sh"
    ]
    shell.run(f"""{create}; driftline run -c shop.yaml --until-caught-up
        psql shop -f migrations/0042.sql -c "INSERT INTO customers VALUES (4, 'Kim', true)" """)
    end = cluster.admin.value("SELECT pg_current_wal_flush_lsn()")
    shell.run(pipe.replace("--start", f"--start --endpos={end}"))
    assert "4|Kim||1" in shell.run("sqlite3 reports.db 'SELECT * FROM customers'")


@pytest.fixture
def replica(program, make_cluster, tmp_path):
    """A shell that has followed the first guide, on a server that asks driftline for passwords."""
    cluster = make_cluster()
    (cluster.folder / "data/pg_hba.conf").write_text(
        "host all replicator,loader all scram-sha-256\nhost all all all trust\n"
    )
    cluster.reload()
    shell = Shell(program, cluster, tmp_path)
    shell.follow("guides/masked-replica.md")
    return shell


def test_the_masked_replica_holds_no_personal_data(replica):
    dump = replica.run("pg_dump analytics")
    assert "gift wrap" in dump
    assert not re.search(r"\bAda\b|ada@example|555-0100", dump)
    replica.run("psql analytics -U analyst -c 'TABLE driftline.state' 2>/dev/null # exits 1")


@pytest.mark.parametrize("framework", [0, 1], ids=["django", "rails"])
def test_migrations_in_ci(replica, framework):
    page = "guides/migrations-in-ci.md"
    emitted = [block for kind, block in blocks(page) if kind == "sql"]
    replica.run("createdb ci; pg_dump --schema-only --table='public.*' shop | psql ci; mkdir plans")
    (replica.folder / "plans/pending.sql").write_text(emitted[framework])
    replica.follow(page)

    # With no way in to either server, and on a branch that has no migration.
    plan = "SOURCE_PASSWORD=x TARGET_PASSWORD=x MASK_KEY=x driftline plan -c shop.yaml"
    plan += " --schema plans/schema.sql plans/pending.sql"
    replica.run(
        f"rm plans/*.yaml\n{plan} # exits 3" if framework else f": > plans/pending.sql; {plan}"
    )


def test_day_two(replica):
    email = "psql analytics -Atc 'SELECT email FROM customers'"
    before = replica.run(email)
    replica.run("MASK_KEY=another; driftline run -c shop.yaml --until-caught-up")
    assert re.fullmatch(r"[0-9a-f]{64}\n", after := replica.run(email))
    assert after != before

    def is_level():
        return "level" in replica.run("driftline verify -c shop.yaml &>/dev/null && echo level; :")

    def reload():
        earlier = run.stderr.count("reloaded")
        run.send(signal.SIGHUP)
        run.wait_until(lambda: run.stderr.count("reloaded") > earlier, "the reload")
        run.wait_until(is_level, "the change to take effect")

    replica.systemctl["reload driftline@shop"] = reload
    service = ["bash", "-c", ". ./.exports; exec driftline run -c shop.yaml"]
    with Process(service, replica.folder) as run:
        run.wait_until(lambda: "unlimited" in run.stderr, "the service to start")
        replica.follow("guides/day-two.md")
    kept = "SELECT slot_name FROM pg_replication_slots WHERE NOT temporary"
    assert replica.cluster.admin.query(kept) == [("driftline_shop_analytics",)]


def test_a_feed_for_analytics(program, make_cluster, tmp_path):
    shell = Shell(program, make_cluster(), tmp_path)
    shell.follow("guides/analytics.md")
    assert not re.search("card|sessions", shell.run("pg_dump --schema=public warehouse"))


def test_moving_a_database(program, make_cluster, tmp_path):
    Shell(program, make_cluster(), tmp_path).follow("guides/moving.md")


def unproven():
    """The URL and the evidence, of each target that has not had the real thing."""
    text = (DOCS / "targets.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\|.*\| `((\w+)://.*)` \| (.*never run.*) \|$", text, re.MULTILINE)
    return [pytest.param(url, evidence, id=scheme) for url, scheme, evidence in rows]


@pytest.mark.parametrize(("url", "evidence"), unproven())
def test_check_and_the_manual_give_the_same_evidence(source, make_pipeline, url, evidence):
    pipeline = make_pipeline(source)
    nowhere = re.sub(r"\bhost(:\d+)?", f"{HOST}:{free_port()}", url)
    pipeline.config["targets"]["main"] = {"url": nowhere}
    output = " ".join(pipeline.command("check", expect=FAILED).stdout.split())
    assert evidence in output
    assert "driftline check --thorough" in output


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        text = page.read_text(encoding="utf-8")
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            to = page.parent / path if path else page
            if not to.exists() or (anchor and anchor not in anchors(to)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
