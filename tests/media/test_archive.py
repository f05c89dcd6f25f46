import io
import math
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bgsub
from bgsub.media.archive import read_archive, write_archive

HEADER = {"hold": math.inf, "name": "门"}
ARRAYS = {"means": np.arange(12, dtype=np.float32).reshape(3, 4), "none": np.zeros((0, 2), np.uint8)}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "door.model"
    write_archive(path, "model", 2, HEADER, ARRAYS)
    return path


def assert_intact(header, arrays):
    assert header == HEADER
    np.testing.assert_equal(arrays, ARRAYS)
    assert arrays["means"].dtype == np.float32


def test_is_written_at_exactly_that_path_and_reads_back(saved):
    assert_intact(*read_archive(saved, "model", 2))
    assert [path.name for path in saved.parent.iterdir()] == ["door.model"]


@pytest.mark.parametrize(
    ("kind", "version", "cause"), [("model", 1, "later"), ("model", 3, "earlier"), ("palette", 2, "palette")]
)
def test_another_kind_or_version_is_named(saved, kind, version, cause):
    with pytest.raises(bgsub.Error, match=cause):
        read_archive(saved, kind, version)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.data())
def test_a_damaged_copy_is_refused_or_still_right(saved, tmp_path_factory, data):
    content = bytearray(saved.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place : place + data.draw(st.sampled_from([1, 1, 1, 4, 9999]))] = data.draw(st.binary(max_size=4))
    copy = tmp_path_factory.getbasetemp() / "damaged.npz"
    copy.write_bytes(content)
    try:
        loaded = read_archive(copy, "model", 2)
    except bgsub.Error as error:
        assert "damaged.npz" in str(error)
    else:
        assert_intact(*loaded)


def npy_header(**fields):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"fortran_order": False, **fields})
    return file.getvalue()


@pytest.mark.parametrize(
    ("header", "size", "cause"),
    [
        (npy_header(descr="<f8", shape=(10**12,)), 8, "damaged"),
        (npy_header(descr="|O", shape=(1,)), 8, "damaged"),
        (npy_header(descr="|u1", shape=(70_000_000,)), 70_000_000, "too large"),
    ],
    ids=["false shape", "pickle", "bomb"],
)
def test_a_crafted_member_is_refused(saved, tmp_path, header, size, cause):
    path = tmp_path / "crafted.npz"
    with zipfile.ZipFile(saved) as good, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, True, 1) as bad:
        for name in good.namelist():
            bad.writestr(name, header + bytes(size) if name == "means.npy" else good.read(name))
    with pytest.raises(bgsub.Error, match=cause):
        read_archive(path, "model", 2)


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "a.npz"
    write_archive(path, "model", 2, HEADER, ARRAYS)
    with pytest.raises(ValueError):
        write_archive(path, "model", 2, {}, {"code": np.array([print])})
    assert_intact(*read_archive(path, "model", 2))
    assert list(tmp_path.iterdir()) == [path]
