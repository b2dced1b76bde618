"""Responses and Chat Completions. Each request is put as a Messages request, so that one script serves every kind."""

import json
import re

from tests.support.messages import blocks_of


def _merged(pairs):
    turns = []
    for role, block in pairs:
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"].append(block)
    return turns


def _text(words):
    return {"type": "text", "text": words}


def _use(call_id, function):
    return {"type": "tool_use", "id": call_id, "name": function["name"], "input": json.loads(function["arguments"])}


def _result(call_id, output):
    return {"type": "tool_result", "tool_use_id": call_id, "content": output}


def _tool(function):
    return {"name": function["name"], "description": function["description"], "input_schema": function["parameters"]}


def _halves(words):
    return [words[: len(words) // 2], words[len(words) // 2 :]]


def _arguments(block, message):
    whole = json.dumps(block["input"])
    return _halves(whole)[0] if message["stop_reason"] == "max_tokens" and block is message["content"][-1] else whole


def _counts(message):
    """The prompt's count includes the tokens that came from the cache."""
    usage = message["usage"]
    cached = usage["cache_read_input_tokens"]
    return usage["input_tokens"] + usage["cache_creation_input_tokens"] + cached, cached, usage["output_tokens"]


class _OpenAI:
    content_type = "text/event-stream"
    ping = b": keep-alive\n\n"
    too_long = "This model's maximum context length is 128000 tokens. However, your messages resulted in 130000 tokens."

    def error(self, error):
        return {"error": {"message": error.message, "type": error.type, "param": None, "code": error.error_code}}


class Chat(_OpenAI):
    path = re.compile(r"/v1/chat/completions")
    required = {"model", "messages", "stream"}
    optional = frozenset({"tools", "stream_options", "reasoning_effort", "max_completion_tokens"})

    def faults(self, body, headers):
        for before, message in zip(body["messages"], body["messages"][1:], strict=False):
            if message["role"] == "system" or message["role"] == before["role"] != "tool":
                yield "the roles must take turns"
            if (before["role"], message["role"]) == ("tool", "user") and "claude" not in body["model"]:
                yield "Unexpected role 'user' after role 'tool'"
            if message.get("content") is None and not message.get("tool_calls"):
                yield "content: expected a string, got null"

    def as_messages(self, body):
        system, *rest = body["messages"]
        tools = [_tool(tool["function"]) for tool in body["tools"]]
        messages = _merged(pair for message in rest for pair in self._blocks(message))
        return body | {"system": system["content"], "tools": tools, "messages": messages}

    def _blocks(self, message):
        if message["role"] == "tool":
            [part] = blocks_of(message["content"])
            mark = {name: part[name] for name in part.keys() & {"cache_control"}}
            yield "user", _result(message["tool_call_id"], part["text"]) | mark
            return
        for detail in message.get("reasoning_details", []):
            yield (
                "assistant",
                {"type": "thinking", "thinking": message["reasoning_content"], "signature": detail["data"]},
            )
        if message["content"] is not None:
            yield from ((message["role"], part) for part in blocks_of(message["content"]))
        yield from (("assistant", _use(call["id"], call["function"])) for call in message.get("tool_calls", []))

    def events(self, message, body):
        def chunk(*choices, **more):
            about = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": message["model"]}
            return (
                about | {"choices": [{"index": 0, "delta": {}, "finish_reason": None} | one for one in choices]} | more
            )

        endings = {"tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}
        chunks = [chunk({"delta": delta}) for delta in [{"role": "assistant"}, *self._deltas(message)]]
        chunks.append(chunk({"finish_reason": endings.get(message["stop_reason"], "stop")}))
        prompt, cached, output = _counts(message)
        usage = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
        if prompt and body.get("stream_options", {}).get("include_usage"):
            chunks.append(chunk(usage=usage | {"prompt_tokens_details": {"cached_tokens": cached}}))
        return [*chunks, "[DONE]"]

    def _deltas(self, message):
        calls = [block for block in message["content"] if block["type"] == "tool_use"]
        for block in message["content"]:
            if block["type"] == "thinking":
                yield from ({"reasoning_content": half} for half in _halves(block["thinking"]))
                yield {"reasoning_details": [{"type": "reasoning.encrypted", "data": block["signature"]}]}
            elif block["type"] == "text":
                yield from ({"content": half} for half in _halves(block["text"]))
        for index, call in enumerate(calls):
            function = {"name": call["name"], "arguments": ""}
            yield {"tool_calls": [{"index": index, "id": call["id"], "type": "function", "function": function}]}
            for half in _halves(_arguments(call, message)):
                yield {"tool_calls": [{"index": index, "function": {"arguments": half}}]}

    def frame(self, event):
        return f"data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()

    def failure_in_stream(self, error):
        return self.frame(self.error(error))


class Responses(_OpenAI):
    path = re.compile(r"/v1/responses")
    required = {"model", "input", "stream"}
    optional = frozenset({"instructions", "tools", "store", "include", "reasoning", "max_output_tokens"})

    def faults(self, body, headers):
        if body.get("store") is not False:
            yield "store: nothing may be kept here"
        if any(tool.get("strict") is not False for tool in body["tools"]):
            yield "tools: a strict schema must require every property"
        for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
            if item.get("type") == "reasoning" and not item.get("encrypted_content"):
                yield f"Item with id {item['id']} not found. Items are not persisted when `store` is set to false."
            if item.get("type") == "reasoning" and following.get("type") not in ("message", "function_call"):
                yield f"Item {item['id']} of type 'reasoning' was provided without its required following item."

    def as_messages(self, body):
        messages = _merged(map(self._block, body["input"]))
        return body | {"system": body["instructions"], "tools": list(map(_tool, body["tools"])), "messages": messages}

    def _block(self, item):
        match item.get("type"):
            case "reasoning":
                thinking = item["summary"][0]["text"]
                return "assistant", {"type": "thinking", "thinking": thinking, "signature": item["encrypted_content"]}
            case "function_call":
                return "assistant", _use(item["call_id"], item)
            case "function_call_output":
                return "user", _result(item["call_id"], item["output"])
            case "message":
                return item["role"], _text(item["content"][0]["text"])
        return item["role"], _text(item["content"])

    def events(self, message, body):
        items = [self._item(block, message, body) | {"id": f"item_{n}"} for n, block in enumerate(message["content"])]
        about = {"id": "resp_1", "object": "response", "created_at": 1, "model": message["model"], "output": []}
        about |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        events = [{"type": "response.created", "response": about | {"status": "in_progress"}}]
        for index, item in enumerate(items):
            events.append({"type": "response.output_item.added", "output_index": index, "item": item})
            if item["type"] == "function_call":
                piece = {"type": "response.function_call_arguments.delta", "output_index": index, "item_id": item["id"]}
                events += [piece | {"delta": half} for half in _halves(item["arguments"])]
            events.append({"type": "response.output_item.done", "output_index": index, "item": item})
        reason = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}.get(message["stop_reason"])
        status = "incomplete" if reason else "completed"
        ending = about | {"status": status, "output": items, "incomplete_details": reason and {"reason": reason}}
        prompt, cached, output = _counts(message)
        usage = {"input_tokens": prompt, "output_tokens": output, "total_tokens": prompt + output}
        usage |= {"input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0}}
        usage |= {"output_tokens_details": {"reasoning_tokens": 0}}
        events.append({"type": f"response.{status}", "response": ending | {"usage": usage if prompt else None}})
        return [event | {"sequence_number": number} for number, event in enumerate(events)]

    def _item(self, block, message, body):
        if block["type"] == "thinking":
            sealed = block["signature"] if "reasoning.encrypted_content" in body.get("include", []) else None
            summary = [{"type": "summary_text", "text": block["thinking"]}]
            return {"type": "reasoning", "summary": summary, "encrypted_content": sealed}
        if block["type"] == "text":
            content = [{"type": "output_text", "text": block["text"], "annotations": []}]
            return {"type": "message", "role": "assistant", "status": "completed", "content": content}
        call = {"type": "function_call", "call_id": block["id"], "name": block["name"], "status": "completed"}
        return call | {"arguments": _arguments(block, message)}

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

    def failure_in_stream(self, error):
        return self.frame({"type": "error", "code": error.type, "message": error.message, "param": None})
