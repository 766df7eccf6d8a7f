"""A description that no program could be lowered for is refused when it is made."""

import pytest

import tilec


@pytest.mark.parametrize(
    ("target", "field", "least"),
    [("pto", "tile_bytes", 4), ("trn2", "psum_bank_bytes", 4), ("trn1", "stationary_free", 128)],
)
def test_the_least_that_a_field_may_be(target, field, least):
    assert getattr(tilec.chip(target, **{field: least}), field) == least
    with pytest.raises(tilec.Error, match=f"'{field}' cannot be {least - 1}"):
        tilec.chip(target, **{field: least - 1})
