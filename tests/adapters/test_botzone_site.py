"""`bot botzone --url` against a stand-in for the site, on loopback."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest

from cluster.adapters.botzone import local_ai
from experiments.botzone_games import play_doudizhu, play_guandan


@contextmanager
def site(reply):
    """`reply` takes a poll's answers by match, and gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answers = {name.lower()[8:]: value for name, value in self.headers.items() if name.startswith("X-Match-")}
            status, body = reply(answers)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/api/user/secret/localai"
        server.shutdown()


def test_several_matches_go_on_at_once_past_a_bad_request_and_an_outage(game, shangyou, monkeypatch):
    """Each seat of two games is a match of its own to the bot."""
    monkeypatch.setattr(local_ai, "RETRY_SECONDS", 0)
    news, answers, polls = Queue(), {}, []

    def seat(match):
        def ask(request):
            news.put(([match, json.dumps(request)], []))
            return json.loads(answers[match].get(timeout=60))

        answers[match] = Queue()
        return SimpleNamespace(ask=ask)

    def judge(number):
        matches = [f"ab{number}{place}" for place in range(game.seats)]
        try:
            play = play_guandan if game.name == "guandan" else play_doudizhu
            return play([seat(match) for match in matches], np.random.default_rng(number))
        finally:
            news.put(([], [f"{match} 0 2 1 0" for match in matches]))

    def reply(answered):
        polls.append(answered)
        if len(polls) == 5:
            return 502, ""
        for match, answer in answered.items():
            answers[match].put(answer)
        items = [news.get(timeout=60), *(news.get() for _ in range(news.qsize()))]
        requests, results = ([line for item in items for line in item[part]] for part in (0, 1))
        return 200, "\n".join([f"{len(requests) // 2} {len(results)}", *requests, *results])

    news.put((["bad", '{"stage": 7}', "an id: x", "{}"], []))
    with site(reply) as url, ThreadPoolExecutor(2) as judges:
        games = [judges.submit(judge, number) for number in range(2)]
        result = shangyou("bot", "botzone", game.name, "--agent", "planner", "--url", url, "--matches", 2 * game.seats)
    assert result.status == 0 and all(played.result()["Pass"] for played in games) and polls[4] == polls[5] != {}
    assert result.err.count("Giving up") == 2 and "secret" not in result.err


@pytest.mark.parametrize(("status", "body", "cause"), [(403, "", "its key"), (200, "<html>", "not Botzone's address")])
def test_a_wrong_address_is_told_without_showing_the_key(shangyou, status, body, cause):
    with site(lambda _: (status, body)) as url:
        result = shangyou("bot", "botzone", "doudizhu", "--agent", "greedy", "--url", url)
    assert result.status == 2 and cause in result.err and "secret" not in result.err
