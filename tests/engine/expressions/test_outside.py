"""Functions that reach outside the template."""

import json
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from engine.expressions import ExpressionError, evaluate, render


@pytest.fixture
def server(monkeypatch):
    """Answers with what it was sent, under the status that the path names."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    requests = []

    class Echo(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            requests.append(self.path)
            reply = {"path": self.path, "body": body, "auth": self.headers["Authorization"], "n": len(requests)}
            self.send_response(int(self.path[1:4]))
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Echo) as listening:
        Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield {"url": f"http://127.0.0.1:{listening.server_port}", "requests": requests}
        listening.shutdown()


@pytest.mark.parametrize("call", ["secret('A')", "kv('a')", "read('a')", "fileURI('a')", "errorLogs()"])
def test_without_an_execution_the_error_says_so(call):
    with pytest.raises(ExpressionError, match="needs an execution") as caught:
        render(f"{{{{ {call} }}}}", {})

    assert caught.value.template[caught.value.start : caught.value.end] == call


def test_now_is_the_hosts_clock(host):
    assert render("{{ now() }} {{ now('HH', 'Asia/Tokyo') }}", {}, host) == "2024-03-15T14:05:09.000000Z 23"


def test_a_missing_key_fails_unless_told_not_to(host):
    host.keys = {(None, "cursor"): {"page": 3}, ("other", "cursor"): "{{ data }}"}
    context = {"flow": {"namespace": "demo"}}

    assert render("{{ kv('cursor').page }} {{ kv('cursor', 'other') }}", context, host) == "3 {{ data }}"
    assert render("{{ kv('gone', errorOnMissing=false) ?? 0 }}", context, host) == "0"
    with pytest.raises(ExpressionError, match="flowdeck kv set demo gone"):
        render("{{ kv('gone') }}", context, host)


def test_files_are_read_as_saved(host):
    (host.folder / "a.json").write_bytes(b'\xef\xbb\xbf{"n": 1}\r\n')
    template = (
        "{{ fromJson(read('a.json')).n }} {{ fileSize('a.json') }} {{ isFileEmpty('a.json') or fileExists('b') }}"
    )

    assert render(template, {}, host) == "1 13 false"
    with pytest.raises(ExpressionError, match='there is no file "b"'):
        render("{{ read('b') }}", {}, host)


def test_a_subflow_runs_only_for_inputs_and_must_succeed(host):
    assert render("{{ subflow('a', 'b', {'x': 1}, labels={'k': 2}, timeout='PT1M').outputs.n }}", {}, host) == "2"
    assert host.subflows == [("a", "b", {"x": 1}, None, {"k": "2"}, timedelta(minutes=1))]
    with pytest.raises(ExpressionError, match="ended as FAILED"):
        render("{{ subflow('a', 'b', {'end': 'FAILED'}) }}", {}, host)
    with pytest.raises(ExpressionError, match="only in the properties of an input"):
        render("{{ subflow('a', 'b') }}", {"taskrun": {"id": "t"}}, host)


def test_http_sends_query_body_and_credentials(server):
    options = "{'auth': {'type': 'BEARER', 'token': 't'}}"
    reply = evaluate(f"{{{{ http(url ~ '/200?a=1', 'post', {{'b': 'x y'}}, [1.0], options={options}) }}}}", server)

    assert reply == {"path": "/200?a=1&b=x+y", "body": "[1.0]", "auth": "Bearer t", "n": 1}


def test_http_fails_on_an_error_status_unless_it_is_allowed(server):
    assert render("{{ http(url ~ '/404', options={'allowFailed': true}).path }}", server) == "/404"
    with pytest.raises(ExpressionError, match="answered 404 Not Found"):
        render("{{ http(url ~ '/404') }}", server)
    with pytest.raises(ExpressionError, match="unknown field `retry`"):
        render("{{ http(url ~ '/200', options={'retry': 1}) }}", server)


def test_a_subtraction_found_late_repeats_no_request(server):
    assert render("{{ http(url ~ '/200').n-1 }} {{ render(\"{{ http(url ~ '/201').n-1 }}\") }}", server) == "0 1"
    assert server["requests"] == ["/200", "/201"]
