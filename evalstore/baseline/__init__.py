"""From names and refs to the two sides of a comparison, with their ancestry, policy and approvals."""
