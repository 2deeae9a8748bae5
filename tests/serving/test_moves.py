import asyncio
import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from cluster.agents.loading import PRETRAINED
from cluster.runtime.programs import SHANGYOU
from cluster.serving.moves import batcher
from cluster.serving.moves.api import MoveServer, make_app
from cluster.serving.moves.roster import Roster
from experiments.processes import Program

ROOT = Path(__file__).parents[2]
POSITION = {"hand": "3455667788TJQKA22", "plays": ["4", "9"]}
GUANDAN_HAND = "S3 H3 C4 H5 S6 S7 S8 S9 DT CT HT SJ DJ CQ DQ SK HK CK DK SA HA C2 D2 S2 SB D7 C8"
TOKEN = "a-token-that-is-long-enough"
roster = cache(Roster)


def client_of(token=None):
    return TestClient(make_app(MoveServer(roster(), token)), base_url="http://127.0.0.1:8002")


def ask(*positions, game="doudizhu", **options):
    reply = client_of().post(f"/v1/{game}/moves", json={"positions": positions, **options})
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_a_bad_position_spoils_no_other_and_the_rest_are_as_advise_has_them(shangyou, tmp_path):
    positions = [POSITION, {"hand": "3"}, 7, "hand: 3455667788TJQKA22\nbids: 1", {"hand": "34", "others": ["5"]}]
    reply = ask(*positions, reasons=True)
    assert [next(iter(answer)) for answer in reply["answers"]] == ["moves", "error", "error", "moves", "moves"]
    assert reply["agent"] == "pretrained" and re.fullmatch("[0-9a-f]{8}", reply["version"])
    (tmp_path / "position").write_text(json.dumps(POSITION))
    advice = json.loads(shangyou("advise", "doudizhu", tmp_path / "position", "--json").out)
    assert reply["answers"][0]["moves"] == advice["moves"]
    (brief,) = ask(POSITION, top=1)["answers"][0]["moves"]
    assert "plan" not in brief and brief.items() <= advice["moves"][0].items()


def test_a_batch_file_gets_an_answer_for_each_line(shangyou, tmp_path):
    lines = [json.dumps(POSITION), "", "{", json.dumps(POSITION | {"hand": "3" * 70_000}), json.dumps(POSITION)]
    (tmp_path / "batch").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    ended = shangyou("advise", "doudizhu", "--batch", tmp_path / "batch", "--top", 2)
    first, broken, long, last = map(json.loads, ended.out.splitlines())
    assert first == last and len(first["moves"]) == 2 and "JSON" in broken["error"] and "at most" in long["error"]


def test_tribute_rule_bots_and_skills_are_served():
    position = {"level": "5", "hand": f"{GUANDAN_HAND} HR", "previous": [0, 1, 2, 3], "tribute": ["last: HR"]}
    for agent in ("pretrained:win:skill=2", "greedy", "planner:aggressive", "random", "pretrained:search"):
        reply = ask(position, game="guandan", agent=agent)
        assert reply["agent"] == agent and reply["answers"][0]["moves"][0]["type"] == "Return"
    assert ask(POSITION, agent="greedy")["answers"][0]["moves"][0]["chance_to_win"] is None


def test_a_hand_with_suits_is_answered_with_its_own_cards():
    hand = "S3 H4 C5 D5 S6 H6 C7 D7 S8 H8 CT DJ SQ HK CA D2 HR"
    moves = ask({"hand": hand, "plays": ["44"]})["answers"][0]["moves"]
    assert {move["cards"] for move in moves} == {"", "C5 D5", "S6 H6", "C7 D7", "S8 H8"}


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"json": {"positions": [POSITION], "agent": str(PRETRAINED / "doudizhu.safetensors")}}, 422),
        ({"json": {"positions": [POSITION], "agent": "python:os:abort"}}, 422),
        ({"json": {"positions": [POSITION], "agent": "models:/doudizhu@champion"}}, 422),
        ({"json": {"positions": [POSITION], "agent": "montecarlo:100000"}}, 422),
        ({"json": {"positions": [POSITION] * 1025}}, 422),
        ({"json": {"positions": [POSITION] * 65, "reasons": True}}, 422),
        ({"json": {"position": POSITION}}, 422),
        ({"content": b'{"positions": ' + b"[" * 100_000}, 422),
        ({"content": b"\xff"}, 422),
        ({"content": b" " * (5 << 20)}, 413),
        ({"content": iter([b" " * (1 << 20)] * 5)}, 413),
        ({"json": {"positions": []}, "headers": {"Host": "elsewhere.example"}}, 403),
        ({"json": {"positions": []}}, 200),
    ],
    ids=range(13),
)
def test_requests_are_screened(options, status):
    assert client_of().post("/v1/doudizhu/moves", **options).status_code == status


def test_a_token_guards_all_but_health_and_the_docs(shangyou):
    client, bearer = client_of(TOKEN), {"Authorization": f"Bearer {TOKEN}", "Host": "moves:8002"}
    for headers, status in (({}, 401), ({"Authorization": "Bearer wrong"}, 401), (bearer, 200)):
        assert client.post("/v1/doudizhu/moves", json={"positions": [POSITION]}, headers=headers).status_code == status
        assert client.get("/metrics", headers=headers).status_code == status
    assert client.get("/health").json() == {"status": "ok"}
    assert "planner" in client.get("/health", headers=bearer).json()["agents"]["guandan"]
    metrics = client.get("/metrics", headers=bearer).text
    assert 'shangyou_requests_total{status="401"} 2' in metrics and 'outcome="moves"} 1' in metrics
    page, spec = client.get("/docs").text, client.get("/openapi.json")
    assert "chance_to_win" in page and "http" not in page and "<script" not in page
    assert set(re.findall(r"#/components/schemas/(\w+)", spec.text)) <= spec.json()["components"]["schemas"].keys()
    assert "give a token" in shangyou("serve", "--host", "0.0.0.0").err


def test_requests_that_arrive_together_share_a_call_and_too_many_are_refused(monkeypatch):
    async def burst():
        transport = httpx.ASGITransport(make_app(MoveServer(roster())))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            asked = (client.post("/v1/doudizhu/moves", json={"positions": [POSITION]}) for _ in range(30))
            return [reply.status_code for reply in await asyncio.gather(*asked)], (await client.get("/metrics")).text

    monkeypatch.setattr(batcher, "MOST_WAITING", 20)
    statuses, metrics = asyncio.run(burst())
    assert sorted(statuses) == [200] * 20 + [503] * 10 and re.search(r"shangyou_batches [12]\.0", metrics)


@pytest.mark.services
def test_the_docs_example_runs_and_the_champion_is_followed_with_no_request_dropped(
    shangyou, trained, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert "Version 1 is the champion" in shangyou("promote", "doudizhu", "pretrained").out
    assert shangyou("promote", "doudizhu", "planner").status == 2
    with Program(tmp_path / "log", *SHANGYOU, "serve", "--agent", "models:/doudizhu@champion", "--port", 0) as server:
        server.wait_for_output("until Ctrl-C")
        url = re.search(r"http://\S+", server.output)[0]
        assert server.addresses() == {"127.0.0.1"}
        for page in ("studio.md", "studio.zh.md"):
            (command,) = re.findall(r"^curl .*?'$", (ROOT / "docs" / page).read_text(), re.M | re.S)
            command = command.replace("http://127.0.0.1:8002/", url).replace("curl", "curl --noproxy '*'")
            reply = json.loads(subprocess.run(["sh", "-c", command], capture_output=True, check=True).stdout)
            assert reply["version"] == "1" and reply["answers"][0]["moves"][0]["cards"]

        def wait_for(version):
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                for _ in range(3000):
                    reply = client.post("v1/doudizhu/moves", json={"positions": [POSITION]}).raise_for_status().json()
                    if reply["version"] == version:
                        return reply["answers"]
                    time.sleep(0.02)
            raise TimeoutError

        first = wait_for("1")
        with ThreadPoolExecutor(1) as pool:
            second = pool.submit(wait_for, "2")
            assert "models:/doudizhu/1" in shangyou("promote", "doudizhu", trained("doudizhu").path).out
            assert second.result() != first
        shangyou("promote", "doudizhu", "models:/doudizhu/1")
        assert wait_for("1") == first
