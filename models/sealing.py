"""Writing a model file with its card and seal. This needs the `onnx` package; reading one does not."""

import onnx

from models.card import CARD_KEY, SEAL_KEY, SEAL_LENGTH, Card, seal


def sealed(model: onnx.ModelProto, card: Card) -> bytes:
    """The file's bytes. Any earlier card and seal are replaced."""
    others = {entry.key: entry.value for entry in model.metadata_props if entry.key != SEAL_KEY}
    onnx.helper.set_model_props(model, others | {CARD_KEY: card.model_dump_json()})
    # Protocol buffers merge when joined, so the seal can come last and the file stays plain ONNX.
    trailer = onnx.ModelProto()
    trailer.metadata_props.add(key=SEAL_KEY, value="0" * SEAL_LENGTH)
    return seal(model.SerializeToString() + trailer.SerializeToString())
