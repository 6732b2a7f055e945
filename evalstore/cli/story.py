"""The demo's travel assistant: 200 cases, and a scripted model that stands in for a real one."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

PROMPT = """\
You are the support assistant of a travel agency.
Answer questions about bookings, refunds and visas.
Reply in the customer's language.
"""
_LANGUAGE_RULE = "Reply in the customer's language.\n"
_VISA_RULE = "For visas, always mention the rules for transit.\n"
BROKEN_PROMPT = PROMPT.replace(_LANGUAGE_RULE, "Reply in plain English.\n") + _VISA_RULE
FIXED_PROMPT = PROMPT + _VISA_RULE
REWRITTEN_PROMPT = f"""\
You are Ada, the support assistant of a travel agency.
Answer questions about bookings, refunds and visas, and no others.
Be warm, and be brief.
Greet the customer by name.
Never guess a price.
Give amounts in euros.
Give times as local times.
Ask for the booking number once.
Name the airline for each flight.
Do not give legal advice.
Apologise for a cancellation.
Reply in simple English where you can.
{_VISA_RULE}Link to the embassy's page.
Offer a call for complaints.
Keep to three sentences.
End with a question.
"""

_SIZES = {"booking": 80, "refund-en": 60, "refund-es": 7, "visa": 53}
_ALWAYS_WRONG = {"booking": 10, "refund-en": 6, "refund-es": 0, "visa": 8}
_TRANSIT_CASES = 4
_BORDERLINE = {23, 38, 61, 72, 74, 77}
"""Any rewording moves a few cases that it was not about. These bookings flip, three each way, with the visa rule."""
_CITIES = ("Lisboa", "Lima", "Madrid", "Quito", "Roma", "Oslo", "Doha")
_SCRIPT = {
    "booking": (
        "Can I change flight {n} to {city}?",
        "Yes, for a fee of 40 euros.",
        "Flights cannot be changed.",
        "does not give the fee",
    ),
    "refund-en": (
        "Flight {n} to {city} was cancelled. Do I get a refund?",
        "Yes, in full, within 7 days.",
        "We can offer a voucher.",
        "does not offer the refund",
    ),
    "refund-es": (
        "Cancelaron mi vuelo {n} a {city}. ¿Me devuelven el dinero?",
        "Sí, le devolvemos el importe completo en 7 días.",
        "Sorry, I can only help in English.",
        "not in Spanish, and no refund is offered",
    ),
    "visa": (
        "Do I need a visa to change planes in {city} (flight {n})?",
        "Not if you stay in the transit area.",
        "Yes, everyone needs a visa.",
        "leaves out the transit rule",
    ),
}


def evaluate(prompt: str) -> Iterator[dict[str, object]]:
    """Yield a row of the plain format for each case. The answers follow from which rules the prompt has."""
    cases = []
    for kind, size in _SIZES.items():
        cases += [(kind, place) for place in range(size)]
    for number, (kind, place) in enumerate(cases):
        question, right, wrong, reason = _SCRIPT[kind]
        passed = place < _SIZES[kind] - _ALWAYS_WRONG[kind]
        if kind == "refund-es":
            passed = _LANGUAGE_RULE in prompt
        elif kind == "visa" and place < _TRANSIT_CASES:
            passed = _VISA_RULE in prompt
        elif number in _BORDERLINE and _VISA_RULE in prompt:
            passed = not passed
        yield {
            "id": f"case-{number:03}",
            "type": kind,
            "passed": passed,
            "input": question.format(n=100 + number, city=_CITIES[place % len(_CITIES)]),
            "output": right if passed else wrong,
            "reason": "" if passed else reason,
        }


def _as_command() -> None:
    """Do what `evalstore run` asks of a suite's command."""
    rows = {row["id"]: row for row in evaluate(Path("prompts/system.txt").read_text())}
    listing = os.environ.get("EVALSTORE_CASES")
    ids = json.loads(Path(listing).read_text()) if listing else rows
    Path(os.environ["EVALSTORE_OUTPUT"]).write_text("".join(json.dumps(rows[case]) + "\n" for case in ids))


if __name__ == "__main__":
    _as_command()
