"""A report opens in Chromium with no console message and no network request."""

import json
import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from example_results import RESULTS

import propersem as ps

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if os.name == "posix" and os.geteuid() == 0 else []),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]


def opened(page):
    """Return the page's elements, its console messages, and the addresses that it asked for."""
    log = page.with_name("net.json")
    logs = ["--enable-logging=stderr", f"--log-net-log={log}", "--dump-dom"]
    run = subprocess.run(
        [CHROMIUM, *FLAGS, f"--user-data-dir={page.with_name('profile')}", *logs, page.as_uri()],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    )
    events = [event.get("params", {}) for event in json.loads(log.read_text("utf-8"))["events"]]
    # The browser's own requests have no page as their initiator.
    requests = [
        e["url"] for e in events if "url" in e and e.get("initiator") in ("null", "file://")
    ]
    return run.stdout, [line for line in run.stderr.splitlines() if ":CONSOLE" in line], requests


@pytest.mark.parametrize("name", RESULTS)
def test_a_report_is_quiet_and_self_contained(tmp_path, name):
    ps.report(RESULTS[name](), tmp_path / "report.html")
    elements, messages, requests = opened(tmp_path / "report.html")
    assert '<section id="methods">' in elements and "<script" not in elements
    assert (messages, requests) == ([], [])


def test_a_faulty_page_would_be_caught(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/logo.png"
        (tmp_path / "page.html").write_text(f'<img src="{address}"><script>missing()</script>')
        _, messages, requests = opened(tmp_path / "page.html")
        server.shutdown()
    assert any("missing is not defined" in message for message in messages)
    assert address in requests
