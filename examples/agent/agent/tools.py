"""The shop's data, and the tools that the agent can call."""

ORDERS = {
    "A1001": {"status": "delivered", "cents": 19651},
    "A1002": {"status": "shipped", "cents": 4200},
    "A1003": {"status": "delivered", "cents": 899},
    "A1004": {"status": "delivered", "cents": 7350},
    "A1005": {"status": "packed", "cents": 1525},
}
USERS = {"ana": ["A1001", "A1002"], "ben": ["A1003"], "chloe": ["A1004", "A1005"]}


def get_order(order_id: str) -> dict:
    return ORDERS.get(order_id, {"error": "No such order."})


def get_user(user_id: str) -> dict:
    return {"orders": USERS[user_id]}


def refund(order_id: str, amount: int) -> dict:
    return {"order_id": order_id, "refunded_cents": amount}


def escalate(summary: str) -> dict:
    return {"ticket": "open", "summary": summary}


TOOLS = {tool.__name__: tool for tool in (get_order, get_user, refund, escalate)}
