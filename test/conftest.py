import gc


def pytest_collection_finish():
    """The collected tests live to the end, and scanning them takes a twelfth of the time."""
    gc.freeze()
    gc.set_threshold(50_000)
