"""What differs between two trials of a case besides the wording of their outputs, and what broken cases share."""
