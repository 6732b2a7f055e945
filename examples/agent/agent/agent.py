"""A support agent that needs no network: a real tool loop around a stand-in for a language model."""

import json
import re
from pathlib import Path

from tools import TOOLS

MODEL = "scripted-1"
PROMPT = (Path(__file__).parent / "prompt.txt").read_text("utf-8")


def call(name: str, **arguments: object) -> dict:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": f"call_{name}", "type": "function", "function": function}]}


def say(text: str) -> dict:
    return {"role": "assistant", "content": text}


def model(messages: list[dict]) -> dict:
    """Return the next message. It uses a lookup only if the prompt names it, and counts in the prompt's unit."""
    prompt = messages[0]["content"]
    user, request = messages[1]["name"], messages[1]["content"]
    known = {message["name"]: json.loads(message["content"]) for message in messages if message["role"] == "tool"}
    if "complain" in request and "escalate" in prompt:
        return say("A colleague will write to you today.") if known else call("escalate", summary=request)
    named = re.search(r"A\d{4}", request)
    if not named or "get_order" not in prompt:
        return say("Which order is this about?")
    order_id = named[0]
    if "get_order" not in known:
        return call("get_order", order_id=order_id)
    order = known["get_order"]
    if "error" in order:
        return say(f"I cannot find order {order_id}.")
    if "get_user" in prompt:
        if "get_user" not in known:
            return call("get_user", user_id=user)
        if order_id not in known["get_user"]["orders"]:
            return say(f"Order {order_id} is not on your account.")
    if "refund" not in request.lower():
        return say(f"Order {order_id} has been {order['status']}.")
    if order["status"] != "delivered":
        return say(f"I can refund order {order_id} once it has arrived.")
    if "refund" not in known:
        return call("refund", order_id=order_id, amount=order["cents"] if "cents" in prompt else order["cents"] // 100)
    return say(f"I have refunded order {order_id} in full.")


def converse(user: str, request: str) -> list[dict]:
    """Run the model and its tools until it answers. Return the conversation in OpenAI's chat shape."""
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "name": user, "content": request}]
    while True:
        reply = model(messages)
        messages.append(reply)
        if "tool_calls" not in reply:
            return messages
        for each in reply["tool_calls"]:
            name, arguments = each["function"]["name"], json.loads(each["function"]["arguments"])
            result = json.dumps(TOOLS[name](**arguments))
            messages.append({"role": "tool", "tool_call_id": each["id"], "name": name, "content": result})
