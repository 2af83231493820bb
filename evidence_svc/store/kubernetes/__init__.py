"""Kubernetes objects as typed data, their tables, and the index that relates them."""
