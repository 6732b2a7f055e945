"""Tell a break from the ordinary effect of an edit, and say what the broken cases share.

1. A beta-binomial, fitted to the last 12 versions, gives each case a chance of flipping. A landed break or fix of 10
   points is left out.
2. Those chances are scaled by how much this edit moved the other cases.
3. Each set of cases gets a likelihood ratio: a share broke for a cause, against all by chance. The whole suite adds a
   sign test. Counts above 40 add no certainty.
4. The ratio is discounted by the number of similar sets that chance could have picked. The best set is taken out, and
   the rest are weighed again.
"""

from evalstore.gate.unusual.comparing import review_check, review_edit
from evalstore.gate.unusual.review import EditReview, UnusualGroup

__all__ = ["EditReview", "UnusualGroup", "review_check", "review_edit"]
