import pytest


def pytest_collect_file():
    pytest.importorskip("torch")
    pytest.importorskip("expecttest")
    pytest.importorskip("torchvision")
