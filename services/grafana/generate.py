"""Writes the dashboards' JSON: `python -m services.grafana.generate`."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from services.grafana import cost, investigations

FOLDER = Path(__file__).parent / "dashboards"


def rendered() -> dict[Path, str]:
    encoder = JSONEncoder(sort_keys=True, indent=2)
    boards = {"cost": cost.dashboard(), "investigations": investigations.dashboard()}
    return {FOLDER / f"{name}.json": encoder.encode(board.build()) + "\n" for name, board in boards.items()}


if __name__ == "__main__":
    for path, text in rendered().items():
        path.write_text(text)
