"""The faults that can be injected, and how somebody on call would describe each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    # The service in which it is injected; None if nothing is.
    service: str | None
    title: str
    description: str


# The descriptions give the symptom only, never the cause.
FAULTS = {
    "exhausted-pool": Fault("orders", "Checkouts are failing", "Many checkouts hang for a second and then fail."),
    "memory-leak": Fault("storefront", "The shop is running out of memory", "Free memory on its machine is falling."),
    "bad-deploy": Fault("catalog", "Customers see error pages", "Some product pages and checkouts return 502."),
    "slow-dependency": Fault("payments", "Checkout is slow", "Checkouts succeed, but take several times as long."),
    "no-fault": Fault(None, "A customer says that the shop is slow", "There is one complaint and no alert."),
}
