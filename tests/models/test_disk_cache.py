"""The user cache returns the arrays unchanged or not at all, and only their owner can read them."""

import os

import numpy as np
import pytest

from explore_core.models import disk_cache

KEY, ARRAYS = ("a key",), {"first": np.arange(3000, dtype=np.int16), "second": np.ones(3)}


def test_no_flipped_bit_gives_other_arrays_or_an_error():
    disk_cache.save_arrays("kept", KEY, ARRAYS)
    content = disk_cache.get_path("kept").read_bytes()
    assert disk_cache.load_arrays("kept", KEY).keys() == ARRAYS.keys()
    for offset in (*range(500), *range(len(content) - 900, len(content))):  # every header, and the zip's directory
        for bit in (1, 8):
            with disk_cache.get_path("kept").open("r+b") as file:  # Truncating the file would wait for the disk.
                file.write(content[:offset] + bytes([content[offset] ^ bit]) + content[offset + 1 :])
            if actual := disk_cache.load_arrays("kept", KEY):
                np.testing.assert_equal(actual, ARRAYS, f"bit {bit} of byte {offset}")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes.")
def test_other_users_cannot_read_it():
    disk_cache.save_arrays("kept", KEY, ARRAYS)
    assert disk_cache.get_path("kept").stat().st_mode & 0o077 == 0
