import av
import numpy as np
import pytest

from bgsub.media.yuv import LUMA_SHARES, yuv420_frame


@pytest.mark.parametrize("matrix", LUMA_SHARES)
@pytest.mark.parametrize("width", [1, 51])
def test_agrees_with_ffmpeg(matrix, width):
    blocks = np.random.default_rng(0).integers(0, 256, (20, width, 3), np.uint8)
    blocks[:2] = [[[0]], [[255]]]
    theirs = av.VideoFrame.from_ndarray(blocks, "bgr24")
    theirs.colorspace = matrix
    expected = theirs.reformat(format="yuv444p", dst_color_range=1).to_ndarray().astype(int)
    planes = yuv420_frame(blocks.repeat(2, 0).repeat(2, 1), matrix).to_ndarray()
    ours = [planes[:40:2, ::2], *planes[40:].reshape(2, 20, width)]
    assert np.abs(ours - expected).max() <= 1
