import io
import random

import pytest
from PIL import Image

from juror.agents.pictures import fit_image


def saved(image, kind):
    buffer = io.BytesIO()
    image.save(buffer, kind)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("image", "kind", "colour"),
    [
        (Image.new("RGBA", (9, 9), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.new("I;16", (9, 9), 0x4000), "PNG", (64, 64, 64)),
        (Image.new("CMYK", (9, 9), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("RGB", (9, 9), "blue"), "GIF", (0, 0, 255)),
        (Image.new("RGB", (9, 9), "black"), "WEBP", (0, 0, 0)),
    ],
    ids=["transparent", "16-bit", "cmyk", "gif", "webp"],
)
def test_an_image_looks_as_it_would_in_a_viewer(image, kind, colour):
    picture = fit_image(saved(image, kind))
    assert Image.open(io.BytesIO(picture.data)).getpixel((4, 4)) == colour
    assert picture.caption == f"{kind} image of 9x9 pixels"


def test_a_photograph_is_sent_as_jpeg():
    noise = Image.frombytes("RGB", (600, 600), random.Random(0).randbytes(600 * 600 * 3))
    picture = fit_image(saved(noise, "PNG"))
    assert picture.media_type == "image/jpeg" and len(picture.data) < 400_000


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (saved(Image.linear_gradient("L"), "PNG")[:200], "damaged"),
        (saved(Image.new("1", (8000, 8000)), "PNG"), "over 50,000,000 pixels"),
        (saved(Image.new("L", (9, 9)), "TIFF"), "nor a PNG"),
    ],
    ids=["cut", "huge", "tiff"],
)
def test_an_image_that_cannot_be_shown_is_explained(data, says):
    with pytest.raises(ValueError, match=says):
        fit_image(data)
