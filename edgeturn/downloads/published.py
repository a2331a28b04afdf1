"""Where the Moonshine models are published, and the SHA-256 of each file that we take or make."""

from dataclasses import dataclass

from edgeturn.recognizers.store import MOONSHINE, MOONSHINE_BASE, VOCABULARY, WEIGHTS

TOKENIZER = "tokenizer.json"
ENCODER = "onnx/encoder_model.onnx"
DECODER = "onnx/decoder_model_merged.onnx"

_TOKENIZER_SHA256 = "7b913404bdd039af4756783218af4440bc07fb7d6d8258d677e34f95b3ec416f"
_VOCABULARY_SHA256 = "04575f23495e3cd07403d853314155a44bf2b65fdb5f7d464f027e0e357d0e48"


@dataclass(frozen=True)
class Release:
    site: str
    published: dict[str, str]
    converted: dict[str, str]


RELEASES = {
    MOONSHINE: Release(
        "https://huggingface.co/onnx-community/moonshine-tiny-ONNX"
        "/resolve/a6da1241cd305dcd64eab1edbd615f2bb9aabb95",
        published={
            TOKENIZER: _TOKENIZER_SHA256,
            ENCODER: "cbbf580f703b2af2137e0f6d14cd87f31cc67bd858bfd8715403a9489982d1a5",
            DECODER: "4131cef00b62942e9cdef691101f2cc7dbbcd828d71eee8c6c46c28fd051d6cb",
        },
        converted={
            WEIGHTS: "9d549ebe56974f854e0ee4b17e59ceb75861f13d676b736ed0fbee70f7e0d497",
            VOCABULARY: _VOCABULARY_SHA256,
        },
    ),
    MOONSHINE_BASE: Release(
        "https://huggingface.co/onnx-community/moonshine-base-ONNX"
        "/resolve/b1e9b6aae3c3c7298f10c3798393fdf38e8fbbad",
        published={
            TOKENIZER: _TOKENIZER_SHA256,
            ENCODER: "153e128e7abd64a74ee47f2c3f585c3171c4d46cbb368b032827934c4e01e779",
            DECODER: "58778763ca8438963190244d6b26572bdca2cedec56a4b91e828f3f2d69ef3c5",
        },
        converted={
            WEIGHTS: "611b702f57bbbd16bb28d0f4d29809162f141c017df03b7efb444cf0808a4a2d",
            VOCABULARY: _VOCABULARY_SHA256,
        },
    ),
}
