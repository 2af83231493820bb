from evidence_svc.sources.files.listing import list_folder
from rootward.client.files import files_in
from tests.support.folders import write_files


def test_an_upload_holds_what_would_be_read_in_place(tmp_path, caplog):
    read = ["logs/a.log", "runbook.md"]
    unseen = [
        "incident.toml",
        ".env",
        "~$book.xlsx",
        "code/.git/HEAD",
        "code/a.log",
        "data/journal.db",
        "data/gateway.db",
    ]
    folder = write_files(tmp_path / "case", dict.fromkeys(read + unseen, "text") | {"empty.log": ""})
    (folder / "outside.log").symlink_to(write_files(tmp_path, {"secret": "text"}) / "secret")

    listing = list_folder(folder)

    assert sorted(files_in(folder)) == [file.name for file in (*listing.files, *listing.runbooks)] == read
    assert [record.args for record in caplog.records] == list(listing.skipped.items())
    assert list(listing.skipped) == ["code", "data", "empty.log", "outside.log"]
