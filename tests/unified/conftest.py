import pytest
from harness import BUILD


@pytest.fixture
def fake(fake):
    """The fake driver, with the fake CUPTI beside it."""
    fake.env["UMTUNE_CUPTI"] = BUILD / "tests" / "lib" / "libfake_cupti.so"
    return fake
