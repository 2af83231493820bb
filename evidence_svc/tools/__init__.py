"""The read-only tools that a model may use, and the overview with which every case begins."""
