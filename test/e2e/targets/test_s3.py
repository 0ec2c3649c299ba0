"""Redshift's loads through a bucket, which is MinIO's."""

import signal
from urllib.parse import quote

import pytest

from harness.cluster import HOST, free_port
from harness.minio import SECRET
from harness.pipeline import FAILED, PAUSED, USAGE
from harness.proxy import Proxy

pytestmark = pytest.mark.parametrize("engine", ["redshift_s3"])

ROWS = "INSERT INTO t SELECT n, md5(n::text) FROM generate_series({}, {}) n"
TABLE = f"CREATE TABLE t (id int PRIMARY KEY, v text); {ROWS.format(1, 3000)}"


@pytest.fixture
def started(source, target, pipeline):
    """The pipeline, with its trial behind it."""
    pipeline.catch_up()
    target.front.statements.clear()
    target.front.loads.clear()
    return pipeline


def sent(target, start):
    return [sql for sql in target.front.statements if sql.startswith(start)]


def change_url(pipeline, old, new):
    config = pipeline.config["targets"]["main"]
    assert old in config["url"]
    config["url"] = config["url"].replace(old, new)


def test_a_first_copy_is_compressed_files_and_copy_alone(source, target, pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text);
           INSERT INTO t SELECT n, repeat(md5(n::text), 30) FROM generate_series(1, 6000) n"""
    )
    pipeline.sync()
    about_t = [sql.split()[0] for sql in target.front.statements if '"public"."t"' in sql]
    assert set(about_t) <= {"CREATE", "SELECT", "DELETE", "COPY", "ANALYZE"}
    assert not [sql for sql in sent(target, 'DELETE FROM "public"') if "USING" in sql]
    assert max(map(len, target.front.loads)) > 1
    assert target.front.bucket.keys() == []


def test_values_arrive_as_they_are(source, target, started):
    texts = ["", None, " ", " a ", "\\N", "driftline_null", '"', '","', "a,b\r\n", "\\.", "é🦭\\"]
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text, b bool, f float8, at timestamptz, n numeric);
           INSERT INTO t SELECT n, (%s)[mod(n, 11) + 1], mod(n, 2) = 0, n / 7.0,
                                to_timestamp(n * 86400.5), n / 8.0
           FROM generate_series(1, 1100) n""",
        texts,
    )
    started.sync()
    source.execute("UPDATE t SET v = (SELECT v FROM t u WHERE u.id = 1101 - t.id), b = NULL")
    started.sync()
    source.execute("DELETE FROM t WHERE id > 11")
    started.sync()
    assert len(target.front.loads) == 3


def test_a_trial_loads_through_the_bucket(target, pipeline):
    pipeline.command("check", "--thorough")
    assert len(target.front.loads) == 1


def test_a_few_rows_go_by_insert(source, target, started):
    source.execute(f"CREATE TABLE t (id int PRIMARY KEY, v text); {ROWS.format(1, 50)}")
    started.sync()
    assert target.front.loads == []


@pytest.mark.parametrize("command", [("run", "--until-caught-up"), ("drop", "--yes")])
def test_the_files_of_a_crash_are_removed(source, target, started, command):
    bucket = target.front.bucket
    change_url(started, "s3_region=", "s3_prefix=/daily/shop/&s3_region=")
    bucket.client.put_object(Bucket=bucket.name, Key="daily/shop/theirs", Body=b"")
    source.execute(TABLE)
    started.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": "files-uploaded"})
    (ours,) = set(bucket.keys()) - {"daily/shop/theirs"}
    assert ours.startswith("daily/shop/driftline_")

    started.command(*command)
    assert bucket.keys() == ["daily/shop/theirs"]
    assert command[0] == "drop" or not started.differences()


def test_a_refused_row_is_named(source, target, started):
    source.execute(TABLE)
    started.sync()
    target.behind.execute("ALTER TABLE t ADD CHECK (id <> 3500)")
    source.execute(ROWS.format(3001, 5000))
    assert "(id)=(3500)" in started.catch_up(expect=PAUSED).output
    assert target.front.bucket.keys() == []


def test_a_missing_file_is_noticed(source, target, started):
    target.front.faults.append((r"CALL load.*", "SET redshift.copied = 2999"))
    source.execute(TABLE)
    run = started.start()
    run.wait_until(lambda: "has not loaded the rows" in run.stderr, "a retry")
    target.front.faults.clear()
    started.wait_until_mirrored(run)


def refusal(message):
    return ("CALL load.*", f"DO $$ BEGIN RAISE internal_error USING MESSAGE = '{message}'; END $$")


def test_a_role_that_cannot_read_is_no_fault_of_a_row(source, target, started):
    role = "arn:aws:iam::1:role/it's"
    change_url(started, "s3_region=", f"iam_role={quote(role)}&s3_region=")
    target.front.faults.append(refusal("S3ServiceException:Access Denied,Status 403"))
    source.execute(TABLE)
    assert "iam_role=ARN" in started.catch_up(expect=FAILED).stderr
    assert "IAM_ROLE 'arn:aws:iam::1:role/it''s' REGION 'eu-west-1'" in sent(target, "COPY")[0]
    assert target.front.bucket.keys() == []

    target.front.faults[:] = [refusal("S3ServiceException:Slow Down,Status 503")]
    run = started.start()
    run.wait_until(lambda: "will try again" in run.stderr, "a retry")
    target.front.faults.clear()
    started.wait_until_mirrored(run)
    assert SECRET not in "".join(target.front.statements)


def test_a_cut_upload_is_tried_again(source, target, started, server_of, engine, cleanup):
    endpoint = server_of(engine).minio.endpoint
    proxy = cleanup.enter_context(Proxy(endpoint))
    change_url(started, quote(endpoint, safe=""), proxy.url.replace("None@", ""))
    proxy.cut_after(20_000)
    source.execute(TABLE)
    started.sync()
    assert proxy.cuts == 1
    assert target.front.bucket.keys() == []


@pytest.mark.parametrize(
    ("old", "new", "env", "status", "says"),
    [
        ("s3_", "s3_", {"AWS_SECRET_ACCESS_KEY": "hidden"}, FAILED, "SignatureDoesNotMatch"),
        ("s3_", "s3_", {"AWS_SESSION_TOKEN": "hidden"}, FAILED, "InvalidTokenId"),
        ("s3_", "s3_", {"AWS_ACCESS_KEY_ID": ""}, FAILED, "Set AWS_ACCESS_KEY_ID"),
        ("s3_bucket=", "s3_bucket=no", {}, FAILED, "NoSuchBucket"),
        ("s3_bucket=", "s3_bucket=s3://", {}, USAGE, "s3_bucket=loads&s3_prefix=shop"),
        ("s3_bucket=", "s3_prefix=", {}, USAGE, '"s3_bucket" is missing'),
        ("s3_region=", "s3_prefix=", {"AWS_REGION": ""}, USAGE, '"s3_region" is missing'),
        ("s3_region=", "s3_prefix=../&s3_region=", {}, USAGE, '"s3_prefix" has a character'),
        ("s3_region=", "s3_regoin=", {}, USAGE, 'Did you mean "s3_region"'),
        ("s3_endpoint=http", "s3_endpoint=ftp", {}, USAGE, "does not name a server"),
    ],
)
def test_a_mistake_is_explained(pipeline, old, new, env, status, says):
    change_url(pipeline, old, new)
    output = pipeline.command("check", expect=status, env=env).output
    assert says in output
    assert "hidden" not in output
    assert SECRET not in output


def test_a_bucket_that_is_away_is_named(pipeline, server_of, engine):
    endpoint = f"http://{HOST}:{free_port()}"
    change_url(pipeline, quote(server_of(engine).minio.endpoint, safe=""), endpoint)
    assert f"could not reach {endpoint}" in pipeline.command("check", expect=FAILED).stdout
