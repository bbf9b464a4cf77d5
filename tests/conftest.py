from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real vote logs and matrices, which is kept outside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real preference data in ../shared/data")
    return folder
