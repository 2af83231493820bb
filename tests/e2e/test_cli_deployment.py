"""What an operator does: make tokens, serve behind them and mutual TLS on PostgreSQL, and ask the doctor."""

import json

import pytest
import trustme

from tests.support.command import Shell, write_case


@pytest.fixture
def shell(tmp_path):
    write_case(tmp_path / "case")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    return Shell(tmp_path)


def test_a_protected_server_takes_an_upload_and_forgets_a_case(shell, postgres_url):
    token = shell.run("token", "on-call", "--role", "review", "--tenant", "shop", "--access-file", "access.toml").stdout
    assert token.strip() not in (shell.folder / "access.toml").read_text()
    (shell.folder / "token").write_text(token)
    tls = ["--tls-cert", "both.pem", "--tls-key", "both.pem", "--tls-client-ca", "ca.pem"]
    with shell.serving("--access-file", "access.toml", *tls, ROOTWARD_DATABASE_URL=postgres_url) as (address, metrics):
        anonymous = ["--server", address, "--ca", "ca.pem", "--client-cert", "both.pem", "--client-key", "both.pem"]
        at = [*anonymous, "--token-file", "token"]
        assert metrics.startswith("https://")
        assert "needs a bearer token" in shell.refusal("list", *anonymous)
        assert "outside the folders" in shell.refusal("run", "case", "--in-place", *at)

        checks = {check["name"]: check for check in shell.json("doctor", *at)["checks"]}
        assert checks["token"]["detail"] == "It is on-call, with the role review in the tenant shop."
        assert [checks[name]["status"] for name in ("scheduler", "gateway", "consolidator", "evidence")] == ["ok"] * 4

        case = shell.json("run", "case", *at)
        assert case["diagnosis"]["suspects"][0]["component"] == "db"
        assert case["sources"]["upload_id"] and not case["sources"]["folder"]
        shell.run("delete", case["id"], *at)
        assert shell.json("list", *at) == {"cases": []}
        assert json.loads(shell.run("costs", "--json", *at).stdout)["total"]["usage"]["calls"] == case["usage"]["calls"]
    assert not list(shell.folder.rglob("*.db"))


def test_serve_refuses_what_would_give_something_away(shell):
    # The server does not take this spelling for loopback, and it would expose nothing if the guard failed.
    assert "without authentication" in shell.refusal("serve", "--host", "127.1", "--port", "0")
    url = f"postgresql://me:hunter2@/db?host={shell.folder}"
    refused = shell.run("serve", "--port", "0", "--database-url", url, status=2)
    assert "ROOTWARD_DATABASE_URL" in refused.stderr and "hunter2" not in refused.stderr
