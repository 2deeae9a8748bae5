import json

import pytest


@pytest.mark.parametrize(
    ("game", "clean", "typed"),
    [
        ("guandan", "S3 HT CA SB HR", "hr,sb，ca、h10 s3"),
        ("guandan", "S3 HT CA DK SB HR", "黑桃3 红桃10 梅花A 方块K 小王 大王"),
        ("guandan", "S3 HT CA DK SB", "黑桃3红桃 10梅花a方块k小王"),
        ("guandan", "S3 HT CA DK", "♠3 ♥️10 A♣ ♦Ｋ"),
        ("guandan", "S3 S3 HT", "Ｓ３　s3\tH１０"),
        ("doudizhu", "33TJ2BR", "r b 2 j 10,3，3"),
        ("doudizhu", "3TTABR", "31010a小王大王"),
        ("doudizhu", "33TA", "♠3 红桃3 10♦ ca"),
        ("guandan", "H3 S3", "❤️3 ♠️3。"),
        ("guandan", "ST H4 H4 SB HR", "s0 对红桃4 w W"),
        ("guandan", "SB SB HR HR", "天王炸"),
        ("guandan", "S3 SB HR", "S3 BJ RJ"),
        ("doudizhu", "KA22R", "D 2 2 A K"),
        ("doudizhu", "2BR", "2XD"),
        ("doudizhu", "2BR", "2wW"),
        ("doudizhu", "34BR", "3 4 BJ RJ"),
        ("doudizhu", "JB", "JB"),
        ("doudizhu", "34", "D3 D4"),
        ("doudizhu", "2", "♦2"),
        ("doudizhu", "34R", "S3 D4 HR"),
        ("doudizhu", "89TJQ", "顺子 8-9-0-J-Q"),
        ("doudizhu", "44TTBR", "对4 一对10 王炸"),
        ("doudizhu", "3334", "333带4"),
        ("doudizhu", "33344", "三个3带一对44"),
        ("doudizhu", "3339", "333—9"),
    ],
)
def test_typed_cards_read_as_clean_ones(shangyou, game, clean, typed):
    expected = shangyou("moves", game, "--hand", clean)
    assert expected.status == 0 and shangyou("moves", game, "--hand", typed).out == expected.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["guandan", "--hand", "S3 S3 S3"], "3 of S3"),
        (["guandan", "--hand", "S3 X4"], "'X4' is not a card"),
        (["guandan", "--hand", "3 4"], "write a suit"),
        (["guandan", "--hand", ""], "1 to 27 cards"),
        (["guandan", "--hand", "S3 " * 500], "too long"),
        (["guandan", "--hand", "S3", "--level", "B"], "not a level"),
        (["guandan", "--hand", "S3", "--beat", "S4 S5"], "is not a play"),
        (["guandan", "--hand", "S3", "--beat", "S4 C5 S6 S7 H2"], "several readings (Straight:3, Straight:4)"),
        (["guandan", "--hand", "S3", "--beat", "Pair:S4"], "reads as Single:4"),
        (["guandan", "--hand", "S3", "--rules", "house"], "choose from official"),
        (["guandan", "--hand", "S3", "--rules", "official,match=perhaps"], "false or true"),
        (["doudizhu", "--hand", "33333"], "5 of 3"),
        (["doudizhu", "--hand", "BB"], "2 of B"),
        (["doudizhu", "--hand", "33E"], "cannot read '33E'"),
        (["doudizhu", "--hand", "2D"], "big joker or a diamond"),
        (["doudizhu", "--hand", "S3 4 D5"], "big joker or a diamond"),
        (["doudizhu", "--hand", "3 4 BJ CJ"], "a joker and a jack"),
        (["doudizhu", "--hand", "3-7"], "all from one to the other"),
        (["doudizhu", "--hand", "对345"], "cannot read '对345'"),
        (["doudizhu", "--hand", "对444"], "names 2 cards and shows 3"),
        (["doudizhu", "--hand", "炸弹6"], "cannot read"),
        (["doudizhu", "--hand", "two"], "cannot read 'two'"),
        (["doudizhu", "--hand", "3", "--beat", "Single:K:"], "has no cards"),
        (["doudizhu", "--hand", "3", "--beat", "Single:QK:K"], "reads as Single:K"),
        (["guandan", "--hand", "S3 D"], "big joker, or a diamond"),
        (["doudizhu", "--hand", "333344445555666677778"], "not 21"),
        (["doudizhu", "--hand", "3", "--beat", "3456"], "is not a play"),
        (["doudizhu"], "--hand"),
        (["bridge", "--hand", "3"], "choose from guandan, doudizhu"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(shangyou, arguments, cause):
    result = shangyou("moves", *arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1) and cause in result.err


def test_a_declared_reading_decides_what_beats_it(shangyou):
    def beaten(rank):
        arguments = "--hand", "C4 D5 D6 D7 D8", "--beat", f"straight:{rank}:S4 C5 S6 S7 H2", "--json"
        return json.loads(shangyou("moves", "guandan", *arguments).out)["plays"]

    assert beaten(3) == [{"type": "Straight", "rank": "4", "cards": "C4 D5 D6 D7 D8"}] and beaten(4) == []


def test_a_batch_as_windows_saves_it(shangyou, tmp_path):
    lines = [
        '{"hand": "S3 H3", "beat": null, "level": 10}',
        "",
        '{"hand": "S3 SK", "level": "3", "beat": {"type": "Single", "rank": "A", "cards": "SA"}}',
        '{"hand": "S3", "beat": "S3 S4"}',
    ]
    (tmp_path / "asked").write_text("\r\n".join(lines), encoding="utf-8-sig")
    result = shangyou("moves", "guandan", "--batch", tmp_path / "asked")
    answers = [[play["cards"] for play in json.loads(line)["plays"]] for line in result.out.splitlines()]
    assert answers == [["S3", "H3", "S3 H3"], ["S3"]]
    assert result.status == 2 and "line 4: 'S3 S4' is not a play" in result.err
