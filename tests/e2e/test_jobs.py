"""Jobs, uploads and the verbs for segments, from folders and from MinIO."""

import json
import tarfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import parse_qs, urlencode

import pytest

from tests.e2e.loading import Job, assert_holds, create_table, csv_of, s3_settings, segments_of
from tests.e2e.upserts import polling
from tests.harness.gamay import Gamay, run_command
from tests.harness.network import HOST
from tests.harness.s3 import ACCESS_KEY, KMS_KEY, SECRET_KEY


@pytest.fixture(scope="module")
def gamay(tmp_path_factory, minio):
    process = Gamay(tmp_path_factory.mktemp("gamay"), "--serialize-rpc")
    process.environment["AWS_ENDPOINT_URL"] = f"http://{HOST}:{minio.port}"
    with process:
        yield process
    assert SECRET_KEY not in process.log()


@pytest.fixture
def table(gamay):
    return create_table(gamay)


@pytest.fixture
def job(gamay, table, tmp_path):
    return Job(gamay, table, tmp_path)


@contextmanager
def serving(handler):
    with HTTPServer((HOST, 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


def ingest_uri(gamay, table, uri, **config):
    parameters = {
        "tableNameWithType": f"{table}_OFFLINE",
        "batchConfigMapStr": json.dumps({"inputFormat": "csv"} | config),
        "sourceURIStr": uri,
    }
    return gamay.controller.send("POST", f"/ingestFromURI?{urlencode(parameters)}")


def test_a_changed_file_replaces_its_segments_however_many_it_had(gamay, table, job):
    job.write("other.csv", [-1])
    for ids, has_parts in [(range(10), False), (range(200_000), True), (range(5, 8), False)]:
        job.write("a.csv", ids)
        for _ in range(2):
            job.run(segmentPartMegabytes=1)
            assert_holds(gamay, table, [-1, *ids])
        assert (len(segments_of(gamay, table)) > 2) == has_parts
    sources = gamay.controller.call("GET", f"/tables/{table}/sources")
    assert [(each["uri"].rpartition("/")[2], each["state"]) for each in sources] == [
        ("a.csv", "LOADED"),
        ("other.csv", "LOADED"),
    ]


def test_queries_see_all_of_a_files_old_parts_or_all_of_its_new(gamay, table, job):
    versions = [range(130_000), range(10, 150_000), range(20, 140_000)]
    with polling(gamay, f"SELECT COUNT(*) FROM {table}") as answers:
        for ids in versions:
            job.write("a.csv", ids)
            job.run(segmentPartMegabytes=1)
    assert {count for [[count]] in answers} <= {0, *map(len, versions)}
    assert_holds(gamay, table, versions[-1])


def test_a_push_that_fails_halfway_leaves_the_table_as_it_was(gamay, table, job, tmp_path):
    job.spec |= {"outputDirURI": str(tmp_path / "out"), "overwriteOutput": True}
    job.write("a.csv", [1, 3])
    job.run()
    job.write("a.csv", [1, 2, 3])  # With the same times, so it keeps its name.
    job.write("b.csv", [4])
    job.run(jobType="SegmentCreation")
    (tmp_path / "out/z.tar.gz").write_bytes(b"\x1f\x8b cut short")
    one_by_one = {"pushParallelism": 1}
    output = job.run(jobType="SegmentTarPush", pushJobSpec=one_by_one, status=1)
    assert output.count("Pushed") == 2
    assert_holds(gamay, table, [1, 3])
    job.run(jobType="SegmentTarPush", pushJobSpec={"pushFileNamePattern": f"glob:**/{table}*"})
    assert_holds(gamay, table, [1, 2, 3, 4])


@pytest.mark.parametrize("push", ["Tar", "Uri", "Metadata"])
def test_a_job_reads_and_writes_s3(gamay, table, job, bucket, push):
    bucket.put("in/day=1/a b.csv", csv_of([1, 2]))
    bucket.put("in/day=2/a.csv", csv_of([3]))
    bucket.put("in/day=2/_SUCCESS", b"")
    job.use_s3(s3_settings(bucket, serverSideEncryption="aws:kms", ssekmsKeyId=KMS_KEY))
    job.spec |= {
        "inputDirURI": f"{bucket.uri}/in/",
        "outputDirURI": f"{bucket.uri}/in/segments",
        "excludeFileNamePattern": "glob:**/_*",
    }
    for job_type in [f"SegmentCreationAnd{push}Push"] * 2:
        assert "warning" not in job.run(jobType=job_type)
        assert_holds(gamay, table, [1, 2, 3])
    archive = bucket.headers_of(f"in/segments/{segments_of(gamay, table)[0]}.tar.gz")
    assert archive["x-amz-server-side-encryption"] == "aws:kms"
    assert archive["x-amz-server-side-encryption-aws-kms-key-id"].endswith(KMS_KEY)

    gamay.controller.call("DELETE", f"/segments/{table}?type=OFFLINE")
    assert "will send" not in job.run(jobType=f"Segment{push}Push")
    assert_holds(gamay, table, [1, 2, 3])


def test_a_job_sends_what_the_controller_may_not_fetch(gamay, table, job, tmp_path):
    job.write("a.csv", [1])
    output = job.run(
        jobType="SegmentCreationAndUriPush",
        outputDirURI=str(tmp_path / "out"),
        pushJobSpec={"segmentUriPrefix": f"file://{gamay.data_dir}"},
    )
    assert "--file-root" in output
    assert_holds(gamay, table, [1])


def test_a_role_is_assumed_at_the_stores_own_sts(gamay, table, job, bucket):
    bucket.put("a.csv", csv_of([1]))
    job.spec["inputDirURI"] = f"{bucket.uri}/a.csv"
    role = {"iamRoleBasedAccessEnabled": True, "roleArn": "arn:aws:iam::123456789012:role/loader"}
    job.use_s3(s3_settings(bucket, **role, accessKey="stranger"))
    assert "cannot assume the role" in job.run(status=1)
    job.use_s3(s3_settings(bucket, **role))
    job.run()
    assert_holds(gamay, table, [1])


def test_a_web_identity_is_used_only_when_asked_for(gamay, table, job, bucket, tmp_path):
    tokens = []

    class Sts(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            tokens.extend(form["WebIdentityToken"])
            reply = f"""<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult>
                <Credentials><AccessKeyId>{ACCESS_KEY}</AccessKeyId>
                <SecretAccessKey>{SECRET_KEY}</SecretAccessKey>
                <Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>
                </AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"""
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply.encode())

    bucket.put("a.csv", csv_of([1]))
    job.spec["inputDirURI"] = bucket.uri
    (tmp_path / "token").write_text("a-token\n")
    with serving(Sts) as url:
        environment = {k: v for k, v in gamay.environment.items() if "ACCESS_KEY" not in k} | {
            "AWS_ENDPOINT_URL_STS": url,
            "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token"),
            "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/loader",
        }
        assert "needs credentials" in job.run(status=1, options={"environment": environment})
        assert tokens == []
        job.use_s3({"credentials": "web-identity"})
        job.run(options={"environment": environment})
    assert tokens == ["a-token"]
    assert_holds(gamay, table, [1])


def test_a_large_upload_becomes_segments_that_can_be_downloaded_and_sent_back(gamay, table):
    ids = range(500_000)
    content = csv_of(ids)
    assert len(content) > 8 << 20
    parameters = {
        "tableNameWithType": f"{table}_OFFLINE",
        "batchConfigMapStr": json.dumps({"inputFormat": "csv", "segmentPartMegabytes": 2}),
    }
    route = f"/ingestFromFile?{urlencode(parameters)}"
    assert "line 500002" in gamay.controller.send("POST", route, content + b"x,y\n").json()["error"]
    assert_holds(gamay, table, [])
    gamay.controller.call("POST", route, content)
    assert_holds(gamay, table, ids)

    names = segments_of(gamay, table)
    assert len(names) > 1
    archive = gamay.controller.send("GET", f"/segments/{table}/{names[0]}").body
    gamay.controller.call("DELETE", f"/segments/{table}/{names[0]}")
    gamay.controller.call("POST", f"/v2/segments?tableName={table}", archive)
    assert_holds(gamay, table, ids)


def test_a_uri_is_ingested_from_s3_or_a_folder_but_not_the_nodes_own(
    gamay, table, bucket, tmp_path
):
    bucket.put("a.csv", csv_of([1]))
    keys = {f"input.fs.prop.{name}": value for name, value in s3_settings(bucket).items()}
    assert "warnings" not in ingest_uri(gamay, table, f"{bucket.uri}/a.csv", **keys).json()
    assert ingest_uri(gamay, table, f"{bucket.uri}/absent.csv", **keys).status == 404
    (tmp_path / "b.csv").write_bytes(csv_of([2]))
    assert ingest_uri(gamay, table, f"file://{tmp_path}/b.csv").status == 200
    (gamay.data_dir / "c.csv").write_bytes(csv_of([3]))
    assert "--file-root" in ingest_uri(gamay, table, f"{gamay.data_dir}/c.csv").json()["error"]
    assert_holds(gamay, table, [1, 2])


def test_allow_read_names_the_only_folders_and_urls(tmp_path):
    for name, ids in [("open/a.csv", [1]), ("open/b.csv", [2]), ("shut/c.csv", [3])]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(csv_of(ids))
    with (
        serving(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as url,
        Gamay(tmp_path / "gamay", "--allow-read", f"{tmp_path}/open,{url}/open") as gamay,
    ):
        table = create_table(gamay)
        uris = [f"{tmp_path}/open/a.csv", f"{url}/open/b.csv"]
        uris += [f"{tmp_path}/shut/c.csv", f"{url}/shut/c.csv"]
        assert [ingest_uri(gamay, table, uri).status for uri in uris] == [200, 200, 400, 400]
        assert_holds(gamay, table, [1, 2])


def test_segments_are_created_and_uploaded_by_their_own_verbs(gamay, table, job, tmp_path):
    (tmp_path / "in/a.csv").write_bytes(csv_of([1, 2]).replace(b",", b"!"))
    (tmp_path / "in/notes.txt").write_text("not data")
    files = {
        "-schemaFile": gamay.controller.call("GET", f"/schemas/{table}"),
        "-tableConfigFile": gamay.controller.call("GET", f"/tables/{table}")["OFFLINE"],
        "-readerConfigFile": {"delimiter": "!"},
    }
    create = ["CreateSegment", "-dataDir", "in", "-format", "CSV", "-outDir", "out"]
    for flag, content in files.items():
        (tmp_path / f"{flag[1:]}.json").write_text(json.dumps(content))
        create += [flag, f"{flag[1:]}.json"]
    upload = ["UploadSegment", "-segmentDir", "out", "-tableName", table]
    upload += ["-controllerHost", HOST, "-controllerPort", gamay.controller.port]
    for command in [create, upload, upload]:
        result = run_command(*command, cwd=tmp_path)
        assert result.returncode == 0, result.stdout
    assert_holds(gamay, table, [1, 2])
    [archive] = (tmp_path / "out").iterdir()
    with tarfile.open(archive) as tar:
        assert tar.getnames() == ["segment.gamay"]
