import json
import signal
import subprocess
import sys
import time
import urllib.request

import pytest

import netling as nl
from netling.playground import limits
from netling.playground.hosts.serving import Server


def refusal(response):
    return response.status, json.loads(response.read())["error"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "127.0.0.1.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
@pytest.mark.parametrize(("method", "path"), [("GET", "/"), ("POST", "/api/pages")])
def test_foreign_hosts_and_origins_are_refused(client, method, path, headers):
    status, text = refusal(client.request(method, path, **headers))
    assert status == 403
    assert "Open the address that it printed" in text


@pytest.mark.parametrize("token", ["", "wrong", "größe"])
def test_nothing_of_the_users_is_served_without_the_token(client, token):
    page = client.open()[0]["page"]
    client.command(page, do="open", address="")
    for request in ("POST /api/pages", f"POST /api/pages/{page}", "POST /api/files"):
        assert client.request(*request.split(), **{"x-netling-token": token}).status == 403


def test_the_browsers_ticket_works_once(client, server):
    ticket = server.playground.ticket
    assert client.request("GET", "/start?ticket=wrong").status == 403
    assert server.origin + client.request("GET", f"/start?ticket={ticket}").headers["location"] == server.address
    assert client.request("GET", f"/start?ticket={ticket}").status == 403


def test_only_the_pages_own_files_are_served(client):
    module = client.request("GET", "/main.js")
    assert module.headers["content-type"].startswith("text/javascript")
    assert "default-src 'self'" in module.headers["content-security-policy"]
    for path in ("/app.py", "/../app.py", "/..%2Fapp.py"):
        assert client.request("GET", path).status == 404


def test_an_uploads_name_is_never_opened(client, tmp_path, flowers):
    (tmp_path / "own.csv").write_bytes(flowers)
    upload = json.load(client.request("POST", f"/api/files?name={tmp_path.as_posix()}/own.csv", b""))
    page = client.open()[0]["page"]
    client.command(page, do="open", address="")
    assert "is empty" in client.command(page, do="change", settings=upload)["error"]


def test_limits_and_malformed_requests(client, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 2**20)
    status, text = refusal(client.request("POST", "/api/files?name=big.csv", bytes(2**20 + 1)))
    assert (status, text.split(". ")[0]) == (413, "big.csv is larger than 1 MB")
    page = client.open()[0]["page"]
    path = f"/api/pages/{page}"
    assert client.request("POST", path, bytes(limits.COMMAND_BYTES + 1)).status == 413
    for body in (b"", b"[1]", b"\xff", b"[" * 50_000, b'{"do": "replay"}'):
        assert json.loads(client.request("POST", path, body).read()[4:]).keys() == {"error"}
    client.command(page, do="open", address="")
    upload = json.load(client.request("POST", "/api/files", b"a,b\n1,2")) | {"skip_rows": "x"}
    assert "--skip-rows must be" in client.command(page, do="change", settings=upload)["error"]
    assert "must be one of" in client.command(page, do="download", kind="other")["error"]


def test_pages_are_limited_and_a_closed_one_is_forgotten(client, server):
    (first, connection), *_ = [client.open() for _ in range(limits.PAGES)]
    assert "Close one" in client.open()[0]["error"]
    connection.hang_up()
    deadline = time.monotonic() + 60
    while first["page"] in server.playground.pages and time.monotonic() < deadline:
        time.sleep(0.01)
    assert client.request("POST", f"/api/pages/{first['page']}", b"{}").status == 410
    assert "page" in client.open()[0]


def test_a_port_in_use_is_named(server):
    with pytest.raises(nl.NetlingError, match=r"another program is using it\. Use --port 0"):
        Server(port=int(server.origin.rpartition(":")[2]))


def test_the_command_refuses_before_it_listens(netling, tmp_path, flowers):
    (file := tmp_path / "flowers.csv").write_bytes(flowers)
    for arguments, words in [
        ([tmp_path / "none.csv"], "Cannot read"),
        ([file, "--target", "kinds"], "'kind'"),
        (["--target", "kind"], "Name one"),
        (["--runtime", tmp_path], "with --site"),
        (["--site", tmp_path], "has no port"),
    ]:
        done = netling("play", *arguments, "--port", 0, "--no-browser")
        assert (done.returncode, done.stdout) == (1, "")
        assert words in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_address_and_stops_on_ctrl_c(tmp_path, flowers):
    (file := tmp_path / "flowers.csv").write_bytes(flowers)
    command = [sys.executable, "-m", "netling", "play", file, "--target", "Soil", "--port", "0", "--no-browser"]
    open_address = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            origin, token = process.stdout.readline().strip().split("/?token=")
            assert origin.startswith("http://127.0.0.1:")

            def post(path, body):
                return open_address(urllib.request.Request(f"{origin}/api/{path}", body, {"x-netling-token": token}))

            with post("pages", b"") as presence:
                page = json.loads(presence.readline())["page"]
                with post(f"pages/{page}", b'{"do": "open", "address": ""}') as reply:
                    assert b'"classes": ["clay", "sand"]' in reply.read()
                process.send_signal(signal.SIGINT)
                errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 0
    assert errors.endswith("Press Ctrl-C to stop it.\n")
