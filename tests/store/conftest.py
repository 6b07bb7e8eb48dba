import pytest


@pytest.fixture
def quick_databases():
    """Here each new database is made by the migrations, as a user's is."""
