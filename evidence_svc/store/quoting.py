"""Text as it must be written inside a SQL statement."""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'
