"""From names and refs to the two sides of a comparison, and from those to a judgement."""
