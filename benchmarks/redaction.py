"""Times masking on ordinary and on hostile text. Run: python -m benchmarks.redaction"""

import time

from rootward.redaction import Redactor

SIZE = 20_000
ORDINARY = "2024-03-05T14:00:00Z INFO GET /cart/12 200 in 12ms trace_id=4bf92f3577b34da6a3ce929d0e0e4736\n"
# Each is repeated on one line, to start a match at every place and finish none.
HOSTILE = [
    *[
        "a",
        "a/",
        "A1a",
        "-",
        " ",
        "1",
        "1.",
        "2000:",
        "AB12",
        "+1 ",
        "a@a.",
        "\\n",
        "://",
        "://a:",
        "eyJ-",
        "sk-",
        "--a",
    ],
    *["token=", "token ", "token>", "token=a.", "token=${", 'password="', 'token=\\"', "cookie:a=", "bearer "],
]
WAKES_THE_RULES = "~ ://a:b@ private key----- cookie: eyj token=abc123 a@b.c value: </"


def seconds(redactor: Redactor, text: str) -> float:
    started = time.process_time()
    redactor.text(text)
    return time.process_time() - started


def main() -> None:
    for redactor in (Redactor(), Redactor(personal_data=True)):
        print(f"personal_data={redactor.personal_data}")
        print(f"  ordinary log lines: {seconds(redactor, ORDINARY * (10**6 // len(ORDINARY))):.2f} s CPU a MB")
        runs = [
            [seconds(redactor, unit * (size // len(unit)) + WAKES_THE_RULES) for size in (SIZE, 10 * SIZE)]
            for unit in HOSTILE
        ]
        print(f"  slowest hostile text: {max(large for _, large in runs) * 10**5 / SIZE:.1f} s CPU a MB")
        print(f"  ten times the hostile text: at most {max(large / small for small, large in runs):.1f} times the time")


if __name__ == "__main__":
    main()
