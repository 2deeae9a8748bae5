"""The bodies of requests and replies, and a page that describes them without loading anything."""

import json
from collections.abc import Mapping
from html import escape
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from cluster.agents.position_text import Asked

MOST_POSITIONS = 1024


class MovesRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    positions: list[SkipValidation[Asked | str]] = Field(
        max_length=MOST_POSITIONS, description="Each is an object, or the text that `advise` reads"
    )
    agent: str | None = Field(None, description="One that /health lists; by default the first")
    top: int | None = Field(None, ge=1, le=10**6, description="Moves for each position; by default all")
    reasons: bool = Field(False, description="Add each move's plan and what can beat it")


class Move(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    rank: str
    cards: str
    chance_to_win: float | None = Field(description="Null for a rule bot")
    expected_score: float | None
    sure: bool = Field(description="The win is proved")


class Answer(BaseModel):
    moves: list[Move] | None = Field(None, description="The first is the move to make")
    error: str | None = Field(None, description="In its place, what is wrong with the position")


class MovesReply(BaseModel):
    agent: str
    version: str
    answers: list[Answer] = Field(description="One for each position, in order")


def _type_of(schema: Mapping[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_type_of, schema["anyOf"]))
    if "items" in schema:
        return f"list of {_type_of(schema['items'])}"
    return schema.get("$ref", "").rpartition("/")[2] or schema.get("type", "any")


def page_of(openapi: Mapping[str, Any], example: Mapping[str, Any]) -> str:
    title = escape(openapi["info"]["title"])
    parts = [f"<!doctype html><meta charset=utf-8><title>{title}</title><h1>{title}</h1>"]
    parts.append('<p><a href="openapi.json">openapi.json</a>')
    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            parts.append(f"<h2>{method.upper()} {escape(path)}</h2><p>{escape(operation['description'])}<ul>")
            parts += [f"<li>{code}: {escape(reply['description'])}" for code, reply in operation["responses"].items()]
            parts.append("</ul>")
    parts.append(f"<h2>An example request</h2><pre>{escape(json.dumps(example))}</pre>")
    for name, schema in openapi["components"]["schemas"].items():
        parts.append(f"<h2>{escape(name)}</h2><table cellpadding=4>")
        for key, field in schema["properties"].items():
            cells = key, _type_of(field), field.get("description", "")
            parts.append("<tr>" + "".join(f"<td>{escape(cell)}" for cell in cells))
        parts.append("</table>")
    return "\n".join(parts)
