"""The deals that people have finished: a record of each on disk, and the tallies that those add up to."""

from collections.abc import Sequence

from cluster.storage.catalogue import Catalogue
from cluster.storage.records import Row, recording

PERSON = "person:"  # in a record's `players`, before the name


def seat_of_person(players: Sequence[str]) -> int | None:
    return next((seat for seat, player in enumerate(players) if player.startswith(PERSON)), None)


class Scorebook:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._tallies: dict[tuple[str, ...], dict[str, int]] = {}
        catalogue.refresh()

    def add(self, name: str, deal: Row) -> None:
        """A deal that is finished again, after a crash, takes the place of its first record."""
        path = self._catalogue.folder / name
        path.unlink(missing_ok=True)
        with recording(path) as write:
            write([deal])
        self._catalogue.add(name)
        self._tallies.clear()

    def tally(self, game: str, lineup: Sequence[str]) -> dict[str, int] | None:
        """Of a person's saved deals with these agents in these seats. None while the records are being read."""
        if not self._catalogue.is_complete:
            return None
        if (key := (game, *lineup)) not in self._tallies:
            scores = []
            for deal in self._catalogue.deals():
                seat = seat_of_person(deal.players)
                if seat is not None and (deal.game, *deal.players[seat:], *deal.players[:seat]) == key:
                    scores.append(deal.scores[seat])
            won, lost = sum(score > 0 for score in scores), sum(score < 0 for score in scores)
            self._tallies[key] = {"won": won, "lost": lost, "score": int(sum(scores))}
        return self._tallies[key]
