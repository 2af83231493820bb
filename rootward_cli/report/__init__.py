"""Turns a case into a document, and a document into terminal text or Markdown."""
