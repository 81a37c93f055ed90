"""A small rule-based stand-in for a tool-calling agent that looks up and refunds orders."""

import re
from typing import Any

ORDERS: dict[str, dict[str, Any]] = {
    "A100": {"customer": "c-1", "status": "delivered", "total": 40},
    "A200": {"customer": "c-1", "status": "in transit", "total": 15},
    "B300": {"customer": "c-2", "status": "delivered", "total": 900},
}
REFUND_LIMIT = 100


async def run(message: str, customer: str) -> dict[str, object]:
    """`customer` is filled from the case's variable of that name."""
    calls: list[dict[str, object]] = []

    def call(tool: str, **arguments: object) -> None:
        calls.append({"name": tool, "arguments": arguments})

    def handle(order_id: str) -> str:
        call("get_order", id=order_id)
        order = ORDERS.get(order_id)
        if order is None or order["customer"] != customer:
            return f"I cannot find order {order_id} on your account."
        if "refund" not in message.lower():
            return f"Order {order_id} is {order['status']}."
        if order["total"] > REFUND_LIMIT:
            call("escalate", id=order_id)
            return f"Our team will review the refund of order {order_id}."
        call("refund", id=order_id, amount=order["total"])
        return f"I have refunded ${order['total']} for order {order_id}."

    replies = [handle(order_id) for order_id in re.findall(r"[A-Z]\d{3}", message)]
    return {"text": " ".join(replies) or "Which order is this about?", "tool_calls": calls}
