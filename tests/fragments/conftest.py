import pytest

from remorph_nb import fragments as fr


@pytest.fixture(scope="session")
def real_files(shared):
    return shared / "data" / "amaaze"


@pytest.fixture(scope="session")
def amaaze(shared):
    return fr.open_assemblage("amaaze")


@pytest.fixture(scope="session")
def simulated():
    return fr.simulate_assemblage(24)
