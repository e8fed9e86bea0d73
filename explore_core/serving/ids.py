"""Item ids -> indices into a catalogue. Ids are compared as text, so that 7, 7.0 and "7" are one item."""

import re
import struct
from array import array
from collections.abc import Hashable
from typing import Any

import numpy as np

from explore_core.data.normalization import format_id
from explore_core.engine.candidates import PADDING
from explore_core.errors import InputError

_UNKNOWN, _MAX_SPARSITY = PADDING - 1, 4
_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")
_MISSING_VALUES = frozenset({"None", "nan", "<NA>"})


def get_id_text(item_id: object) -> str:
    """Return the text under which `item_id` is compared."""
    return str(item_id) if isinstance(item_id, str) else format_id(item_id)


class _KeyIndex:
    """Finds the item index of int64 keys, which `indices` maps to it."""

    def __init__(self, indices: dict[int, int]) -> None:
        keys = np.array(sorted(indices), np.int64)
        # Compact keys are filled up to a range, with an unknown key at each end, so that a position needs no search.
        self._is_compact = int(keys[-1]) - int(keys[0]) < _MAX_SPARSITY * len(keys)
        self._keys = np.arange(keys[0] - 1, keys[-1] + 2) if self._is_compact else keys
        self._indices = np.array([indices.get(key, _UNKNOWN) for key in self._keys.tolist()])

    def find_indices(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of `keys`, and the positions of the keys that were not found."""
        positions = keys - self._keys[0] if self._is_compact else self._keys.searchsorted(keys)
        indices = self._indices.take(positions, mode="clip")
        is_missing = indices == _UNKNOWN if self._is_compact else self._keys.take(positions, mode="clip") != keys
        return indices, is_missing.nonzero()[0]


class ItemIndex:
    """Finds the index of an id among `item_ids`. −1, None and NaN are padding, unless −1 is one of `item_ids`.

    Text is found by its 64-bit hash and an integer by its value, which is faster than a dict. The ids that this misses
    are converted to text one by one.
    """

    def __init__(self, item_ids: list[str]) -> None:
        self._item_count = len(item_ids)
        indices = {item_id: index for index, item_id in enumerate(item_ids)}
        # A CSV that pandas wrote from floats has the id "7.0", for which a request may hold 7 or 7.0.
        aliases = {text[:-2]: index for text, index in indices.items() if text[-2:] == ".0" and text[:-2].isdigit()}
        self._by_text = {"-1": PADDING} | aliases | indices
        self._by_hash = _KeyIndex(
            {hash(text.encode(errors="surrogatepass")): index for text, index in self._by_text.items()}
        )
        self._by_number = _KeyIndex(
            {int(text): index for text, index in self._by_text.items() if _INTEGER.fullmatch(text)}
        )

    def encode_ids(self, ids: list[Any] | np.ndarray) -> tuple[np.ndarray, int]:
        """Return the indices of `ids`, and a bound on them. Each unknown id gets its own from the item count on."""
        try:
            if isinstance(ids, np.ndarray) and ids.dtype == np.int64:
                indices, misses = self._by_number.find_indices(ids)
            elif len(ids) and isinstance(ids[0], str):
                # ASCII text has the hash of its UTF-8. Other text may share one with different text, as 扡 with ab.
                texts = ids if "".join(ids).isascii() else map(str.encode, ids)
                hashes = struct.pack(f"{len(ids)}n", *map(hash, texts))  # This is faster than np.fromiter.
                indices, misses = self._by_hash.find_indices(np.frombuffer(hashes, np.intp))
            else:
                indices, misses = self._by_number.find_indices(np.frombuffer(array("q", ids), np.int64))
        except TypeError, OverflowError, UnicodeError:
            indices, misses = np.empty(len(ids), np.int64), np.arange(len(ids))
        unknown: dict[str, int] = {}
        if len(misses):
            indices[misses] = [self._find_index(ids[position], unknown) for position in misses.tolist()]
        return indices, self._item_count + len(unknown)

    def _find_index(self, item_id: object, unknown: dict[str, int]) -> int:
        """Return the index of `item_id` by its text. An unknown one is numbered in `unknown`."""
        if isinstance(item_id, str) and (index := self._by_text.get(item_id)) is not None:
            return index
        if not isinstance(item_id, Hashable):
            raise InputError(f"An item id must be text or a number; got {type(item_id).__name__}.")
        text = get_id_text(item_id)
        if text in _MISSING_VALUES and not isinstance(item_id, str):
            return PADDING
        index = self._by_text.get(text)
        return self._item_count + unknown.setdefault(text, len(unknown)) if index is None else index
