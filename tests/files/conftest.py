import warnings

import pytest

from fewfit import read_table


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes, and keeps the notes in `read.notes`."""

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = read_table(path, **options)
        read.notes = " ".join(str(warning.message) for warning in caught)
        return table

    return read
