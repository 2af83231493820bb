"""CPU time that the controller and the prompts take for one turn, early and late in one case.

Run from the project's root: python -m benchmarks.turn_cost
"""

import time

from tests.support.paper_case import ENDLESS, PaperCase

MEASURED_TURNS = 40
ROUNDS = 7


def main() -> None:
    case, states = PaperCase(**ENDLESS), {}
    for length in (80, 800, 8000):
        while len(case.state.calls) < length:
            case.take_turn("consolidation", results=[str(case.state.sequence)], brief={"confidence": 4})
        states[length] = case.state
    best = dict.fromkeys(states, float("inf"))
    for _ in range(ROUNDS):
        for length, case.state in states.items():
            start = time.process_time()
            case.work(MEASURED_TURNS)
            best[length] = min(best[length], (time.process_time() - start) / MEASURED_TURNS)
    for length, seconds in best.items():
        print(f"after {length:5} turns: {seconds * 1000:.2f} ms a turn, {seconds / best[80]:.2f}x")


if __name__ == "__main__":
    main()
