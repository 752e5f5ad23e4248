import pytest
from checkouts import Checkout


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A checkout in which the tiny study has run from scratch. Tests change only copies of it."""
    checkout = Checkout.new(tmp_path_factory.mktemp("built") / "checkout")
    checkout.run("snakemake --cores 2")
    return checkout


@pytest.fixture
def checkout(built, tmp_path):
    return built.copy(tmp_path / "checkout")
