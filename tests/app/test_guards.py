"""What the server refuses. Every request here goes to the server that these tests started."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from dosefind.app.messages import MAX_MESSAGE, MAX_UPLOAD
from dosefind.app.server import listen
from tests.app.driver import PATIENCE
from tests.app.support import Answer, file

HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
BORROWING = """
doses = [10, 20]
target = 0.25
[model]
type = "hierarchical"
reference_dose = 20
mean = [-1, 0]
sd = [1, 0.5]
tau = {{ scale = [0.5, 0.25] }}
history = '{}'
"""


def ask(server, headers=None, path="/", method="GET"):
    connection = HTTPConnection(urlsplit(server.address).netloc, timeout=PATIENCE)
    connection.request(method, path, headers=headers or {})
    response = connection.getresponse()
    connection.close()
    return response


def socket_to(server, origin):
    address = server.address.replace("http", "ws") + "websocket/"
    return connect(address, origin=origin, proxy=None, open_timeout=PATIENCE)


def test_it_listens_on_loopback_only():
    with listen(0) as listening:
        assert listening.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "other.invalid"}, 403),
        ({"Host": "localhost.other.invalid"}, 403),
        ({"Host": "127.0.0.1.other.invalid:80"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),  # A link to it.
    ],
)
def test_other_host_names_and_origins_are_refused(server, headers, status):
    assert ask(server, headers).status == status


@pytest.mark.parametrize("origin", [None, "null", "http://other.invalid", "http://127.0.0.1"])
def test_the_socket_opens_only_to_its_own_page(server, origin):
    with pytest.raises(InvalidStatus, match="403"), socket_to(server, origin):
        pass


@pytest.mark.parametrize(("host", "status"), [("localhost", 101), ("other.invalid", 403)])
def test_the_socket_checks_the_host_name_too(server, host, status):
    headers = HANDSHAKE | {"Host": host, "Origin": f"http://{host}"}
    assert ask(server, headers, "/websocket/").status == status


def test_nothing_can_be_posted(server):
    assert ask(server, method="POST").status == 405


def test_the_page_may_load_nothing_from_outside_and_is_never_cached(server):
    headers = ask(server).headers
    assert headers["Cache-Control"] == "no-store"
    sources = {
        s for rule in headers["Content-Security-Policy"].split(";") for s in rule.split()[1:]
    }
    assert sources == {"'none'", "'self'", "'unsafe-inline'", "data:"}
    assert "default-src 'none'; script-src 'self';" in headers["Content-Security-Policy"]


def test_too_large_a_message_ends_its_connection_and_no_other(server):
    def send_too_much():
        socket.send(
            json.dumps({"task": "design", "ticket": 1, "request": {"padding": " " * MAX_MESSAGE}})
        )
        socket.recv(PATIENCE)

    with socket_to(server, server.address.rstrip("/")) as socket:
        assert "opening" in socket.recv(PATIENCE)
        with pytest.raises(ConnectionClosed):
            send_too_much()
    assert ask(server).status == 200


@pytest.mark.parametrize("text", ["{", "[]", '{"task": "none", "request": {}}', b"{}"])
def test_a_message_that_is_no_request_ends_its_connection(server, text):
    with socket_to(server, server.address.rstrip("/")) as socket:
        socket.recv(PATIENCE)
        socket.send(text)
        with pytest.raises(ConnectionClosed, match="1003"):
            socket.recv(PATIENCE)


@pytest.mark.parametrize("task", ["open_design", "open_patients", "open_scenarios"])
def test_the_server_limits_uploads_whatever_the_page_does(task):
    answer = Answer(task, file=file("large.csv", b" " * (MAX_UPLOAD + 1)))
    assert "larger than the limit of 5 MB" in answer.problems[0]
    assert answer.data == {}


def test_a_name_from_the_page_is_never_taken_for_a_path(tmp_path):
    path = tmp_path / "patients.csv"
    path.write_text("patient,dose,dlt\non-disk,10,pending\n")
    answer = Answer("advice", patients={"name": str(path), "header": ["patient", "dose", "dlt"]})
    assert "Start at 10 mg" in answer.html
    assert "cannot be read" in Answer("advice", patients=str(path)).problems[0]


def test_a_design_from_the_page_never_reads_the_file_that_it_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    history = b"trial,dose,patients,dlts\nOn disk,10,3,0\n"
    (tmp_path / "history.csv").write_bytes(history)
    for name in ("history.csv", tmp_path / "history.csv"):
        draft = {"name": str(tmp_path / "design.toml"), "text": BORROWING.format(name)}
        for task in ("advice", "checks", "characteristics", "save_protocol", "verify_analysis"):
            assert 'needs the file "history.csv"' in Answer(task, draft=draft).problems[0]
    assert Answer("design", draft=draft | {"history": file("other.csv", history)}).data["faults"]
    sent = Answer("design", draft=draft | {"history": file("history.csv", history)})
    assert sent.data["faults"] == []
