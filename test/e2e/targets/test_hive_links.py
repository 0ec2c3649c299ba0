"""The ways to HiveServer2 and to the files: beeline, TLS, HTTP and WebHDFS."""

import base64
import getpass
import shlex
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from harness.cluster import HOST, free_port
from harness.hive_servers import Hdfs, HiveServer2, java
from harness.pipeline import FAILED, PAUSED
from harness.proxy import Proxy

pytestmark = pytest.mark.parametrize("engine", ["hive"])

SECRET = "hunter2zebra"
LAMPS = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, E'é\\n'), (2, '')"
MIGRATION = """ALTER TABLE t ADD c text DEFAULT 'a;b', DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (v);
               DELETE FROM t WHERE id = 2"""


def point(pipeline, url):
    pipeline.config["targets"]["main"]["url"] = url


def test_beeline_runs_the_sql(source, target, pipeline, server_of, tmp_path):
    jdbc_url = f"{server_of('hive').jdbc_url};password={SECRET}"
    beeline = java(tmp_path, f"-Duser.home={tmp_path}", "org.apache.hive.beeline.BeeLine")
    command = shlex.join([*beeline, "-u", jdbc_url, "-f", "/dev/stdin"])
    point(pipeline, f"inceptor://{HOST}/{target.name}?path={target.folder}&interval=0")
    pipeline.config["targets"]["main"]["url"] += f"&command={quote(command)}"
    source.execute(LAMPS)
    pipeline.sync()
    pipeline.command("verify")

    (log,) = target.folder.glob("t_log_*")
    target.query(f"DROP TABLE {log.name}")
    source.execute("ALTER TABLE t ADD c int")
    assert "Table not found" in pipeline.catch_up(expect=PAUSED).output
    assert not [process for process in pipeline.processes if SECRET in process.output]


def test_a_failing_command_is_not_quoted(source, target, pipeline):
    point(pipeline, f"{target.url}&command={quote(f'echo {SECRET} >&2; exit 7')}")
    source.execute(LAMPS)
    output = pipeline.catch_up(expect=FAILED).output
    assert "Run it by hand" in output
    assert SECRET not in output


def test_a_cut_is_retried_and_rows_need_no_server(source, target, pipeline):
    with Proxy(target.url) as proxy:
        point(pipeline, proxy.url)
        source.execute(LAMPS)
        proxy.before(b"CREATE VIEW", proxy.cut)
        pipeline.sync()
        source.execute(MIGRATION)
        proxy.before(b"SET LOCATION", proxy.cut)
        pipeline.sync()
        assert proxy.cuts == 2
    source.execute("INSERT INTO t VALUES (3, 'c')")
    pipeline.sync()


def test_files_in_hdfs(source, target, pipeline):
    with Hdfs() as hdfs:
        # As with a standby, the first NameNode is of no use.
        path = f"webhdfs://{getpass.getuser()}@{HOST}:{free_port()},{hdfs.web}/lake"
        point(pipeline, f"{target.url}&grace=0&path={path}&location={hdfs.address}/lake")
        source.execute(LAMPS)
        assert "Create the folder" in pipeline.catch_up(expect=FAILED).stderr
        hdfs.call("PUT", "/lake", "MKDIRS")
        pipeline.sync()
        source.execute(MIGRATION)
        pipeline.catch_up(expect=None, env={"DRIFTLINE_FAILPOINT": "files-committed:2"})
        assert pipeline.processes[-1].returncode < 0
        pipeline.sync()
        source.execute("DROP TABLE t")
        pipeline.catch_up()
        pipeline.command("drop", "--yes")
        assert hdfs.call("GET", "/lake", "LISTSTATUS") == {"FileStatuses": {"FileStatus": []}}


@pytest.fixture
def keys(tmp_path):
    """A folder with a certificate for loopback, its key, and both in a store for Java."""
    for command in (
        f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={HOST} -keyout key -out certificate"
        f" -addext subjectAltName=IP:{HOST}",
        "pkcs12 -export -in certificate -inkey key -passout pass:storeword -out store",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path


def test_tls_without_sasl(source, target, pipeline, keys):
    settings = {
        "hive.server2.authentication": "NOSASL",
        "hive.server2.use.SSL": "true",
        "hive.server2.keystore.path": keys / "store",
        "hive.server2.keystore.password": "storeword",
    }
    source.execute(LAMPS)
    with HiveServer2(settings) as server:
        url = f"hive://{HOST}:{server.port}/default?path={target.folder}&transport=nosasl&tls=true"
        point(pipeline, url)
        assert "cacert=FILE" in pipeline.command("check", expect=FAILED).output
        point(pipeline, f"{url}&cacert={keys}/certificate")
        pipeline.catch_up()
        assert "equal" in pipeline.command("verify", "--json").stdout


class Gateway(BaseHTTPRequestHandler):
    """Takes Thrift over HTTP, and passes it to the server's binary port."""

    protocol_version = "HTTP/1.1"

    def handle(self):
        link = socket.create_connection((HOST, self.server.hive_port))
        with link, link.makefile("rwb") as self.hive:
            self.exchange(b"\1\0\0\0\5PLAIN\5", b"\0etl\0any", header=5)
            super().handle()

    def exchange(self, start, message, header=4):
        self.hive.write(start + len(message).to_bytes(4) + message)
        self.hive.flush()
        return self.hive.read(int.from_bytes(self.hive.read(header)[-4:]))

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        status = 404 if self.path != "/gate/hive" else 200 if login == f"etl:{SECRET}" else 401
        reply = self.exchange(b"", request) if status == 200 else b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


def test_https_through_a_gateway(source, target, pipeline, server_of, keys, cleanup):
    gateway = cleanup.enter_context(ThreadingHTTPServer((HOST, 0), Gateway))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(keys / "certificate", keys / "key")
    gateway.socket = context.wrap_socket(gateway.socket, server_side=True)
    gateway.hive_port = server_of("hive").server.port
    threading.Thread(target=gateway.serve_forever, daemon=True).start()
    cleanup.callback(gateway.shutdown)
    rest = f"@{HOST}:{gateway.server_port}/{target.name}?path={target.folder}&transport=http"
    rest += f"&tls=true&cacert={keys}/certificate"

    source.execute(LAMPS)
    point(pipeline, f"hive://etl:{SECRET}{rest}")
    assert "http_path" in pipeline.command("check", expect=FAILED).output
    point(pipeline, f"hive://etl:not{SECRET}{rest}&http_path=gate/hive")
    assert "refused the login" in pipeline.catch_up(expect=FAILED).stderr
    point(pipeline, f"hive://etl:{SECRET}{rest}&http_path=gate/hive")
    pipeline.sync()
    pipeline.command("verify")
    assert not [process for process in pipeline.processes if SECRET in process.output]
    assert not [path for path in target.folder.rglob("*.json") if SECRET in path.read_text()]
