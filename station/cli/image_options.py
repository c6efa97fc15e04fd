"""Images as they are named on a command line."""

from pathlib import Path
from typing import Annotated

import typer

from imaging.errors import InputError

Images = Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Image files, or folders of them.")]


def list_images(paths: list[Path]) -> list[Path]:
    """The files as given, and each folder's images by name. Subfolders are not searched."""
    from imaging.files import IMAGE_SUFFIXES, is_image_name

    images: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        listed = sorted(filter(is_image_name, path.glob("*"))) if path.is_dir() else [path]
        if not listed:
            raise InputError(f"{path} holds no images ({', '.join(IMAGE_SUFFIXES)}). Subfolders are not searched.")
        images += listed
    return images
