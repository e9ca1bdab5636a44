"""A pretrained text model, from the model hub or a folder. It is only ever read as weights: none of its code runs."""

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from oddfleet.data.notes import first_line, quoted
from oddfleet.errors import InputError

NAMED = {"multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
MOST_TOKENS, BATCH, REMEMBERED = 24, 128, 200_000
Forward = Callable[[np.ndarray], np.ndarray]
"""Names x tokens -> names x tokens x features."""


class Embedder:
    def __init__(self, encode: Callable[[list[str]], list[Any]], forward: Forward) -> None:
        self.encode, self.forward = encode, forward
        self._known: dict[str, np.ndarray] = {}

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        """A vector of length 1 for each name."""
        known = self._known = self._known if len(self._known) < REMEMBERED else {}
        new = sorted(set(names) - known.keys())
        alike: dict[int, list[tuple[str, list[int]]]] = {}
        for name, tokens in zip(new, self.encode(new), strict=True):
            alike.setdefault(len(tokens.ids), []).append((name, tokens.ids))
        for group in alike.values():  # Names of one length need no padding.
            for start in range(0, len(group), BATCH):
                some, ids = zip(*group[start : start + BATCH], strict=True)
                vectors = self.forward(np.array(ids, np.int64)).mean(axis=1)
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
                known.update(zip(some, vectors.astype(np.float16), strict=True))
        return np.array([known[name] for name in names], np.float32)


@cache
def embedder(model: str) -> Embedder:
    try:
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer, Truncation

        def fetch(name: str) -> str:
            return str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(NAMED.get(model, model), name)

        tokenizer = Tokenizer.from_file(fetch("tokenizer.json")).compile()
        encode = partial(tokenizer.encode_batch, padding=None, truncation=Truncation(MOST_TOKENS))
        return Embedder(encode, _forward_of(fetch))
    except ImportError as error:
        raise InputError("--embedding needs an extra: pip install 'oddfleet[embedding]'") from error
    except Exception as error:  # Each of the libraries has errors of its own.
        raise InputError(
            f"--embedding: {quoted(model)} cannot be loaded ({first_line(error)}); give 'multilingual', or the name or "
            "folder of a model that has tokenizer.json, and a BERT's model.safetensors or onnx/model.onnx"
        ) from error


def _forward_of(fetch: Callable[[str], str]) -> Forward:
    from huggingface_hub.errors import EntryNotFoundError
    from safetensors.numpy import load_file

    try:
        config = json.loads(Path(fetch("config.json")).read_bytes())
        if (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu"):
            weights = load_file(fetch("model.safetensors"))
            return partial(_bert, {name.removeprefix("bert."): array for name, array in weights.items()}, config)
    except (OSError, EntryNotFoundError):
        pass
    from onnxruntime import InferenceSession

    session = InferenceSession(fetch("onnx/model.onnx"), providers=["CPUExecutionProvider"])

    def forward(ids: np.ndarray) -> np.ndarray:
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, {one.name: given[one.name] for one in session.get_inputs()})[0]

    return forward


def _bert(weights: dict[str, np.ndarray], config: dict[str, Any], ids: np.ndarray) -> np.ndarray:
    (names, tokens), heads = ids.shape, config["num_attention_heads"]

    def dense(x: np.ndarray, layer: str) -> np.ndarray:
        return x @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]

    def normed(x: np.ndarray, layer: str) -> np.ndarray:
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + config["layer_norm_eps"])
        return x * weights[f"{layer}.LayerNorm.weight"] + weights[f"{layer}.LayerNorm.bias"]

    word, place, kind = (weights[f"embeddings.{of}_embeddings.weight"] for of in ("word", "position", "token_type"))
    x = normed((word[ids] + place[:tokens] + kind[0]).reshape(names * tokens, -1).astype(np.float32), "embeddings")
    for layer in (f"encoder.layer.{at}" for at in range(config["num_hidden_layers"])):
        query, key, value = (
            dense(x, f"{layer}.attention.self.{part}").reshape(names, tokens, heads, -1).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[3] ** 0.5
        scores = np.exp(scores - scores.max(axis=3, keepdims=True))
        attended = (scores / scores.sum(axis=3, keepdims=True) @ value).swapaxes(1, 2).reshape(x.shape)
        x = normed(x + dense(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        inner = dense(x, f"{layer}.intermediate.dense")
        inner *= 0.5 + 0.5 * np.tanh(0.7978845608 * inner * (1 + 0.044715 * inner * inner))
        x = normed(x + dense(inner, f"{layer}.output.dense"), f"{layer}.output")
    return x.reshape(names, tokens, -1)
