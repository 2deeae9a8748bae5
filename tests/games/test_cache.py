import shutil
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import numpy as np
from doudizhu_env.game import GAME
from cardkit.tables import Tables
table = Tables.dealt(GAME, GAME.draw(GAME.rules(), 1, np.random.default_rng(0))).state[0]
print(table.stake, sum(GAME.begin.stats.cache_hits.values()))
"""


def test_the_cache_follows_the_packages_content_and_not_its_path(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")  # which must not undo it

    def run(copy, highest_bid):
        source = Path(__file__).parents[2] / "doudizhu_env"
        table = shutil.copytree(source, tmp_path / copy / source.name, ignore=lambda *_: ["__pycache__"]) / "table.py"
        table.write_text(table.read_text().replace("HIGHEST_BID = 3", f"HIGHEST_BID = {highest_bid}"))
        return subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path / copy, text=True).split()

    assert [run("first", 3), run("moved", 3), run("edited", 2)] == [["6.0", "0"], ["6.0", "1"], ["4.0", "0"]]
