"""Writes reference.json: what the Python libraries compute, for the Rust tests to compare with.

Needs torch, transformers and sentence-transformers. The tests rebuild the tiny models' weights
from the formula in `weight`, so neither weights nor Python are needed to run them.
"""

# mypy: disable-error-code="import-not-found"

import json
import math
from pathlib import Path
from typing import Any

import sentence_transformers
import tokenizers
import torch
import transformers

Json = dict[str, Any]

WORDS = "the ferry leaves harbour at seven island when does children travel free"
QUERY = "when does the ferry leave"
TINY_TEXTS = ["the ferry leaves the harbour at seven", "", "children travel free " * 15, "island"]
TEXTS = [
    "The ferry leaves the harbour at seven in the morning.",
    "",
    "  Où est la gare? 東京は日本の首都です。 😀 ",
    "Children under twelve travel free, but dogs need a ticket. " * 60,
]
DECODER = {
    "vocab_size": 40,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-6,
    "rope_theta": 5e6,
}
# No row is a multiple of 32 long, so these weights are not quantised.
EXACT = DECODER | {"hidden_size": 24, "intermediate_size": 56}
ENCODER = {
    "model_type": "modernbert",
    "vocab_size": 20,
    "hidden_size": 48,
    "intermediate_size": 40,
    "num_hidden_layers": 4,
    "num_attention_heads": 3,
    "max_position_embeddings": 40,
    "norm_eps": 1e-5,
    "local_attention": 8,
    "global_attn_every_n_layers": 3,
    "global_rope_theta": 160000.0,
    "local_rope_theta": 100.0,
    "pad_token_id": 0,
}


def weight(name: str, shape: list[int]) -> Any:
    """Noise that depends on the name alone. tiny.rs has the same formula."""
    state = 0
    for byte in name.encode():
        state = (state * 31 + byte) % 2**32
    noise = []
    for _ in range(math.prod(shape)):
        state = (state * 1664525 + 1013904223) % 2**32
        noise.append(state / 2**31 - 1)
    values = torch.tensor(noise).reshape(shape)
    if len(shape) == 2:
        return values * 2 / math.sqrt(shape[1])
    return values / 4 + (1 if name.endswith("weight") else 0)


def tiny(loader: Any, config: Json) -> tuple[Any, Json]:
    settings = transformers.AutoConfig.for_model(**config, reference_compile=False)
    model = loader.from_config(settings, attn_implementation="eager").eval()
    for name, parameter in model.named_parameters():
        parameter.copy_(weight(name, list(parameter.shape)))
    shapes = {name: list(parameter.shape) for name, parameter in model.named_parameters()}
    return model, {"config": config, "shapes": shapes}


def rounded(values: Any) -> list[float]:
    return [round(value, 5) for value in values.flatten().tolist()]


def decoder(config: Json) -> Json:
    model, case = tiny(transformers.AutoModelForCausalLM, config)
    tokens = [(index * index + 3 * index) % 37 for index in range(130)]
    return case | {
        "tokens": tokens,
        "expected": rounded(model(torch.tensor([tokens])).logits[0, -1]),
    }


def tiny_tokenizer() -> Any:
    words = ["[UNK]", "[CLS]", "[SEP]", *WORDS.split()]
    vocabulary = {word: index for index, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.enable_truncation(ENCODER["max_position_embeddings"])
    return tokenizer


def modern_embedder() -> Json:
    model, case = tiny(transformers.AutoModel, ENCODER)
    rows = [model(torch.tensor([tiny_tokenizer().encode(text).ids]))[0] for text in TINY_TEXTS]
    vectors = torch.nn.functional.normalize(torch.cat([states[:, 0] for states in rows]))
    return case | {"texts": TINY_TEXTS, "expected": rounded(vectors)}


def modern_reranker(options: Json) -> Json:
    config = ENCODER | {"num_labels": 1} | options
    model, case = tiny(transformers.AutoModelForSequenceClassification, config)
    pairs = [tiny_tokenizer().encode(QUERY, text).ids for text in TINY_TEXTS]
    logits = torch.cat([model(torch.tensor([pair])).logits for pair in pairs])
    return case | {"query": QUERY, "texts": TINY_TEXTS, "expected": rounded(logits.sigmoid())}


def minilm_embedder() -> Json:
    model = sentence_transformers.SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    return {"texts": TEXTS, "expected": rounded(model.encode(TEXTS))}


def minilm_reranker() -> Json:
    model = sentence_transformers.CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2")
    scores = model.predict([(QUERY, text) for text in TEXTS])
    return {"query": QUERY, "texts": TEXTS, "expected": rounded(scores)}


def whisper() -> Json:
    """Every thousandth logit after a rising tone."""
    name, tokens = "openai/whisper-tiny", [50258, 50259, 50359, 50363]
    tone = [math.sin(index * index / 20000) / 2 for index in range(24000)]
    listen = transformers.WhisperFeatureExtractor.from_pretrained(name)
    features = listen(tone, sampling_rate=16000, return_tensors="pt").input_features
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name)
    logits = model(features, decoder_input_ids=torch.tensor([tokens])).logits
    return {"tokens": tokens, "expected": rounded(logits[0, -1, ::1000])}


def main() -> None:
    torch.set_grad_enabled(False)
    libraries = (torch, transformers, sentence_transformers)
    qwen3 = {"model_type": "qwen3", "tie_word_embeddings": True}
    smollm3 = {"model_type": "smollm3", "num_hidden_layers": 5, "pad_token_id": 0}
    wide = {"hidden_size": 256, "intermediate_size": 512, "head_dim": 64}
    biases = {f"{part}_bias": True for part in ("attention", "mlp", "norm", "classifier")}
    cases = {
        "versions": {library.__name__: library.__version__ for library in libraries},
        "tokenizer": json.loads(tiny_tokenizer().to_str()),
        "llama": decoder(EXACT | {"model_type": "llama"}),
        "qwen3": decoder(EXACT | qwen3 | {"head_dim": 10}),
        "smollm3": decoder(EXACT | smollm3),
        "qwen3_quantised": decoder(DECODER | qwen3 | wide),
        "modern_embedder": modern_embedder(),
        "modern_reranker": modern_reranker({"classifier_pooling": "mean"}),
        "modern_reranker_with_biases": modern_reranker({"classifier_pooling": "cls"} | biases),
        "minilm_embedder": minilm_embedder(),
        "minilm_reranker": minilm_reranker(),
        "whisper": whisper(),
    }
    lines = [f'"{name}":{json.dumps(case, separators=(",", ":"))}' for name, case in cases.items()]
    Path(__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
