import pytest

import workbench as wb


@pytest.fixture(autouse=True)
def seeded():
    wb.random.seed(0)
