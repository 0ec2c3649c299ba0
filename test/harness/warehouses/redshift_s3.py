"""The stand-in for Redshift with a bucket. Its COPY reads from MinIO, through boto3."""

import gzip
import re
import tempfile
from pathlib import Path

from harness.minio import Bucket, Minio
from harness.warehouses.front import Front
from harness.warehouses.grammar import Grammar
from harness.warehouses.pgwire import PostgresFront
from harness.warehouses.servers import RedshiftStandIn


class BucketFront(PostgresFront):
    def __init__(self, url: str, grammar: Grammar, bucket: Bucket) -> None:
        self.bucket = bucket
        self.loads: list[list[str]] = []  # the keys that each COPY has read
        self._folder = tempfile.TemporaryDirectory()
        Path(self._folder.name).chmod(0o755)
        super().__init__(url, grammar)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._folder.cleanup()

    def translate(self, sql: str, in_transaction: bool) -> str:
        translated = super().translate(sql, in_transaction)
        if not translated.startswith("CALL load("):
            return translated
        return re.sub(rf"'s3://{self.bucket.name}/(.*?)'", self._fetch, translated)

    def _fetch(self, prefix: re.Match[str]) -> str:
        keys = self.bucket.keys(prefix[1])
        self.loads.append(keys)
        file = Path(self._folder.name) / f"{len(self.loads)}.csv"
        file.write_bytes(b"".join(gzip.decompress(self.bucket.read(key)) for key in keys))
        file.chmod(0o644)
        return f"'{file}'"


class RedshiftWithBucket(RedshiftStandIn):
    def start(self) -> None:
        super().start()
        self.minio = self.cleanup.enter_context(Minio())

    def open_front(self, url: str) -> Front:
        return BucketFront(url, self.grammar, self.minio.bucket())

    def url(self, front: Front) -> str:
        assert isinstance(front, BucketFront)
        return f"{super().url(front)}?{front.bucket.parameters}"
