"""Times the peers of Sleuth's local models on the work of `crates/inference/examples/speed.rs`.

Run that example first, since the chat model's weights come from Sleuth's cache.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llama_weights
import numpy as np
from llama_cpp import Llama
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import pipeline

PASSAGE = (
    "The ferry leaves the harbour at seven in the morning and reaches the island two hours later. "
    "Tickets are sold on board, and children under twelve travel free. In winter the last boat "
    "returns before dark, so visitors should plan their walk with care."
)
PASSAGES = [f"Notice {number}. {PASSAGE}" for number in range(256)]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def chat() -> None:
    rows = "".join(f"shop {row},{row * 37 % 101}\n" for row in range(24))
    task = "Read the file with pandas and print the mean amount."
    messages = [
        {"role": "system", "content": "Reply with one Python block."},
        {"role": "user", "content": f"sales.csv holds:\nshop,amount\n{rows}\n{task}"},
    ]
    with tempfile.TemporaryDirectory() as scratch:
        weights, cores = str(llama_weights.convert(Path(scratch, "model.gguf"))), os.cpu_count()
        model = Llama(weights, n_ctx=4096, n_threads=cores, n_threads_batch=cores, verbose=False)
        # Weights are mapped, so the first pass would include reading them.
        model.create_completion("Hello", max_tokens=1)

        def ask() -> Any:
            return model.create_chat_completion(messages, temperature=0, max_tokens=48)

        (_, cold), (reply, warm) = timed(ask), timed(ask)
    read, written = reply["usage"]["prompt_tokens"], reply["usage"]["completion_tokens"]
    print(f"llama.cpp\n  prompt: {read / (cold - warm):.1f} tokens a second, over {read}")
    print(f"  generation: {written / warm:.1f} tokens a second, over {written}")


def speech() -> None:
    wave = subprocess.check_output(["espeak-ng", "--stdout", "-s", "150", PASSAGE * 2])
    decode = ["ffmpeg", "-v", "error", "-i", "-", "-ar", "16000", "-f", "f32le", "-"]
    samples = np.frombuffer(subprocess.check_output(decode, input=wave), np.float32)
    model = pipeline("automatic-speech-recognition", "openai/whisper-base")
    greedy = {"num_beams": 1}
    heard, seconds = timed(lambda: model(samples, return_timestamps=True, generate_kwargs=greedy))
    length, words = len(samples) / 16_000, len(heard["text"].split())
    print(f"transformers: {length:.1f} s of speech ({words} words) in {seconds:.2f} s")


def retrieval() -> None:
    embedder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    reranker = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2")
    pairs = [("When does the ferry leave?", passage) for passage in PASSAGES]
    embedder.encode(PASSAGES[:1])
    _, seconds = timed(lambda: embedder.encode(PASSAGES))
    print(f"sentence-transformers: {len(PASSAGES) / seconds:.1f} passages a second")
    _, seconds = timed(lambda: reranker.predict(pairs))
    print(f"sentence-transformers: {len(pairs) / seconds:.1f} pairs a second")


if __name__ == "__main__":
    chat()
    speech()
    retrieval()
