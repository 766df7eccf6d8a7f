"""These tests trace kernels from the ttnn wheel, which `.ci/check-headers` unpacks. They need g++, and not ttnn."""

import os
from pathlib import Path

import pytest
from capture import stored


@pytest.fixture(scope="session")
def launches():
    if not (root := os.environ.get("TILEC_TTNN_WHEEL")):
        pytest.skip("set TILEC_TTNN_WHEEL to the ttnn folder of an unpacked wheel")
    return stored.load(Path(root).resolve())
