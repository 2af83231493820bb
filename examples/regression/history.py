"""The commits of a small invoicing library. One of those after the release breaks a test."""

from typing import NamedTuple


class Edit(NamedTuple):
    path: str
    new: str
    # The text that `new` replaces. Without any, `new` is appended.
    old: str = ""


MONEY = '''\
"""Amounts are whole cents."""


def percent_of(cents, percent):
    """Half a cent rounds up."""
    return (cents * percent + 50) // 100


def as_text(cents):
    return f"{cents // 100}.{cents % 100:02}"
'''

INVOICE = """\
from invoicing.money import percent_of

TAX_PERCENT = 19


def total(lines):
    net = 0
    for cents, quantity in lines:
        net += cents * quantity
    return net + percent_of(net, TAX_PERCENT)
"""

TESTS = """\
import unittest

from invoicing import invoice


class InvoiceTest(unittest.TestCase):
    def test_nothing_costs_nothing(self):
        self.assertEqual(invoice.total([]), 0)

    def test_total_includes_tax(self):
        self.assertEqual(invoice.total([(75, 2)]), 179)
"""

RELEASE = [Edit("invoicing/money.py", MONEY), Edit("invoicing/invoice.py", INVOICE), Edit("test_totals.py", TESTS)]

# Oldest first. The failure's output names neither the faulty commit's file nor its function.
SINCE_RELEASE = {
    "Describe the library": Edit("README.md", "# invoicing\n\nAdds up invoices, in whole cents.\n"),
    "Separate thousands": Edit("invoicing/money.py", "{cents // 100:,}", old="{cents // 100}"),
    "Simplify percentages": Edit(
        "invoicing/money.py", "round(cents * percent / 100)", old="(cents * percent + 50) // 100"
    ),
    "Add up lines with sum": Edit(
        "invoicing/invoice.py",
        "net = sum(cents * quantity for cents, quantity in lines)",
        old="net = 0\n    for cents, quantity in lines:\n        net += cents * quantity",
    ),
    "Add due dates": Edit(
        "invoicing/terms.py",
        "from datetime import timedelta\n\n\ndef due(issued):\n    return issued + timedelta(days=30)\n",
    ),
}
