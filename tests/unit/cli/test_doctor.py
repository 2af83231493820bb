import socket
from pathlib import Path

import pytest
from sqlalchemy import text

from rootward.runtime.database import engine_for, writing
from rootward_app.cli.commands.doctor import check_settings
from rootward_app.cli.doctor.environment import check_protection
from rootward_app.launcher.settings import (
    ListenerSettings,
    ModelSettings,
    PeerSettings,
    ServiceName,
    Settings,
    SourceSettings,
    StorageSettings,
)
from scheduler_svc.journal.tables import open_journal


@pytest.fixture
def nobody():
    """An address that is held, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


async def checked(settings, service=None):
    return {check.name: check async for check in check_settings(settings, settings.served_here(service))}


async def test_the_defaults_pass_and_nothing_is_made(tmp_path):
    checks = await checked(Settings(StorageSettings(tmp_path / "data")))
    assert list(checks) == ["data folder", "access", "profile default", "profile low_thinking", "git"]
    assert {check.status for check in checks.values()} == {"ok"}
    assert not list(tmp_path.iterdir())


async def test_a_schema_is_read_and_never_migrated(tmp_path, database_url):
    settings = Settings(StorageSettings(tmp_path, database_url))
    open_journal(database_url).dispose()
    assert "current" in (await checked(settings))["journal schema"].detail
    engine = engine_for(database_url)
    with writing(engine) as connection:
        connection.execute(text("UPDATE journal_version SET version_num = '9999'"))
    engine.dispose()
    checks = await checked(settings)
    assert (checks["journal schema"].status, checks["journal schema"].remedy) == ("failed", "Upgrade Rootward.")
    assert checks["ledger schema"].detail == "It will be made at the first start."


async def test_each_thing_that_is_down_is_named_with_a_remedy(tmp_path, nobody):
    settings = Settings(
        StorageSettings(tmp_path, f"postgresql://me:hunter2@{nobody}/cases"),
        roots=[tmp_path / "absent"],
        models=ModelSettings("openai-compatible:home-made", f"http://{nobody}/v1"),
        sources=SourceSettings(prometheus=f"http://{nobody}"),
        peers=PeerSettings(consolidator=nobody, temporal=nobody),
    )
    checks = await checked(settings)
    failed = {name for name, check in checks.items() if check.status == "failed" and check.remedy}
    assert failed == {"database", "source prometheus", "evidence roots", "consolidator", "temporal"}
    assert "No price is known for openai-compatible:home-made" in checks["profile default"].detail
    assert "hunter2" not in str(checks)


async def test_a_lone_service_is_checked_for_what_it_uses(tmp_path, nobody):
    settings = Settings(StorageSettings(tmp_path, f"postgresql://{nobody}/cases"), peers=PeerSettings(temporal=nobody))
    assert list(await checked(settings, ServiceName.CONSOLIDATOR)) == ["access"]


@pytest.mark.parametrize(
    ("listener", "status"),
    [
        (ListenerSettings(host="0.0.0.0"), "failed"),
        (ListenerSettings(host="0.0.0.0", allow_unauthenticated=True), "warning"),
        (ListenerSettings(access_file=Path("absent.toml")), "failed"),
        (ListenerSettings(tls_cert=Path("absent.pem")), "failed"),
    ],
)
def test_weak_protection_is_pointed_out(listener, status):
    assert check_protection(listener).status == status
