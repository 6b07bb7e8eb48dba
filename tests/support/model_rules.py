"""What real providers refuse, or do unasked. The scripted server keeps to these rules too.

Each rule takes a request's JSON and returns the provider's complaint, or nothing.
"""

import json
import re

#: OpenAI's models that reason by default, and so take tools only through Responses.
REASONING_MODEL = re.compile(r"gpt-(5\.[4-9]|[6-9])")
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_NOT_IN_RESPONSES = {"messages", "seed", "response_format", "reasoning_effort", "max_tokens"}
#: Anthropic's SDK refuses to wait for an unstreamed answer that may be longer.
_LONGEST_UNSTREAMED = 21_333


def complaint(route, request, reasoning_before):
    """``reasoning_before`` maps a call's id to the reasoning item that the server gave with it."""
    if str(request.get("model")).startswith("responses/"):
        return f"The model `{request['model']}` does not exist. (model_not_found)"
    if route == "responses":
        return next(_responses(request, reasoning_before), None)
    rules = {"completions": _chat, "messages": _messages}.get(route)
    return next(rules(request), None) if rules else None


def _chat(request):
    model, messages = request["model"], request["messages"]
    reasons = REASONING_MODEL.match(model) and request.get("reasoning_effort") != "none"
    if reasons and request.get("tools"):
        yield (
            f"Function tools with reasoning_effort are not supported for {model} in "
            "/v1/chat/completions. Please use /v1/responses instead."
        )
    if request.get("stream_options") and not request.get("stream"):
        yield "The 'stream_options' parameter is only allowed when 'stream' is enabled."
    for name in request.keys() & {"include", "input"}:
        yield f"Unknown parameter: '{name}'."
    unanswered = set()
    for at, message in enumerate(messages):
        if message["role"] != "user" and _has_image(message):
            yield f"Invalid 'messages[{at}]'. Image URLs are only allowed for role 'user'."
        if message["role"] != "tool" and unanswered:
            yield "An assistant message with 'tool_calls' must be followed by tool messages."
        unanswered.discard(message.get("tool_call_id"))
        for call in message.get("tool_calls") or []:
            unanswered.add(call["id"])
            yield from _call(f"messages[{at}].tool_calls[0].function", call["function"])


def _responses(request, reasoning_before):
    for name in request.keys() & _NOT_IN_RESPONSES:
        yield f"Unknown parameter: '{name}'."
    for at, tool in enumerate(request.get("tools") or []):
        if tool["type"] == "function" and "name" not in tool:
            yield f"Missing required parameter: 'tools[{at}].name'."
    items = request["input"] if isinstance(request["input"], list) else []
    answered = {item.get("call_id") for item in items if "output" in item}
    thoughts = {item.get("encrypted_content") for item in items}
    for at, item in enumerate(items):
        kind, after = item.get("type"), items[at + 1] if at + 1 < len(items) else {"role": "user"}
        if kind == "reasoning" and not item.get("encrypted_content"):
            yield f"Item with id '{item.get('id')}' not found: `store` is set to false."
        if kind == "reasoning" and after.get("role") == "user":
            yield f"Item '{item.get('id')}' was provided without its required following item."
        if kind == "function_call":
            yield from _call(f"input[{at}]", item)
            if item["call_id"] not in answered:
                yield f"No tool output found for function call {item['call_id']}."
            # OpenAI says this only of a call with its item id, and otherwise just reasons worse.
            if (thought := reasoning_before.get(item["call_id"])) and thought not in thoughts:
                yield f"Item '{item['call_id']}' was provided without its required reasoning item."


def _messages(request):
    if request.get("max_tokens", 0) > _LONGEST_UNSTREAMED and not request.get("stream"):
        yield "Streaming is required for operations that may take longer than 10 minutes."


def _call(place, function):
    if not _TOOL_NAME.fullmatch(function["name"]):
        yield f"Invalid '{place}.name': string does not match pattern."
    try:
        json.loads(function["arguments"])
    except ValueError:
        yield f"Invalid '{place}.arguments': not valid JSON."


def _has_image(message):
    content = message.get("content")
    return isinstance(content, list) and any(part["type"] == "image_url" for part in content)


def as_constrained(request, call):
    """A call's arguments as Responses lets a model write them: all of them, unless not strict."""
    for tool in request.get("tools") or []:
        if tool.get("name") == call.name and tool.get("strict") is not False and not call.freeform:
            properties = (tool.get("parameters") or {}).get("properties", {})
            invented = {k: "" if v.get("type") == "string" else 1 for k, v in properties.items()}
            return json.dumps(invented | json.loads(call.arguments))
    return call.arguments
