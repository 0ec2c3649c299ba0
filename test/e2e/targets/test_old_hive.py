"""Hive before 3.1 shifts times outside UTC. A script stands in for the client of such a server."""

from urllib.parse import quote

import pytest

from harness.pipeline import FAILED, OK, PAUSED

CLIENT = """
sql=$(cat)
case $sql in
*from_unixtime*) echo "| driftline-says $(for at in 0 15638400 1577836800 1593561600; do
    TZ=$1 date -d @$at '+%F %T'; done | tr -d '\\n') |" ;;
*'version()'*) echo "driftline-says $2 r0123" ;;
*'SELECT line_row'*) echo driftline-probe ;;
esac
"""
SUMMER_TIME = "GMT0BST,M3.5.0/1,M10.5.0"


@pytest.mark.parametrize(
    ("server", "types", "status"),
    [
        (f"{SUMMER_TIME} 3.0.0", {}, PAUSED),
        (f"{SUMMER_TIME} 2.3.9", {"timestamp": "STRING"}, OK),
        (f"{SUMMER_TIME} 3.1.3", {}, OK),
        ("UTC 2.3.9", {}, OK),
    ],
)
def test_times_that_would_shift_are_refused(source, make_pipeline, tmp_path, server, types, status):
    (client := tmp_path / "client").write_text(CLIENT)
    (folder := tmp_path / "files").mkdir()
    pipeline = make_pipeline(source, types=types)
    command = quote(f"sh {client} {server}")
    url = f"hive://127.0.0.1/d?path={folder}&interval=0&command={command}"
    pipeline.config["targets"]["main"] = {"url": url}
    source.execute("CREATE TABLE t (at timestamp); INSERT INTO t VALUES ('2024-03-31 01:30')")

    checked = pipeline.command("check", expect=FAILED if status else OK).output
    output = pipeline.catch_up(expect=status).output
    assert ("would shift" in checked) == ("would shift" in output) == (status == PAUSED)
    assert bool(list(folder.glob("t_log*/*/*.tsv"))) == (status == OK)
