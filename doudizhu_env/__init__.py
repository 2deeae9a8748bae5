"""Doudizhu (斗地主): a landlord against two peasants. `doudizhu_env.game.GAME` is the way in."""
