"""Tell a break from the ordinary effect of an edit, and say what the broken cases share."""

from evalstore.gate.unusual.comparing import review_check, review_edit
from evalstore.gate.unusual.review import EditReview, UnusualGroup

__all__ = ["EditReview", "UnusualGroup", "review_check", "review_edit"]
