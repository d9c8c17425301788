import gzip
import ssl
import subprocess
from base64 import b64encode
from itertools import repeat

import pytest

from engine.plugins.common import progress
from tests.services.harness import find_program, free_port
from tests.services.http_server import Canned, http_server_running
from tests.support.shared_flows import set_secrets
from tests.support.tasks import failure, outputs, poll, run_task

REQUEST, DOWNLOAD, SSE = (f"core.http.{name}" for name in ("Request", "Download", "SseRequest"))


async def test_a_request_gives_the_status_headers_and_body(workspace, http_server):
    uri = http_server.reply("/a%20b", "héllo {{ x }}", status=201, headers={"X-Id": "7"})
    got = await outputs(workspace, REQUEST, uri=f"{http_server.url}/a b?x=1", params={"y": ["2", "&3"], "n": 4})

    assert (got["code"], got["body"], got["headers"]["x-id"]) == (201, "héllo {{ x }}", ["7"])
    assert got["uri"] == f"{uri}?x=1&y=2&y=%263&n=4"
    assert http_server.requests[0].query == {"x": ["1"], "y": ["2", "&3"], "n": ["4"]}


async def test_a_body_is_sent_with_its_type_and_a_map_as_json(workspace, http_server):
    uri = http_server.reply("/")
    await outputs(workspace, REQUEST, uri=uri, method="post", body={"flow": "{{ flow.id }}"})
    await outputs(workspace, REQUEST, uri=uri, method="PUT", body="é", headers={"content-type": "a/b; charset=latin1"})

    first, second = http_server.requests
    assert (first.method, first.json) == ("POST", {"flow": "test"})
    assert first.headers["Content-Type"] == "application/json; charset=UTF-8"
    assert (second.body, second.headers.get_all("Content-Type")) == (b"\xe9", ["a/b; charset=latin1"])


async def test_forms_are_url_encoded_or_multipart_with_files(workspace, http_server):
    uri, file = http_server.reply("/"), workspace.put(b"\x00\xff", "data.bin")
    await outputs(workspace, REQUEST, uri=uri, method="POST", formData={"a": "x y&z", "b": True})
    form = {"text": "é", "file": file, "named": {"name": "n.csv", "content": file}, "map": {"k": 1}}
    await outputs(workspace, REQUEST, uri=uri, method="POST", contentType="multipart/form-data", formData=form)

    assert http_server.requests[0].form == {"a": ["x y&z"], "b": ["true"]}
    assert http_server.requests[1].parts == {
        "text": (None, "é".encode()),
        "file": ("data.bin", b"\x00\xff"),
        "named": ("n.csv", b"\x00\xff"),
        "map": (None, b'{"k":1}'),
    }


@pytest.mark.parametrize(
    ("options", "header"),
    [
        ({"auth": {"type": "BASIC", "username": "u", "password": "p"}}, f"Basic {b64encode(b'u:p').decode()}"),
        ({"basicAuthUser": "u", "basicAuthPassword": "p"}, f"Basic {b64encode(b'u:p').decode()}"),
        ({"auth": {"type": "BEARER", "token": "t0ken\n"}}, "Bearer t0ken"),
        ({"auth": {"type": "DIGEST", "username": "u", "password": "p"}}, 'Digest username="u", realm="r"'),
    ],
)
async def test_each_way_to_log_in(workspace, http_server, options, header):
    challenge = Canned(status=401, headers={"WWW-Authenticate": 'Digest realm="r", nonce="n", qop="auth"'})
    uri = http_server.handle("/", lambda asked: Canned() if asked.headers["Authorization"] else challenge)
    await outputs(workspace, REQUEST, uri=uri, options=options)

    assert http_server.requests[-1].headers["Authorization"].startswith(header)


async def test_a_redirect_is_followed_without_taking_the_login_to_another_server(workspace, http_server):
    with http_server_running() as other:
        uri = http_server.reply("/", status=302, headers={"Location": other.reply("/new", "moved")})
        followed = await outputs(workspace, REQUEST, uri=uri, options={"auth": {"type": "BEARER", "token": "t"}})
    stayed = await outputs(workspace, REQUEST, uri=uri, options={"followRedirects": False})
    endless = http_server.reply("/loop", status=302, headers={"Location": "/loop"})

    assert (followed["body"], stayed["code"]) == ("moved", 302)
    assert "Authorization" not in other.requests[0].headers
    assert "more than 50 redirects" in await failure(workspace, REQUEST, uri=endless)


async def test_a_failed_status_fails_the_task_unless_allowed(workspace, http_server):
    uri, fine = http_server.reply("/x", "no such thing", status=404), http_server.reply("/ok")

    assert await failure(workspace, REQUEST, uri=uri + "?key=abc") == f"GET {uri} answered 404 Not Found: no such thing"
    for allowing in (
        {"allowFailed": True},
        {"options": {"allowFailed": True}},
        {"options": {"allowedResponseCodes": [404]}},
    ):
        assert (await outputs(workspace, REQUEST, uri=uri, **allowing))["code"] == 404
    assert "answered 200" in await failure(workspace, REQUEST, uri=fine, options={"allowedResponseCodes": [201]})


async def test_no_message_holds_a_secret_address_or_a_credential(workspace, http_server):
    http_server.handle("*", lambda asked: Canned(f"cannot {asked.path} as {asked.headers['X-Api-Key']}", 500))
    set_secrets(workspace, HOOK=f"{http_server.url}/hooks/T0PSECRET?v=1")
    logs = ["REQUEST_HEADERS", "REQUEST_BODY", "RESPONSE_HEADERS", "RESPONSE_BODY"]
    run = await run_task(
        workspace,
        REQUEST,
        uri="{{ secret('HOOK') }}",
        headers={"X-Api-Key": "literal-key"},
        body="hi",
        options={"logs": logs},
    )

    log = "\n".join(run.log())
    assert f"GET {http_server.url} answered 500" in log
    assert "request body: hi" in log
    assert "response body: cannot ******" in log
    assert "T0PSECRET" not in log
    assert "literal-key" not in log


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"uri": "example"}, "must start with http://"),
        ({"uri": "http://127.0.0.1:port/"}, "not a URL"),
        ({"headers": {"A": "b\r\nInjected: 1"}}, "holds a line break"),
        ({}, "failed: Connection refused"),
    ],
)
async def test_bad_requests_get_one_clear_message(workspace, properties, message):
    assert message in await failure(workspace, REQUEST, **{"uri": f"http://127.0.0.1:{free_port()}/"} | properties)


async def test_a_silent_server_meets_the_timeout_of_the_options_or_of_the_task(workspace, http_server):
    uri = http_server.handle("/", lambda _: http_server.closing.wait() and Canned())

    assert "silent for 0.05 s" in await failure(workspace, REQUEST, uri=uri, options={"readTimeout": "PT0.05S"})
    assert "time" in (await failure(workspace, REQUEST, uri=uri, timeout="PT0.2S")).lower()


async def test_a_request_goes_through_the_proxy(workspace, http_server):
    http_server.reply("/page", "proxied")
    proxy = {"type": "HTTP", "address": http_server.host, "port": http_server.port, "username": "u", "password": "p"}
    uri = f"http://127.0.0.1:{free_port()}/page"

    assert (await outputs(workspace, REQUEST, uri=uri, options={"proxy": proxy}))["body"] == "proxied"
    assert http_server.requests[0].target == uri
    assert http_server.requests[0].headers["Proxy-Authorization"] == "Basic dTpw"


async def test_a_certificate_is_checked_unless_the_flow_says_otherwise(workspace, tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = [find_program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", pem, "-out", pem]
    subprocess.run([*make, *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with http_server_running(tls) as server:
        uri = server.reply("/", "private")
        assert "SSL_CERT_FILE" in await failure(workspace, REQUEST, uri=uri)
        assert await failure(workspace, REQUEST, uri=uri, options={"ssl": {"insecureTrustAllCertificates": False}})
        assert await outputs(workspace, REQUEST, uri=uri, options={"ssl": {"insecureTrustAllCertificates": True}})
        assert await outputs(workspace, REQUEST, uri=uri, sslOptions={"insecureTrustAllCertificates": True})
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert (await outputs(workspace, REQUEST, uri=uri))["body"] == "private"


async def test_a_body_is_decoded_as_declared_and_a_binary_or_endless_one_is_refused(workspace, http_server):
    latin = http_server.reply("/latin", b"caf\xe9", headers={"Content-Type": "text/plain; charset=ISO-8859-1"})

    assert (await outputs(workspace, REQUEST, uri=latin))["body"] == "café"
    assert "is not text" in await failure(workspace, REQUEST, uri=http_server.reply("/png", b"\x89PNG\0\xff"))
    assert "19 MiB" in await failure(workspace, REQUEST, uri=http_server.reply("/endless", repeat(b"x" * 65536)))


async def test_an_encrypted_body_reaches_later_tasks_but_no_log(workspace, http_server):
    run = await workspace.run(f"""
        tasks:
          - id: get
            type: io.kestra.plugin.core.http.Request
            uri: {http_server.reply("/", "t0p-secret")}
            encryptBody: true
          - id: put
            type: io.kestra.plugin.core.http.Request
            uri: {http_server.reply("/back")}
            body: "{{{{ outputs.get.encryptedBody }}}}"
    """)

    assert http_server.asked("/back")[0].text == "t0p-secret"
    assert "body" not in run.outputs_of("get")
    assert "t0p-secret" not in str(run.task_runs)


@pytest.mark.parametrize(
    ("headers", "save_as", "name"),
    [
        ({}, None, "trips.csv"),
        ({}, "mine.txt", "mine.txt"),
        ({"Content-Disposition": 'attachment; filename="../../up.csv"'}, None, "up.csv"),
        ({"Content-Disposition": "attachment; filename*=UTF-8''caf%C3%A9.csv"}, None, "café.csv"),
    ],
)
async def test_a_download_is_stored_under_a_safe_name(workspace, http_server, headers, save_as, name):
    uri = http_server.reply("/trips.csv", gzip.compress(b"a,b\n"), headers={"Content-Encoding": "gzip"} | headers)
    got = await outputs(workspace, DOWNLOAD, uri=uri, saveAs=save_as)

    path = workspace.path_of(got["uri"])
    assert (path.name, path.read_bytes(), got["length"], got["code"]) == (name, b"a,b\n", 4, 200)


async def test_an_empty_or_broken_download_fails_and_stores_nothing(workspace, http_server):
    empty, short = http_server.reply("/empty"), http_server.reply("/short", "abc", headers={"Content-Length": "9"})

    assert "empty file" in await failure(workspace, DOWNLOAD, uri=empty)
    assert "expected 9" in await failure(workspace, DOWNLOAD, uri=short)
    assert not [path for path in workspace.store.storage.root.rglob("*") if path.is_file()]
    assert (await outputs(workspace, DOWNLOAD, uri=empty, failOnEmptyResponse=False))["length"] == 0


async def test_a_long_download_reports_progress(workspace, http_server, monkeypatch):
    monkeypatch.setattr(progress, "REPORT_SECONDS", 0)
    run = await run_task(workspace, DOWNLOAD, uri=http_server.reply("/big", bytes(3 << 20)))

    assert "downloaded 2 of 3 MiB" in run.log()


async def test_server_sent_events_are_listed_or_joined(workspace, http_server):
    stream = ': hi\r\nid: 1\r\nevent: word\r\ndata: {"t": "a\u2028"}\r\n\r\n'
    stream += 'data: {"t":\ndata: 2}\n\ndata: [DONE]\n\ndata: cut'
    uri = http_server.reply("/", stream)
    listed = await outputs(workspace, SSE, uri=uri)
    joined = await outputs(workspace, SSE, uri=uri, concatJqExpression=".data.t", failedOnMissingJq=False)

    first = {"data": {"t": "a\u2028"}, "id": "1", "name": "word", "comment": "hi"}
    assert listed["events"] == [first, {"data": {"t": 2}}, {"data": "[DONE]"}]
    assert (joined["result"], joined["size"]) == ("a\u20282", 3)
    assert "event 3" in await failure(workspace, SSE, uri=uri, concatJqExpression=".data.t")


async def test_the_trigger_fires_when_the_answer_meets_its_condition(workspace, http_server):
    uri = http_server.replies("/", Canned(status=503), Canned(json={"price": 9}))
    cheap = "{{ json(response.body).price < 10 }}"

    assert await poll(workspace, "core.http.Trigger", uri=uri) is None
    assert (await poll(workspace, "core.http.Trigger", uri=uri, responseCondition=cheap)).variables["code"] == 200
    assert (
        await poll(workspace, "core.http.Trigger", uri=uri, responseCondition="{{ response.statusCode > 200 }}") is None
    )
