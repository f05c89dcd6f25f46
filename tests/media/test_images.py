"""Stills are read as a viewer shows them."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

import bgsub
from bgsub.media.images import decode_image, encode_image, read_image

RGB = np.zeros((32, 48, 3), np.uint8)
RGB[:16, :16], RGB[16:], RGB[:16, 16:] = (200, 30, 40), (20, 60, 220), (240, 240, 90)
BGR = RGB[..., ::-1]


def saved(picture, format, **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def difference(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        *[("RGB", format) for format in ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "PPM", "JPEG2000")],
        *[("P", format) for format in ("PNG", "GIF", "TIFF", "BMP")],
        *[("CMYK", format) for format in ("JPEG", "TIFF")],
    ],
)
def test_colour_files_give_bgr(mode, format):
    picture = Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert difference(decode_image(saved(picture, format, quality=95)), BGR) < 5


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP"])
def test_grey_stays_grey(format):
    grey = Image.fromarray(RGB).convert("L")
    assert difference(decode_image(saved(grey, format)), np.asarray(grey)) < 2


@pytest.mark.parametrize(
    ("mode", "format"), [("RGB", "JPEG"), ("RGB", "PNG"), ("RGBA", "PNG"), ("RGB", "TIFF"), ("RGB", "WEBP")]
)
def test_exif_rotation_is_applied(mode, format):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(Image.fromarray(np.rot90(RGB)).convert(mode), format, exif=exif, quality=95)
    assert difference(decode_image(data)[..., :3], BGR) < 5


@pytest.mark.parametrize(
    ("mode", "format"), [("RGBA", "PNG"), ("LA", "PNG"), ("P", "PNG"), ("RGBA", "TIFF"), ("RGBA", "WEBP")]
)
def test_alpha_is_kept(mode, format):
    rgba = np.dstack([RGB, np.where(RGB[..., 0] == 200, 0, 255).astype(np.uint8)])
    image = decode_image(saved(Image.fromarray(rgba).convert(mode), format, lossless=True))
    assert np.array_equal(image[..., 3], rgba[..., 3])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3), (5, 7, 4)])
def test_16_bits_are_kept(suffix, shape):
    image = np.random.default_rng(0).integers(0, 65536, shape, np.uint16)
    assert np.array_equal(decode_image(encode_image(image, suffix)), image)


def test_a_float_tiff_is_stretched_to_fit():
    heights = np.array([[-20, 30, 80, np.nan]], np.float32)
    assert decode_image(cv2.imencode(".tif", heights)[1].tobytes()).tolist() == [[0, 0.5, 1, 0]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3), (5, 7, 4)])
def test_float_tiffs_of_every_kind_are_read(shape, dtype):
    image = np.random.default_rng(0).random(shape).astype(dtype)
    data = cv2.imencode(".tif", image, [cv2.IMWRITE_TIFF_COMPRESSION, 1])[1].tobytes()
    assert np.allclose(decode_image(data), image)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".tif", ".ppm", ".png"])
def test_a_truncated_deep_file_is_an_error(suffix, capfd):
    noise = np.random.default_rng(0).integers(0, 65536, (64, 64, 3), np.uint16)
    data, level = cv2.imencode(suffix, noise)[1].tobytes(), cv2.utils.logging.getLogLevel()
    with pytest.raises(bgsub.Error, match="cut short"):
        decode_image(data[: len(data) // 2])
    assert capfd.readouterr().err == ""
    assert cv2.utils.logging.getLogLevel() == level


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    assert difference(decode_image(saved(Image.fromarray(RGB), "PNG", icc_profile=swapped)), RGB) < 1


def test_a_faulty_profile_is_passed_over_in_silence(capfd):
    assert (
        difference(decode_image(saved(Image.fromarray(RGB), "PNG", icc_profile=bytes(range(200)))), BGR) == 0
    )
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "PPM", "TIFF"])
def test_a_truncated_file_is_an_error(format, capfd):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    data = saved(Image.fromarray(noise), format)
    with pytest.raises(bgsub.Error, match=r"half\.x: .*cut short"):
        decode_image(data[: len(data) // 2], "half.x")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such"), (b"", "empty"), (b"words", "not an image")]
)
def test_errors_name_the_file_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "照片 %d {}.jpg"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(bgsub.Error, match=f"照片.*{cause}"):
        read_image(path)


def test_a_huge_image_is_refused_by_its_header():
    data = bytearray(encode_image(BGR))
    data[16:24] = struct.pack(">II", 20_000, 20_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(bgsub.Error, match=r"20000x20000 .* 250 megapixels"):
        decode_image(bytes(data))


def test_alpha_is_not_dropped_in_silence():
    with pytest.raises(ValueError, match=r"not as '\.jpg'"):
        encode_image(np.zeros((4, 4, 4), np.uint8), ".jpg")
