"""Small files that would expand to fill the memory are refused, in a process that has only 2 GiB."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.data.fuzz import get_outcome
from tests.data.saving import capture_bytes, make_file, make_ratings, make_workbook, make_zip
from tests.helpers import ROOT, write_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
ROWS, LONG = 60_000, "x" * 100_000
REPEATED = pa.DictionaryArray.from_arrays(np.zeros(ROWS, np.int32), [LONG])
PAIRS = {"user": np.arange(ROWS) // 100, "item": np.arange(ROWS) % 100}


def write_parquet(table, **how):
    pq.write_table(pa.table(table), content := io.BytesIO(), store_schema=False, compression="zstd", **how)
    return content.getvalue()


def make_delta_parquet():
    """Text stored as what it adds to the row before."""
    block = pa.table({"user": ["u"] * 500, "item": ["a"] * 500, "note": [LONG] * 500})
    return write_parquet(pa.concat_tables([block] * 50), use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")


def append_xlsx_rows(rows, **members):
    archive = zipfile.ZipFile(io.BytesIO(make_workbook(ratings=make_ratings())))
    members = {name: archive.read(name) for name in archive.namelist()} | members
    sheet = "xl/worksheets/sheet1.xml"
    return make_zip(**members | {sheet: members[sheet].replace(b"</sheetData>", f"{rows}</sheetData>".encode())})


def make_inflating_files():
    """File name -> the argument of `load`, the content, and words of the outcome."""
    shared = {"xl/sharedStrings.xml": f"<sst><si><t>{LONG}</t></si></sst>"}
    lists = pa.ListArray.from_arrays([0, ROWS], PAIRS["item"])
    return {
        "unused text.parquet": ("data", write_parquet(PAIRS | {"note": REPEATED}), "the limit is"),
        "less of it.parquet": ("data", write_parquet(pa.table(PAIRS | {"note": REPEATED})[:20_000]), "read"),
        "text in a list.parquet": (
            "data",
            write_parquet({"user": [1], "item": pa.ListArray.from_arrays([0, ROWS], REPEATED)}),
            "the limit is",
        ),
        "id beside a list.parquet": ("data", write_parquet({"user": [LONG], "item": lists}), "the limit is"),
        "wide header.csv": ("data", ",".join(f"c{n}" for n in range(5000)) + "\n" + "1,2\n" * 600_000, "the limit is"),
        "shorter.csv": ("data", ",".join(f"c{n}" for n in range(5000)) + "\n" + "1,2\n" * 40_000, "empty cells"),
        "stray.xlsx": (
            "data",
            append_xlsx_rows('<row r="5000"><c r="XFD5000"><v>1</v></c></row>'),
            "column 16,384 and row 5,000",
        ),
        "stray without a path.xlsx": (
            "data",
            append_xlsx_rows(f'<row r="90000">{"<c/>" * 9000}<c><v>1</v></c></row>'),
            "nearly empty",
        ),
        "formatted.xlsx": ("data", append_xlsx_rows('<row r="5000"><c r="XFD5000" s="0"/></row>'), "read"),
        "shared.xlsx": ("data", append_xlsx_rows('<row><c t="s"><v>0</v></c></row>' * ROWS, **shared), "the limit is"),
        "zeros.gz": ("data", gzip.compress(bytes(2**24)) * 130, "the limit is"),
        "sound.gz": ("data", gzip.compress(make_ratings().to_csv().encode()), "read"),
        "prefixes.parquet": ("data", make_delta_parquet(), "the limit is"),
        "keys.jsonl": ("data", "".join(f'{{"k{n % 9000}": 1}}\n' for n in range(ROWS)), "the limit is"),
        "deep.jsonl": ("data", '{"a": ' + "[" * ROWS + "]" * ROWS + "}", "nested too deeply"),
        "shape.npy": (
            "embeddings",
            capture_bytes(np.save, np.ones((2, 2))).replace(b"(2, 2), }" + b" " * 10, b"(999999, 999999), }"),
            "damaged",
        ),
        "one vector.parquet": (
            "embeddings",
            write_parquet(
                {"item": np.arange(ROWS), "vector": pa.ListArray.from_arrays([0] + [ROWS] * ROWS, np.ones(ROWS))}
            ),
            "the limit is",
        ),
    }


CAPPED = """
import json, sys
from tests.data import fuzz
fuzz.cap_memory()
print(json.dumps([fuzz.get_outcome(*case) for case in json.loads(sys.argv[1])]))
"""


def run_python(*arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_decompression_bombs_are_refused(tmp_path):
    cases = make_inflating_files()
    given = [(argument, str(write_file(tmp_path, name, content))) for name, (argument, content, _) in cases.items()]
    outcomes = dict(zip(cases, json.loads(run_python("-c", CAPPED, json.dumps(given))), strict=True))
    assert {name: said for name, said in outcomes.items() if cases[name][2] not in said} == {}


def test_mutated_files_are_read_or_refused():
    assert run_python("-m", "tests.data.fuzz", "150", "0") == ""


@pytest.mark.parametrize(("argument", "source", "words"), [
    ("data", make_file("user,item,time\nu,a,0204-01-13\nu,b,2024-01-13 00:00:00.123456789\nu,c,204-01-13 00:00\n"),
     "too far"),
    ("embeddings", make_file(capture_bytes(np.savez, ids=np.frombuffer(b"\xff" * 8, "U1"), vectors=np.eye(2)), "e.npz"),
     "damaged ids"),
], ids=["a date out of range", "ids that are no characters"])  # fmt: skip
def test_fuzzing_regressions(argument, source, words):
    assert words in get_outcome(argument, source)


def test_parquet_footer_that_contradicts_its_schema_is_refused(tmp_path):
    """A column is marked as required, although its statistics count nulls."""
    optional, required = b"\x25\x02\x18\x04user", b"\x25\x00\x18\x04user"
    path = tmp_path / "ratings.parquet"
    path.write_bytes(write_parquet({"user": ["a", "b"], "item": ["x", "y"]}).replace(optional, required))
    done = subprocess.run(
        [sys.executable, "-m", "explore_core", "data", "--data", path], capture_output=True, text=True
    )
    assert done.returncode > 0 and "ratings.parquet is a damaged or incomplete Parquet file" in done.stderr
