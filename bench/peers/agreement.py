"""Checks the default chat model's replies against transformers, token by token.

Reads what `cargo run --release --example speed replies` prints. transformers needs 14 GB of memory.
"""

import argparse
import json
import sys
from typing import Any

import gguf
import llama_weights
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def compare(name: str, model: Any, cases: list[tuple[list[int], list[int]]]) -> None:
    gaps = []
    for prompt, reply in cases:
        logits = model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1]
        gaps += (logits.max(1).values - logits[range(len(reply)), reply]).tolist()
    print(
        f"{name}: {gaps.count(0)} of {len(gaps)} tokens are transformers' likeliest; "
        f"the furthest is {max(gaps):.2f} logits behind",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=llama_weights.MODEL)
    source = parser.parse_args().model
    torch.set_grad_enabled(False)
    tokenizer, cases = AutoTokenizer.from_pretrained(source), []
    for case in (json.loads(line) for line in sys.stdin if line.startswith("{")):
        messages = [
            {"role": "system", "content": case["system"] + "/system_override"},
            {"role": "user", "content": case["question"]},
        ]
        text = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, enable_thinking=False, tokenize=False
        )
        prompt = tokenizer.encode(text, add_special_tokens=False)
        print(f"prompt: {case['prompt_tokens']} tokens in Sleuth, {len(prompt)} in transformers")
        cases.append((prompt, tokenizer.encode(case["reply"], add_special_tokens=False)))
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    compare("The original weights", model, cases)
    for tensor in gguf.GGUFReader(llama_weights.FOLDER / "model-q4k.gguf").tensors:
        values = gguf.dequantize(tensor.data, tensor.tensor_type)
        model.get_parameter(tensor.name).copy_(torch.tensor(values))
    compare("Sleuth's quantised weights", model, cases)


if __name__ == "__main__":
    main()
