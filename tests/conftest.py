import os
import shlex
from pathlib import Path

import pytest

from metricdtw._cli import main


@pytest.fixture(scope="session")
def archive():
    """A folder that holds the public archives, as ucr/NAME/ and uea/NAME/."""
    if "METRICDTW_ARCHIVE" not in os.environ:
        pytest.skip("METRICDTW_ARCHIVE is not set")
    return Path(os.environ["METRICDTW_ARCHIVE"])


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder, and give its `out` and `err`."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(shlex.split(line))
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return printed

    return run
