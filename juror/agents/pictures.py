"""Make an image file fit what providers take, so that none rejects it for its size or format."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

#: The formats that every provider takes. Pillow's other decoders never see an agent's file.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_MOST_PIXELS = 50_000_000
#: Providers scale larger images down themselves, or refuse them in a long conversation.
_LONGEST_SIDE = 1568
#: Every later request repeats an image, so one that is larger than this as PNG goes as JPEG.
_PNG_BYTES = 400_000


@dataclass(frozen=True)
class Picture:
    data: bytes
    media_type: str
    #: Its format and size, for the model and the trajectory.
    caption: str


def fit_image(data: bytes) -> Picture:
    """Raises ``ValueError``, with a reason for the model, unless this is an image to show."""
    from PIL import Image, ImageOps, UnidentifiedImageError  # Most studies show no image.

    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as source:
            caption = f"{source.format} image of {source.width}x{source.height} pixels"
            if source.width * source.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            image = ImageOps.exif_transpose(source)
    except UnidentifiedImageError:
        raise ValueError("This is not a text file, nor a PNG, JPEG, GIF or WebP image") from None
    except Image.DecompressionBombError:
        raise ValueError(f"This image has over {_MOST_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise ValueError(f"This image is damaged ({error})") from None

    if image.mode.startswith("I"):  # Converting 16-bit grey would turn nearly all of it white.
        image = image.point(lambda value: value / 256)
    image = image.convert("RGBA")
    if max(image.size) > _LONGEST_SIDE:
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        caption += f", shown at {image.width}x{image.height}"
    # Providers differ in what they put behind a transparent image.
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    if len(png := _saved(image, "PNG")) <= _PNG_BYTES:
        return Picture(png, "image/png", caption)
    return Picture(_saved(image, "JPEG"), "image/jpeg", caption)


def _saved(image: "Image", kind: str) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=85)
    return buffer.getvalue()
