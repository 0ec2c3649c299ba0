"""The SQL that each vendor is sent, against the files in test/warehouses/.

With UPDATE_EXPECTED=1 this writes those files. `make test-warehouses` has them parsed.
"""

import os
import re

import pytest

from harness.build import ROOT
from harness.engines import WAREHOUSES

FOLDER = ROOT / "test/warehouses"
STATE = re.compile(r'"driftline"\."state"|"driftline_state"', re.IGNORECASE)
CONSTANT = re.compile(r"'(?:[^']|'')*'")


def is_routine(sql):
    """The number and order of these depend on timing."""
    is_about_a_table = re.search(r'(?<![\w\'.])"\w+"|driftline_(?:stage|twins)', sql)
    return STATE.search(sql) or sql.startswith("ANALYZE") or not is_about_a_table


def forget_trial(statements):
    if places := [n for n, sql in enumerate(statements) if "trial_" in sql.lower()]:
        del statements[places[0] : places[-1] + 1]


def tidy(sql):
    if STATE.search(sql):
        sql = re.sub(r"(\([^()]*\))(?:, \([^()]*\))+", r"\1", CONSTANT.sub("'x'", sql))
    sql = re.sub(r"(?i)(relname|nspname|table_name|name) = (N?)'\w+'", r"\1 = \2'x'", sql)
    sql = re.sub(r"QUOTENAME\(N'\w+'\)", "QUOTENAME(N'x')", sql)
    sql = re.sub(r"(DF__|driftline_key_|DRIFTLINE_KEY_)[0-9a-fA-F]+", r"\g<1>1", sql)
    # Parameters, as the ODBC drivers have numbered them.
    return re.sub(r"@P\d+|\$\d+", "?", re.sub("x{50,}", "xxx", sql)) + ";\n"


@pytest.mark.parametrize("engine", WAREHOUSES)
def test_the_statements_are_as_expected(source, target, pipeline, engine):
    sections = []
    for number, transaction in enumerate((FOLDER / "scenario.sql").read_text().split("--\n"), 1):
        start = len(target.front.statements)
        source.execute(transaction)
        pipeline.sync()
        forget_trial(target.front.statements)
        sent = [tidy(sql) for sql in target.front.statements[start:] if not is_routine(sql)]
        changes = [sql for n, sql in enumerate(sent) if sql not in sent[max(n - 1, 0) : n]]
        sections.append(f"-- Transaction {number}\n{''.join(changes)}")
        if number == 2:
            start = len(target.front.statements)
            pipeline.command("verify")
            scans = {tidy(sql) for sql in target.front.statements[start:] if not is_routine(sql)}
            sections.append(f"-- verify\n{''.join(sorted(scans))}")
    pipeline.command("check")
    pipeline.command("drop", "--yes")
    forget_trial(target.front.statements)
    routine = {tidy(sql) for sql in target.front.statements if is_routine(sql)}
    sections.append(f"-- The session, the catalog and the state\n{''.join(sorted(routine))}")

    expected = FOLDER / f"{engine}.sql"
    if os.environ.get("UPDATE_EXPECTED"):
        expected.write_text("\n".join(sections), encoding="utf-8")
    assert "\n".join(sections) == expected.read_text(encoding="utf-8")
