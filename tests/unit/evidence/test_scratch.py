import os

from evidence_svc.sources.files.cache import UNFINISHED, DatabaseCache
from evidence_svc.sources.scratch import scratch_folder
from rootward.redaction import Redactor
from tests.support.folders import write_files


def test_what_a_killed_load_left_is_removed_and_a_running_one_is_kept(tmp_path):
    killed = write_files(tmp_path / f"{UNFINISHED}killed", {".lock": "", "rows.csv": "half"})
    with scratch_folder(tmp_path, UNFINISHED) as running:
        for folder in (killed, running):
            os.utime(folder, (0, 0))
        DatabaseCache(tmp_path, Redactor()).expire()
        assert list(tmp_path.iterdir()) == [running]
