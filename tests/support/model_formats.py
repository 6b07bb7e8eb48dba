"""One scripted reply in each provider's wire format: the whole document, and its stream."""

import json

from tests.support.model_rules import REASONING_MODEL, as_constrained


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(request, reply, number):
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text or None}
    if reply.reasoning:
        message["reasoning"] = reply.reasoning
    finish = reply.finish or ("tool_calls" if calls else "stop")
    usage = reply.tokens_in is not None and {
        "prompt_tokens": reply.tokens_in,
        "completion_tokens": reply.tokens_out,
        "total_tokens": reply.tokens_in + reply.tokens_out,
        "prompt_tokens_details": {"cached_tokens": reply.cached},
        **reply.more_usage,
    }
    head = {"id": f"chatcmpl-{number}", "created": 1, "model": request["model"]}
    choice = {"index": 0, "finish_reason": finish}
    whole = head | {
        "object": "chat.completion",
        "choices": [choice | {"message": message | ({"tool_calls": calls} if calls else {})}],
        "usage": usage or None,
    }
    head = head | {"object": "chat.completion.chunk"}
    deltas = [{"role": "assistant", "content": ""}, message]
    for index, call in enumerate(calls):
        first, rest = _halves(call["function"]["arguments"])
        pieces = [call | {"function": call["function"] | {"arguments": first}}]
        pieces.append({"function": {"arguments": rest}})
        deltas += [{"tool_calls": [piece | {"index": index}]} for piece in pieces]
    events = [head | {"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas]
    events.append(head | {"choices": [choice | {"delta": {}}]})
    if usage and request.get("stream_options", {}).get("include_usage"):
        events.append(head | {"choices": [], "usage": usage})
    return whole, [*events, "[DONE]"]


def _messages(request, reply, number):
    blocks = [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": json.loads(c.arguments)}
        for c in reply.calls
    ]
    stop = {
        "stop_reason": reply.finish or ("tool_use" if reply.calls else "end_turn"),
        "stop_sequence": None,
    }
    usage = {
        "input_tokens": reply.tokens_in - reply.cached - reply.cache_written,
        "cache_read_input_tokens": reply.cached,
        "cache_creation_input_tokens": reply.cache_written,
        "output_tokens": reply.tokens_out,
    }
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant"}
    head["model"] = request["model"]
    start = head | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": reply.tokens_out}},
        {"type": "message_stop"},
    ]
    return head | stop | {"content": blocks, "usage": usage}, events


def _reasoning_item(request, reply, number):
    """A reasoning model thinks before every reply. A caller can keep that only if it asks to."""
    if not (reply.reasoning or REASONING_MODEL.match(request["model"])):
        return None
    summary = [{"type": "summary_text", "text": reply.reasoning}] if reply.reasoning else []
    asked = "reasoning.encrypted_content" in request.get("include", [])
    secret = f"thought-{number}" if asked else None
    return {"type": "reasoning", "summary": summary, "encrypted_content": secret}


def _responses(request, reply, number):
    items = [thought] if (thought := _reasoning_item(request, reply, number)) else []
    if reply.text:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        items.append({"type": "message", "role": "assistant", "content": [part]})
    for call in reply.calls:
        if call.freeform:
            item = {"type": "custom_tool_call", "input": call.arguments}
        else:
            item = {"type": "function_call", "arguments": as_constrained(request, call)}
        item |= {"namespace": call.namespace} if call.namespace else {}
        items.append(item | {"call_id": call.id, "name": call.name})
    items = [i | {"id": f"item_{number}_{n}", "status": "completed"} for n, i in enumerate(items)]
    usage = reply.tokens_in is not None and {
        "input_tokens": reply.tokens_in,
        "input_tokens_details": {"cached_tokens": reply.cached},
        "output_tokens": reply.tokens_out,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": reply.tokens_in + reply.tokens_out,
    }
    head = {"id": f"resp_{number}", "object": "response", "created_at": 1}
    head["model"] = request["model"]
    whole = head | {"status": "completed", "error": None, "output": items, "usage": usage or None}
    if reply.finish:
        whole |= {"status": "incomplete", "incomplete_details": {"reason": reply.finish}}
    started = head | {"status": "in_progress", "error": None, "output": [], "usage": None}
    events = [{"type": "response.created", "response": started}]
    for index, item in enumerate(items):
        for stage in ("added", "done"):
            events.append(
                {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
            )
    return whole, [*events, {"type": f"response.{whole['status']}", "response": whole}]


BY_ROUTE = {"completions": _chat, "messages": _messages, "responses": _responses}
