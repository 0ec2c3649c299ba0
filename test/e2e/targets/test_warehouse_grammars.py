"""The expected SQL of each vendor, through a grammar that other people have written."""

import json
import os
import re
import subprocess
from functools import partial
from pathlib import Path

import pytest

from harness import maven
from harness.build import ROOT

FOLDER = ROOT / "test/warehouses"


def sqlfluff(dialect, statements, folder):
    for number, sql in enumerate(statements):
        (folder / f"{number}.sql").write_text(sql.replace("?", "@p") + "\n", encoding="utf-8")
    options = ["--templater=raw", "--rules=LT12", "--format=json", "--nofail"]
    command = [os.environ["SQLFLUFF"], "lint", f"--dialect={dialect}", *options, folder]
    files = json.loads(subprocess.check_output(command))
    assert len(files) == len(statements)
    return {statements[int(Path(file["filepath"]).stem)] for file in files if file["violations"]}


def shardingsphere(grammar, statements, _):
    jars = maven.jars(FOLDER / "pom.xml")
    command = ["java", "-Dfile.encoding=UTF-8", "-cp", f"{jars}/*", FOLDER / "Parse.java", grammar]
    lines = "\n".join(statements)
    return set(subprocess.check_output(command, input=lines, encoding="utf-8").splitlines())


# The parser, and what it lacks of the vendor's documented syntax.
GRAMMARS = {
    "greenplum": (partial(sqlfluff, "greenplum"), ["SET DISTRIBUTED", "BEGIN ISOLATION LEVEL"]),
    "opengauss": (partial(shardingsphere, "OpenGauss"), []),
    "redshift": (partial(sqlfluff, "redshift"), []),
    "sqlserver": (partial(sqlfluff, "tsql"), ["ALTER SCHEMA", "WITH VALUES"]),
    "oracle": (partial(shardingsphere, "Oracle"), []),
}

# Each must be refused, or else the parser proves nothing.
FOREIGN = {
    "greenplum": 'DELETE TOP (1) FROM "t";',
    "opengauss": 'DELETE TOP (1) FROM "t";',
    "redshift": 'INSERT INTO "t" VALUES (1) ON CONFLICT DO NOTHING;',
    "sqlserver": 'ALTER TABLE "t" RENAME COLUMN "a" TO "b";',
    "oracle": 'ALTER TABLE "T" ALTER COLUMN "A" TYPE NUMBER;',
}


@pytest.mark.parametrize("vendor", GRAMMARS)
def test_the_expected_statements_parse(vendor, tmp_path):
    refused_by, gaps = GRAMMARS[vendor]
    text = re.sub(r"(?m)^--.*", "", (FOLDER / f"{vendor}.sql").read_text(encoding="utf-8"))
    statements = {sql.strip() for sql in re.findall(r"[^;]+;", text)}
    unknown = {sql for sql in statements if any(gap in sql for gap in gaps)}

    assert len(statements - unknown) > 70
    refused = refused_by(sorted({*statements, FOREIGN[vendor]}), tmp_path)
    assert refused == {*unknown, FOREIGN[vendor]}
