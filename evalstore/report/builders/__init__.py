"""Builders turn what the gate and the history found into plain data. They lay nothing out."""
