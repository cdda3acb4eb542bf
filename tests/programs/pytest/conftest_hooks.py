"""A conftest.py that shows fixtures their test's reports, and reads the test's arguments."""

import pytest


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.when == "call" and "knows_the_outcome" in item.fixturenames:
        item.funcargs["knows_the_outcome"].append(report.outcome)
    return report


@pytest.fixture
def knows_the_outcome():
    outcomes = []
    yield outcomes
    assert outcomes == ["passed"]
