"""Checks request bodies with the makers' own SDK types.

Takes a JSON file of [protocol, body] pairs, and prints a list with a complaint, or "", for each.
"""

import json
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path

from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from google.genai import types as genai
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from openrouter.components import ChatRequest
from pydantic import BaseModel, ConfigDict, TypeAdapter


class GeminiRequest(BaseModel):
    """The SDK has a type for each field of the body, but none for the body."""

    model_config = ConfigDict(extra="forbid")
    contents: list[genai.Content]
    systemInstruction: genai.Content | None = None
    tools: list[genai.Tool] | None = None
    toolConfig: genai.ToolConfig | None = None
    generationConfig: genai.GenerationConfig | None = None


ADAPTERS = {
    "gemini": TypeAdapter(GeminiRequest),
    "anthropic": TypeAdapter(MessageCreateParamsNonStreaming),
    "chat": TypeAdapter(CompletionCreateParamsNonStreaming),
    "responses": TypeAdapter(ResponseCreateParamsNonStreaming),
    "openrouter": TypeAdapter(ChatRequest),
}


def compare(sent, parsed, path):
    """Most types drop an unknown field in silence, and check a list only when it is read."""
    if isinstance(parsed, BaseModel):
        parsed = parsed.model_dump(by_alias=True)
    if isinstance(sent, dict):
        for key, value in sent.items():
            if key not in parsed:
                raise ValueError(f"unknown field {path}.{key}")
            compare(value, parsed[key], f"{path}.{key}")
    elif isinstance(sent, list) and isinstance(parsed, Iterable):
        for at, pair in enumerate(zip(sent, parsed, strict=True)):
            compare(*pair, f"{path}[{at}]")


def complaint(protocol, body):
    try:
        with warnings.catch_warnings():
            # Google's types only warn of a value that is not in an enum.
            warnings.simplefilter("error", UserWarning)
            sent = json.loads(body)
            compare(sent, ADAPTERS[protocol].validate_python(sent), "body")
    except (ValueError, UserWarning) as error:
        return str(error)[:2000]
    return ""


requests = json.loads(Path(sys.argv[1]).read_text())
print(json.dumps([complaint(protocol, body) for protocol, body in requests]))
