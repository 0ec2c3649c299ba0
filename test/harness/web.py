"""A run with `listen` set, as an HTTP client sees it."""

import json
import re
import ssl
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from harness.process import Process

LISTENING = re.compile(r"listening on (https?://\S+/)(?: with the console's token in ([^\s\"]+))?")


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    text: str

    def json(self, expect: int = 200) -> Any:
        assert self.status == expect, self.text
        return json.loads(self.text)


class Web:
    """Finds the address in the run's log, and the token too unless it is given."""

    def __init__(
        self, run: Process, token: str | None = None, tls: ssl.SSLContext | None = None
    ) -> None:
        run.wait_until(lambda: LISTENING.search(run.stderr), "the port to open")
        url, token_file = LISTENING.findall(run.stderr)[0]
        self.run = run
        self.tls = tls
        self.url: str = url
        self.token_file = Path(token_file)
        self.token = token or self.token_file.read_text().strip()

    def request(
        self,
        path: str,
        headers: Mapping[str, str] | None = None,
        method: str = "GET",
        body: str | None = None,
    ) -> Reply:
        """Sends no token."""
        place = urlsplit(self.url).netloc
        connection = (
            HTTPSConnection(place, timeout=60, context=self.tls)
            if self.tls
            else HTTPConnection(place, timeout=60)
        )
        with closing(connection):
            connection.request(method, path, body and body.encode(), dict(headers or {}))
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def api(
        self, route: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """Posts the body if there is one: text as it is, and anything else as JSON."""
        signed = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        if body is None:
            return self.request(f"/api/v1/{route}", signed)
        text = body if isinstance(body, str) else json.dumps(body)
        return self.request(f"/api/v1/{route}", signed, "POST", text)

    def target(self, name: str = "main") -> dict[str, Any]:
        report: dict[str, Any] = self.api("overview").json()["targets"][name]
        return report

    def wait_for(self, state: str, name: str = "main") -> None:
        self.run.wait_until(lambda: self.target(name)["state"] == state, f"the state {state}")

    def metrics(self, name: str = "main") -> dict[str, float]:
        """One target's, as Prometheus's own parser reads them: "rows_total copy" and so on."""
        text = self.request("/metrics").text
        values = {}
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                rest = [v for k, v in sample.labels.items() if k not in ("pipeline", "target")]
                if sample.labels.get("target") == name:
                    values[" ".join([sample.name.removeprefix("driftline_"), *rest])] = sample.value
        return values
