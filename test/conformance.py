"""Runs the conformance suite, on the scratch database that URL names or else on our own servers."""

import os
import sys
from pathlib import Path

import pytest

from harness import engines


def refusal(url: str) -> str | None:
    try:
        contents = engines.target_at(url).contents()
    except Exception as error:  # each client library has its own
        return f"could not read the database: {error}"
    if contents:
        return f"the database is not empty: it holds {contents[0]}. Name a scratch database."
    return None


def main() -> int:
    if url := os.environ.get("URL"):
        if why := refusal(url):
            print(f"conformance: {why}", file=sys.stderr)
            return 2
        os.environ["DRIFTLINE_TARGET_URL"] = url
    files = sorted(Path(__file__).parent.glob("e2e/targets/test_conformance*.py"))
    # In one process, since a user's database holds one test at a time.
    return pytest.main([*map(str, files), "-n0"])


if __name__ == "__main__":
    sys.exit(main())
