import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def archive():
    """A folder that holds the public archives, as ucr/NAME/ and uea/NAME/."""
    if "METRICDTW_ARCHIVE" not in os.environ:
        pytest.skip("METRICDTW_ARCHIVE is not set")
    return Path(os.environ["METRICDTW_ARCHIVE"])
