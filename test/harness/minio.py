"""MinIO as S3. MINIO names the program, which `make test-warehouses` fetches."""

import itertools
import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from harness.cluster import HOST, free_port
from harness.waiting import wait_until

REGION = "eu-west-1"
KEY, SECRET = "driftline", "a/secret+key"


class Bucket:
    def __init__(self, client: Any, name: str, endpoint: str) -> None:
        self.client = client
        self.name = name
        self.parameters = urlencode(
            {"s3_bucket": name, "s3_region": REGION, "s3_endpoint": endpoint}
        )
        client.create_bucket(Bucket=name)

    def keys(self, start: str = "") -> list[str]:
        listed = self.client.list_objects_v2(Bucket=self.name, Prefix=start)
        return [each["Key"] for each in listed.get("Contents", [])]

    def read(self, key: str) -> bytes:
        return bytes(self.client.get_object(Bucket=self.name, Key=key)["Body"].read())


class Minio:
    """While it runs, its credentials are in the environment that commands inherit."""

    def __enter__(self) -> Self:
        self._cleanup = ExitStack()
        self._serial = itertools.count(1)
        folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        address = f"{HOST}:{free_port()}"
        settings = {
            "HOME": str(folder),
            "MINIO_ROOT_USER": KEY,
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_SITE_REGION": REGION,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        server = [os.environ["MINIO"], "server", "--quiet", f"--address={address}"]
        process = subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", *server, str(folder / "data")],
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
        )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        self.endpoint = f"http://{address}"
        self._client = boto3.client(
            "s3",
            REGION,
            endpoint_url=self.endpoint,
            aws_access_key_id=KEY,
            aws_secret_access_key=SECRET,
            config=Config(proxies={}, retries={"total_max_attempts": 1}),
        )
        wait_until(self._answers, "MinIO to start")
        os.environ.update(AWS_ACCESS_KEY_ID=KEY, AWS_SECRET_ACCESS_KEY=SECRET)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def bucket(self) -> Bucket:
        return Bucket(self._client, f"loads.{next(self._serial)}", self.endpoint)

    def _answers(self) -> bool:
        try:
            return bool(self._client.list_buckets())
        except (BotoCoreError, ClientError):
            return False
