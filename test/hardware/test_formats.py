from pathlib import Path

import numpy as np
import pytest

from tilec.hardware.formats import Rounding, decode, encode, from_faces, to_faces
from tilec.hardware.tensix import Format

SAMPLES = sorted((Path(__file__).parent / "data").glob("ttnn_host_*.npz"))


def stored(values, format, rounding):
    """The first row of a face after a trip through `format`."""
    tile = np.zeros((1, 1024), np.float32)
    tile[0, : len(values)] = values
    return decode(encode(tile, format, rounding), format)[0, : len(values)].astype(np.float32).tolist()


@pytest.mark.parametrize("format", [Format.F32, Format.BF16, Format.BFP8_B, Format.BFP4_B])
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_the_host_writes_the_bytes_that_ttnn_does(path, format):
    sample = np.load(path)
    pages = encode(to_faces(sample["input"]), format, Rounding.HOST)
    assert pages.shape[1] == format.tile_bytes
    assert pages.tobytes() == sample[f"{format}_bytes"].tobytes()
    values = from_faces(decode(pages, format), sample["input"].shape[1] // 32).astype(np.float32)
    np.testing.assert_array_equal(values, sample["input" if format is Format.F32 else f"{format}_values"])


def test_bf16_ties_go_to_even_on_the_host_and_away_in_the_packer():
    ties = [1 + 2**-8, -1 - 2**-8]
    assert stored(ties, Format.BF16, Rounding.HOST) == [1, -1]
    assert stored(ties, Format.BF16, Rounding.PACKER) == [1 + 2**-7, -1 - 2**-7]


def test_the_packer_writes_no_nan_denormal_or_negative_zero_in_bf16():
    words = [0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001, 0x7F7FFFFF, 0x80000000, 0x807FFFFF, 0x80800000]
    packed = stored(np.array(words, np.uint32).view(np.float32), Format.BF16, Rounding.PACKER)
    assert list(map(str, packed)) == ["inf", "-inf", "inf", "inf", "0.0", "0.0", str(-(2.0**-126))]


def test_the_packer_rounds_block_formats_twice():
    # Beside 1.0 the step is 1/64. The second value is under 32.5 steps, until it is rounded to 6 bits.
    row = [1.0, 0.5 + 3 / 512, -0.001]
    assert stored(row, Format.BFP8_B, Rounding.HOST) == [1, 0.5, 0]
    assert stored(row, Format.BFP8_B, Rounding.PACKER) == [1, 33 / 64, 0]


def test_the_packer_truncates_bfp4():
    assert stored([1.0, 0.7], Format.BFP4_B, Rounding.HOST) == [1, 0.75]
    assert stored([1.0, 0.7], Format.BFP4_B, Rounding.PACKER) == [1, 0.5]


def test_a_signed_zero_magnitude_is_minus_infinity():
    page = np.zeros((1, Format.BFP8_B.tile_bytes), np.uint8)
    page[0, 64] = 0x80
    assert decode(page, Format.BFP8_B)[0, :2].tolist() == [-np.inf, 0]
