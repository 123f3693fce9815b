"""Writes a GGUF file for llama.cpp with the very weights that Sleuth quantised."""

import argparse
import json
import os
from pathlib import Path

import gguf

MODEL = "HuggingFaceTB/SmolLM3-3B"
CACHE = Path(os.environ.get("SLEUTH_CACHE", Path.home() / ".cache" / "sleuth"))
FOLDER = CACHE / "models" / "chat" / MODEL.replace("/", "--")


def convert(target: Path) -> Path:
    config = json.loads((FOLDER / "config.json").read_text())
    writer = gguf.GGUFWriter(target, "smollm3")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_tokenizer(writer, FOLDER)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for tensor in gguf.GGUFReader(FOLDER / "model-q4k.gguf").tensors:
        rows = tensor.data
        if count := heads.get(tensor.name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, where the hub's layout rotates halves.
            rows = rows.reshape(count, 2, -1, rows.shape[-1]).swapaxes(1, 2).reshape(rows.shape)
        name = names.get_name(tensor.name, try_suffixes=[".weight"])
        writer.add_tensor(name, rows, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    added, kinds = tokenizer["added_tokens"], gguf.TokenType
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    marks = {it["content"]: kinds.CONTROL if it["special"] else kinds.USER_DEFINED for it in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(tokens)
    writer.add_token_types([marks.get(token, kinds.NORMAL) for token in tokens])
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token["bos"] = False
    special.add_to_gguf(writer, quiet=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path)
    convert(parser.parse_args().target)
