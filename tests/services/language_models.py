"""The providers' APIs on the local web server. Each refuses a request that does not fit its reference.

The schemas hold the part of each reference that flowdeck uses, and allow nothing else.
"""

import json
import re
import zlib
from typing import NamedTuple

import pytest

from tests.services.http_server import Canned

KEY = "model-s3cret"

TEXT, NUMBER, WHOLE, FLAG, MAP = ({"type": kind} for kind in ("string", "number", "integer", "boolean", "object"))


def entries(required="", **properties):
    return {"type": "object", "properties": properties, "required": required.split(), "additionalProperties": False}


def many(item, most=10_000):
    return {"type": "array", "items": item, "minItems": 1, "maxItems": most}


def one_of(*words):
    return {"enum": list(words)}


def either(*schemas):
    return {"anyOf": list(schemas)}


FUNCTION_NAME = {"type": "string", "pattern": "^[a-zA-Z0-9_-]{1,64}$"}
FUNCTION = entries(
    "type function",
    type=one_of("function"),
    function=entries("name", name=FUNCTION_NAME, description=TEXT, parameters=MAP),
)
OPENAI_PART = either(
    entries("type text", type=one_of("text"), text=TEXT),
    entries("type image_url", type=one_of("image_url"), image_url=entries("url", url=TEXT)),
    entries("type file", type=one_of("file"), file=entries("file_data filename", file_data=TEXT, filename=TEXT)),
)
OPENAI_MESSAGE = either(
    entries("role content", role=one_of("system", "user"), content=either(TEXT, many(OPENAI_PART)), name=TEXT),
    entries("role", role=one_of("assistant"), content=TEXT, tool_calls=many(MAP)),
    entries("role content tool_call_id", role=one_of("tool"), content=TEXT, tool_call_id=TEXT),
)
PLAIN_JSON = entries("type", type=one_of("json_object"))


def schema_format(required):
    details = entries(required, name=FUNCTION_NAME, schema=MAP, strict=FLAG)
    return entries("type json_schema", type=one_of("json_schema"), json_schema=details)


def chat_request(**own):
    common = {
        "model": TEXT,
        "messages": many(OPENAI_MESSAGE),
        "temperature": NUMBER,
        "top_p": NUMBER,
        "presence_penalty": NUMBER,
        "frequency_penalty": NUMBER,
        "tools": many(FUNCTION),
        "response_format": either(PLAIN_JSON, schema_format("name schema")),
    }
    return entries("model messages", **common | own)


OPENAI_CHAT = chat_request(
    max_completion_tokens=WHOLE,
    seed=WHOLE,
    n=WHOLE,
    stop=many(TEXT, 4),
    logit_bias=MAP,
    user=TEXT,
    tool_choice=either(one_of("auto", "none", "required"), FUNCTION),
    prompt_cache_retention=one_of("24h"),
)
CHAT_REQUESTS = {
    "openai": OPENAI_CHAT,
    "azure": OPENAI_CHAT,
    "mistral": chat_request(max_tokens=WHOLE, random_seed=WHOLE),
    "deepseek": chat_request(max_tokens=WHOLE, response_format=PLAIN_JSON),
    "huggingface_router": chat_request(max_tokens=WHOLE, seed=WHOLE),
    "openrouter": chat_request(max_tokens=WHOLE, top_k=WHOLE, seed=WHOLE),
    "localai": chat_request(max_tokens=WHOLE, top_k=WHOLE, seed=WHOLE),
    "perplexity": chat_request(max_tokens=WHOLE, top_k=WHOLE, response_format=schema_format("schema")),
}
EMBEDDINGS = entries("model input", model=TEXT, input=many(TEXT | {"minLength": 1}, 2048))
RESPONSES = entries(
    "model input",
    model=TEXT,
    input=either(TEXT, many(MAP)),
    text=MAP,
    tools=many(MAP),
    store=FLAG,
    reasoning=MAP,
    tool_choice=one_of("auto", "none", "required"),
    previous_response_id=TEXT,
    max_output_tokens=WHOLE,
    user=TEXT,
    temperature=NUMBER,
    top_p=NUMBER,
    parallel_tool_calls=FLAG,
    prompt=entries("id", id=TEXT, variables=MAP),
)
IMAGES = entries(
    "prompt", prompt=TEXT, model=TEXT, n=WHOLE, size=TEXT, quality=TEXT, response_format=one_of("b64_json")
)

CLAUDE_BLOCK = either(
    entries("type text", type=one_of("text"), text=TEXT),
    entries(
        "type source",
        type=one_of("image", "document"),
        source=entries("type media_type data", type=one_of("base64"), media_type=TEXT, data=TEXT),
    ),
    entries("type id name input", type=one_of("tool_use"), id=TEXT, name=TEXT, input=MAP),
    entries("type tool_use_id", type=one_of("tool_result"), tool_use_id=TEXT, content=TEXT),
)
CLAUDE = entries(
    "model max_tokens messages",
    model=TEXT,
    max_tokens=WHOLE,
    system=TEXT,
    temperature=NUMBER,
    top_p=NUMBER,
    top_k=WHOLE,
    messages=many(entries("role content", role=one_of("user", "assistant"), content=either(TEXT, many(CLAUDE_BLOCK)))),
    tools=many(entries("name input_schema", name=FUNCTION_NAME, description=TEXT, input_schema=MAP)),
    thinking=entries("type budget_tokens", type=one_of("enabled"), budget_tokens=WHOLE | {"minimum": 1024}),
    cache_control=entries("type", type=one_of("ephemeral")),
)

GEMINI_PART = either(
    entries("text", text=TEXT),
    entries("inlineData", inlineData=entries("mimeType data", mimeType=TEXT, data=TEXT)),
    entries("functionCall thoughtSignature", functionCall=MAP, thoughtSignature=TEXT),
    entries("functionResponse", functionResponse=entries("name response", id=TEXT, name=TEXT, response=MAP)),
)
GEMINI_CONTENT = entries("parts", role=one_of("user", "model"), parts=many(GEMINI_PART))
GEMINI_FUNCTION = entries("name description", name=FUNCTION_NAME, description=TEXT, parametersJsonSchema=MAP)
GEMINI = entries(
    "contents",
    contents=many(GEMINI_CONTENT),
    systemInstruction=GEMINI_CONTENT,
    tools=many(entries(functionDeclarations=many(GEMINI_FUNCTION))),
    generationConfig=entries(
        temperature=NUMBER,
        topK=WHOLE,
        topP=NUMBER,
        seed=WHOLE,
        maxOutputTokens=WHOLE,
        responseMimeType=TEXT,
        responseSchema=MAP,
        responseJsonSchema=MAP,
        thinkingConfig=entries(thinkingBudget=WHOLE, includeThoughts=FLAG),
    ),
)
GEMINI_EMBEDDING = entries(
    "model content",
    model=TEXT | {"pattern": "^models/"},
    content=GEMINI_CONTENT,
    taskType=TEXT,
    outputDimensionality=WHOLE,
)

OLLAMA = entries(
    "model messages stream",
    model=TEXT,
    stream=one_of(False),
    format=either(one_of("json"), MAP),
    think=FLAG,
    tools=many(FUNCTION),
    options=entries(temperature=NUMBER, top_k=WHOLE, top_p=NUMBER, seed=WHOLE, num_predict=WHOLE),
    messages=many(
        entries("role content", role=TEXT, content=TEXT, images=many(TEXT), tool_calls=many(MAP), tool_name=TEXT)
    ),
)
TAVILY = entries("query", query=TEXT | {"maxLength": 400}, max_results=WHOLE | {"maximum": 20})


class Calls(NamedTuple):
    """An answer that asks for a tool."""

    name: str
    arguments: dict


def vector_of(text):
    """Texts that share words lie near one another."""
    vector = [0.0] * 256
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector


class Models:
    """Every model gives the `answers` in turn, and the last from then on. `chats` holds the requests for them."""

    key = KEY

    def __init__(self, server):
        self.server, self.url = server, server.url
        self.answers, self.chats, self.embedded = ["Hello 👋"], [], []
        server.handle("*", self._serve)

    def _serve(self, asked):
        from jsonschema import Draft202012Validator

        service, _, path = asked.path[1:].partition("/")
        routes = {
            "anthropic/v1/messages": (CLAUDE, self._claude),
            "google_gemini/v1beta/models/[^/]+:generateContent": (GEMINI, self._gemini),
            "google_gemini/v1beta/models/[^/]+:batchEmbedContents": (
                entries("requests", requests=many(GEMINI_EMBEDDING, 100)),
                self._gemini_vectors,
            ),
            "ollama/api/chat": (OLLAMA, self._ollama),
            "ollama/api/embed": (EMBEDDINGS, lambda body: {"embeddings": self._vectors(body["input"])}),
            "openai/responses": (RESPONSES, self._response),
            "openai/images/generations": (IMAGES, lambda body: {"data": [{"b64_json": "iVBORw=="}] * body.get("n", 1)}),
            "tavily/search": (
                TAVILY,
                lambda _: {"results": [{"title": "Tides", "url": "https://sea.test", "content": "High at noon."}]},
            ),
        }
        if service in CHAT_REQUESTS:
            prefix = "azure/openai/deployments/[^/]+" if service == "azure" else service
            routes[f"{prefix}/chat/completions"] = CHAT_REQUESTS[service], self._completion
            routes[f"{prefix}/embeddings"] = EMBEDDINGS, self._openai_vectors
        for pattern, (schema, answer) in routes.items():
            if re.fullmatch(pattern, f"{service}/{path}"):
                if not _is_logged_in(service, asked):
                    return Canned(
                        status=401, json={"error": {"message": f"Incorrect key: {asked.headers['Authorization']}"}}
                    )
                for fault in Draft202012Validator(schema).iter_errors(asked.json):
                    return Canned(status=400, json={"error": {"message": f"{fault.json_path}: {fault.message}"}})
                return Canned(json=answer(asked.json))
        return Canned(f"nothing at {asked.path}", 404)

    def _next(self, body):
        """The answer's text, and its call of a tool."""
        self.chats.append(body)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, Calls):
            return None, answer
        return answer if isinstance(answer, str) else json.dumps(answer), None

    def _vectors(self, texts):
        self.embedded += texts
        return [vector_of(text) for text in texts]

    def _openai_vectors(self, body):
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(self._vectors(body["input"]))]
        return {"data": data[::-1], "usage": {"prompt_tokens": len(data), "total_tokens": len(data)}}

    def _gemini_vectors(self, body):
        texts = [request["content"]["parts"][0]["text"] for request in body["requests"]]
        return {"embeddings": [{"values": vector} for vector in self._vectors(texts)]}

    def _completion(self, body):
        text, call = self._next(body)
        message = {"role": "assistant", "content": text, "refusal": None}
        if call:
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
        return {
            "id": "chat-1",
            "object": "chat.completion",
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}],
            "usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10},
        }

    def _response(self, body):
        citation = {"type": "url_citation", "url": "https://sea.test"}
        part = {"type": "output_text", "text": self._next(body)[0], "annotations": [citation]}
        output = [{"type": "reasoning", "summary": []}, {"type": "message", "role": "assistant", "content": [part]}]
        return {
            "id": "resp_1",
            "error": None,
            "incomplete_details": None,
            "output": output,
            "usage": {"input_tokens": 7},
        }

    def _claude(self, body):
        text, call = self._next(body)
        block = (
            {"type": "tool_use", "id": "toolu_1", "name": call.name, "input": call.arguments}
            if call
            else {"type": "text", "text": text}
        )
        ending = "tool_use" if call else "end_turn"
        return {
            "id": "msg_1",
            "content": [block],
            "stop_reason": ending,
            "usage": {"input_tokens": 7, "output_tokens": 3},
        }

    def _gemini(self, body):
        text, call = self._next(body)
        part = (
            {"functionCall": {"name": call.name, "args": call.arguments}, "thoughtSignature": "c2ln"}
            if call
            else {"text": text}
        )
        return {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 3, "totalTokenCount": 10},
        }

    def _ollama(self, body):
        text, call = self._next(body)
        message = {"role": "assistant", "content": text or ""} | (
            {"tool_calls": [{"function": call._asdict()}]} if call else {}
        )
        return {"message": message, "done": True, "done_reason": "stop", "prompt_eval_count": 7, "eval_count": 3}


def _is_logged_in(service, asked):
    headers = asked.headers
    if service == "anthropic":
        return (headers["x-api-key"], headers["anthropic-version"]) == (KEY, "2023-06-01")
    if service == "azure":
        return headers["api-key"] == KEY and "api-version" in asked.query
    if service == "google_gemini":
        return headers["x-goog-api-key"] == KEY
    return service in ("ollama", "localai") or headers["Authorization"] == f"Bearer {KEY}"


@pytest.fixture
def models(apis):
    return Models(apis)
