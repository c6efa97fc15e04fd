"""One grey picture, saved in each way that cameras, phones and editors save it."""

import cv2
import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import tifffile

STORED = {  # how the pixels lie in a file, for each EXIF orientation to show them upright
    2: np.fliplr,
    3: lambda grey: np.rot90(grey, 2),
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda grey: np.rot90(grey, 2).T,
    8: lambda grey: np.rot90(grey, -1),
}


def pillow(mode, **options):
    def save(path, grey):
        best = {".jpg": {"quality": 100}, ".jpeg": {"quality": 100}, ".webp": {"lossless": True}}
        PIL.Image.fromarray(grey).convert(mode).save(path, **best.get(path.suffix.lower(), {}), **options)

    return save


def turned(orientation, **options):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    return lambda path, grey: pillow("L", exif=exif, **options)(path, np.ascontiguousarray(STORED[orientation](grey)))


def shuffled_palette(path, grey):
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    picture = PIL.Image.fromarray(order[grey])
    picture.putpalette(np.repeat(np.argsort(order), 3).tolist())
    picture.save(path)


def deep(grey, bits):
    return np.round(grey * ((2**bits - 1) / 255)).astype(np.uint16) if bits > 8 else grey


def layers(grey, bits, colours, alpha=None):
    planes = [grey] * colours + ([] if alpha is None else [np.full_like(grey, alpha)])
    return deep(np.dstack(planes), bits).squeeze()


def opencv(bits, colours=1, alpha=None):
    return lambda path, grey: cv2.imencode(path.suffix, layers(grey, bits, colours, alpha))[1].tofile(path)


def tiff(bits, colours=1, alpha=None, arrange=np.asarray, **options):
    options = {"photometric": "rgb" if colours == 3 else "minisblack", **options}
    options |= {} if alpha is None else {"extrasamples": ["unassalpha"]}
    return lambda path, grey: tifffile.imwrite(path, arrange(layers(grey, bits, colours, alpha)), **options)


def packed(bits):
    """With no padding between pixels, as some camera tools save them."""

    def save(path, grey):
        unpacked = np.unpackbits(deep(grey, bits).astype(">u2").view(np.uint8).reshape(*grey.shape, 2), axis=2)
        tifffile.imwrite(path, np.packbits(unpacked[..., -bits:].reshape(len(grey), -1), axis=1))
        with tifffile.TiffFile(path, mode="r+b") as file:
            file.pages[0].tags["BitsPerSample"].overwrite(bits)
            file.pages[0].tags["ImageWidth"].overwrite(grey.shape[1])

    return save


def with_thumbnail(path, grey):
    pillow("L", save_all=True, append_images=[PIL.Image.fromarray(grey[::4, ::4])])(path, grey)


def with_gain_map(path, grey):
    pillow("RGB", format="MPO", save_all=True, append_images=[PIL.Image.fromarray(255 - grey)])(path, grey)


def with_history(path, grey):
    notes = PIL.PngImagePlugin.PngInfo()
    notes.add_text("history", " " * 2_000_000, zip=True)
    pillow("L", pnginfo=notes)(path, grey)


def _planes(pixels):
    return np.moveaxis(pixels, 2, 0)


FORMS = {
    **{f"{mode}.{end}": pillow(mode) for mode in ("L", "RGB", "RGBA") for end in ("PNG", "BMP", "TIF", "webp")},
    **{f"grey and alpha.{end}": pillow("LA") for end in ("png", "tif")},
    **{f"palette.{end}": shuffled_palette for end in ("png", "bmp", "tif")},
    **{f"{mode}.{end}": pillow(mode) for mode in ("L", "RGB", "CMYK") for end in ("JPG", "jpeg")},
    "CMYK.tiff": pillow("CMYK"),
    "progressive.jpg": pillow("RGB", progressive=True),
    "long history.png": with_history,
    "phone.jpg": with_gain_map,
    "really a PNG.jpg": pillow("L", format="PNG"),
    **{f"{kind}.tif": pillow("L", compression=kind) for kind in ("tiff_lzw", "packbits", "tiff_adobe_deflate")},
    "thumbnail.tif": with_thumbnail,
    **{f"turned {way}.{end}": turned(way) for way in STORED for end in ("jpg", "png", "tif", "webp")},
    **{f"turned {way}, packed.tif": turned(way, compression="tiff_lzw") for way in STORED},
    **{f"{bits} bits.{end}": opencv(bits) for bits in (10, 12, 16) for end in ("png", "tif", "pgm")},
    **{f"{bits} bits, colour.{end}": opencv(bits, 3) for bits in (12, 16) for end in ("png", "tif")},
    **{f"16 bits, alpha.{end}": opencv(16, 3, 255) for end in ("png", "tif")},
    **{f"unused alpha.{end}": opencv(8, 3, 0) for end in ("png", "bmp", "tif")},
    **{f"packed {bits}.tif": packed(bits) for bits in (10, 12, 14)},
    **{f"{bits} bits, grey and alpha.tif": tiff(bits, 1, 255) for bits in (8, 16)},
    **{f"{bits} bits, planes.tif": tiff(bits, 3, arrange=_planes, planarconfig="separate") for bits in (8, 16)},
    **{f"{bits} bits, white is 0.tif": tiff(bits, arrange=np.invert, photometric="miniswhite") for bits in (8, 16)},
    **{f"{bits} bits, tiles.tif": tiff(bits, tile=(16, 16), bigtiff=True) for bits in (8, 16)},
    "half alpha.tif": tiff(8, 3, 128),
    "16 bits, big-endian.tif": tiff(16, byteorder=">"),
    "16 bits, turned.tif": tiff(16, arrange=np.rot90, extratags=[(274, "H", 1, 6)]),
}


def saved(form, grey, folder, stem=None):
    """The file is named for its form, or else `stem`."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / (f"{stem}.{form.rpartition('.')[2]}" if stem else form)
    FORMS[form](path, grey)
    return path
