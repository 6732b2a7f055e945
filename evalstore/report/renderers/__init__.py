"""Renderers lay out plain data. They import nothing of gate/, baseline/ or history/."""
