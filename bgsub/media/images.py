"""Reads stills as a viewer shows them, and writes them.

Pillow reads every header, since it can tell the size before memory is taken. OpenCV decodes the plain
cases, which it does faster and at full depth; Pillow decodes the rest.
"""

import contextlib
import io
import os
import struct
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, TiffImagePlugin, UnidentifiedImageError

from bgsub.errors import Error
from bgsub.media.opencv_log import opencv_silenced

MAX_PIXELS = 250_000_000
IMAGE_SUFFIXES = frozenset(
    ".avif .bmp .gif .jfif .jp2 .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff .webp".split()  # noqa: SIM905
)
ALPHA_SUFFIXES = frozenset({".png", ".tif", ".tiff", ".webp"})
WRITABLE_SUFFIXES = ALPHA_SUFFIXES | {".bmp", ".jpeg", ".jpg"}

_DEEP_SUFFIXES = frozenset({".png", ".tif", ".tiff"})
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_BIG_TIFF = 43  # its version byte; such a file has a longer header
_PILLOW_LIMIT_LOCK = threading.Lock()


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """The upright picture in a file: grey, BGR or BGRA; `uint8`, or the file's own depth where that is more.

    Raises `bgsub.Error` for a file that is missing, damaged or larger than `MAX_PIXELS`.
    """
    try:
        with Path(path).open("rb") as file:
            return _decoded(file, os.fspath(path))
    except OSError as error:
        raise Error(f"{os.fspath(path)}: {error.strerror}") from error


def read_labels(path: str | os.PathLike[str]) -> np.ndarray:
    """An image of labels as `(h, w)` numbers. In a colour or palette file, each colour is one number."""
    image = read_image(path)
    return image if image.ndim == 2 else as_bgr(image) @ np.array([1, 2**8, 2**16])


def decode_image(data: bytes, name: str = "the image") -> np.ndarray:
    """As `read_image`, for a file's bytes. Errors call it `name`."""
    return _decoded(io.BytesIO(data), name)


def encode_image(image: np.ndarray, suffix: str = ".png") -> bytes:
    """The bytes of a file of that suffix. Depth that the format lacks is rounded off; alpha is never lost."""
    suffix = suffix.lower()
    allowed = ALPHA_SUFFIXES if has_alpha(image) else WRITABLE_SUFFIXES
    if suffix not in allowed:
        raise ValueError(f"this image can be written as {', '.join(sorted(allowed))}, not as {suffix!r}")
    if image.dtype != np.uint16 or suffix not in _DEEP_SUFFIXES:
        image = as_8bit(image)
    done, encoded = cv2.imencode(suffix, image)
    if not done:
        raise ValueError(f"{suffix} cannot hold an image of {image.shape[1]}x{image.shape[0]} pixels")
    return encoded.tobytes()


def has_alpha(image: np.ndarray) -> bool:
    """Whether the image is BGRA."""
    return image.ndim == 3 and image.shape[2] == 4


def as_8bit(image: np.ndarray) -> np.ndarray:
    """A `uint8`, `uint16` or 0..1 float image as `uint8`, with the same channels."""
    if image.dtype == np.uint8:
        return image
    return cv2.convertScaleAbs(image, alpha=1 / 257 if image.dtype == np.uint16 else 255)


def as_bgr(image: np.ndarray) -> np.ndarray:
    """A grey, BGR or BGRA image as 8-bit BGR. Alpha is dropped."""
    image = as_8bit(image)
    if image.ndim == 2 or image.shape[2] == 1:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return cv2.cvtColor(image, cv2.COLOR_BGRA2BGR) if has_alpha(image) else image


def _decoded(file: io.BufferedIOBase, name: str) -> np.ndarray:
    if not file.read(1):
        raise Error(f"{name}: the file is empty")
    try:
        try:
            with _pillow_lenient():
                picture = Image.open(file, formats=_FORMATS)  # type: ignore[arg-type]
        except UnidentifiedImageError:
            return _unusual_tiff(file, name)
        _check_size(*picture.size, name)
        if _is_deep(picture) or _is_plain(picture):
            file.seek(0)
            return _by_opencv(picture, file.read())
        return _by_pillow(picture)
    except (OSError, SyntaxError, ValueError, EOFError, struct.error, cv2.error) as error:
        raise Error(f"{name}: the image is damaged or cut short") from error


def _check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise Error(f"{name}: {width}x{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")


def _unusual_tiff(file: io.BufferedIOBase, name: str) -> np.ndarray:
    """A TIFF whose samples Pillow has no mode for, such as float colour."""
    file.seek(0)
    header = file.read(16)
    if header[:4] not in TiffImagePlugin.PREFIXES:
        raise Error(f"{name}: not an image in a known format ({', '.join(_FORMATS)})") from None
    tags = TiffImagePlugin.ImageFileDirectory_v2(header if header[2] == _BIG_TIFF else header[:8])
    file.seek(tags.next)
    with _pillow_lenient():
        tags.load(file)  # type: ignore[arg-type]
    width, height = tags.get(ExifTags.Base.ImageWidth), tags.get(ExifTags.Base.ImageLength)
    if not (isinstance(width, int) and isinstance(height, int)):
        raise ValueError("it has no size")
    _check_size(width, height, name)
    file.seek(0)
    return _imdecode(file.read(), cv2.IMREAD_UNCHANGED)


@contextlib.contextmanager
def _pillow_lenient() -> Iterator[None]:
    """Pillow's own limit is global, and too low for the largest phone photos. Flawed tags make it warn."""
    with _PILLOW_LIMIT_LOCK, warnings.catch_warnings(action="ignore", category=UserWarning):
        before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = before


def _is_deep(picture: Image.Image) -> bool:
    """Whether samples have more than 8 bits, which Pillow would drop from colour."""
    if isinstance(picture, TiffImagePlugin.TiffImageFile):
        return max(picture.tag_v2.get(ExifTags.Base.BitsPerSample, (1,))) > 8 and picture.mode != "CMYK"
    return picture.mode == "I" or ";16B" in str(getattr(picture, "tile", ""))


def _is_plain(picture: Image.Image) -> bool:
    return (
        picture.format in ("JPEG", "MPO", "PNG", "BMP", "PPM")
        and picture.mode in ("L", "RGB")
        and not picture.has_transparency_data
        and _foreign_profile(picture) is None
        # libpng prints a complaint about many of the profiles that editors write.
        and not (picture.format == "PNG" and "icc_profile" in picture.info)
    )


def _by_opencv(picture: Image.Image, data: bytes) -> np.ndarray:
    if picture.format == "PNG":
        picture.verify()  # libpng would print its complaint
    # Every flag but UNCHANGED applies the EXIF orientation, and only UNCHANGED keeps alpha.
    flags = cv2.IMREAD_UNCHANGED if picture.mode == "RGBA" else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    return _imdecode(data, flags)


def _imdecode(data: bytes, flags: int) -> np.ndarray:
    with opencv_silenced():
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise ValueError("OpenCV cannot decode it")
    return _in_range(image)


def _in_range(image: np.ndarray) -> np.ndarray:
    """Scientific TIFFs hold floats or signed counts in any range, which a viewer stretches to fit."""
    if image.dtype in (np.uint8, np.uint16):
        return image
    finite = image[np.isfinite(image)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if image.dtype.kind == "f" and low >= 0 and high <= 1:
        low, high = 0.0, 1.0
    scaled = (image.astype(np.float32) - low) / (high - low or 1)
    return np.nan_to_num(scaled).clip(0, 1)


def _by_pillow(picture: Image.Image) -> np.ndarray:
    with _pillow_lenient():
        picture.load()
        ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode in ("1", "L") and not picture.has_transparency_data:
        return np.array(picture.convert("L"))
    profile = _foreign_profile(picture)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    if picture.mode != mode and not (profile and picture.mode == "CMYK"):
        picture = picture.convert(mode)
    if profile:
        # Viewers ignore a profile that does not fit the pixels.
        with contextlib.suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, profile, srgb, outputMode=mode) or picture
    pixels = np.asarray(picture if picture.mode == mode else picture.convert(mode))
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA if mode == "RGBA" else cv2.COLOR_RGB2BGR)


def _foreign_profile(picture: Image.Image) -> ImageCms.ImageCmsProfile | None:
    """The colour profile, such as Display P3 or a printer's, unless it is sRGB or unreadable."""
    if data := picture.info.get("icc_profile"):
        with contextlib.suppress(OSError, ImageCms.PyCMSError):
            profile = ImageCms.ImageCmsProfile(io.BytesIO(data))
            if picture.mode != "L" and "sRGB" not in ImageCms.getProfileDescription(profile):
                return profile
    return None
