"""Turn what the gate observed into findings: pick the cell of the table, and word it."""
