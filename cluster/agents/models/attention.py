"""Causal attention over the move history. All heads share one key and value, which keeps a table's cache small."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from cluster.agents.models.history import HistoryEncoder
from cluster.config.settings import ModelConfig

HEADS, HEAD_WIDTH = 4, 16


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, (HEADS + 2) * HEAD_WIDTH)
        self.merge = nn.Linear(HEADS * HEAD_WIDTH, width)
        self.feed = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))

    def project_heads(self, stream: Tensor) -> Tensor:
        """Return [..., a query for each head and then the key and the value, HEAD_WIDTH]."""
        return self.project(self.norm(stream)).unflatten(-1, (-1, HEAD_WIDTH))

    def merge_heads(self, stream: Tensor, attended: Tensor) -> Tensor:
        stream = stream + self.merge(attended.flatten(-2))
        return stream + self.feed(stream)


class AttentionHistory(HistoryEncoder):
    def __init__(self, event_words: int, max_length: int, config: ModelConfig) -> None:
        super().__init__(config.history_width)
        self.embed = nn.Linear(64 * event_words, config.history_width)
        self.positions = nn.Parameter(0.02 * torch.randn(max_length, config.history_width))
        self.blocks = cast(
            list[Block], nn.ModuleList(Block(config.history_width) for _ in range(config.history_layers))
        )

    def encode_sequence(self, events: Tensor, dtype: torch.dtype) -> Tensor:
        stream = self.embed(events) + self.positions[: events.shape[1]]
        for block in self.blocks:
            queries, keys, values = block.project_heads(stream).transpose(1, 2).split([HEADS, 1, 1], dim=1)
            attended = scaled_dot_product_attention(queries, keys, values, is_causal=True, enable_gqa=True)
            stream = block.merge_heads(stream, attended.transpose(1, 2))
        return stream

    def create_memory(self, table_count: int) -> Tensor:
        """Return a key-value cache of [layers, tables, key or value, moves, HEAD_WIDTH]."""
        return self.positions.new_zeros(len(self.blocks), table_count, 2, len(self.positions), HEAD_WIDTH)

    def encode_step(self, memory: Tensor, rows: Tensor, lengths: Tensor, events: Tensor, dtype: torch.dtype) -> Tensor:
        stream, max_length = self.embed(events) + self.positions[lengths], int(lengths.max()) + 1
        visible = (torch.arange(max_length, device=lengths.device) <= lengths[:, None])[:, None, None]
        for block, cache in zip(self.blocks, memory, strict=True):
            queries, cache[rows, :, lengths] = block.project_heads(stream).split([HEADS, 2], dim=1)
            keys, values = cache[:, :, :max_length].index_select(0, rows).split(1, dim=1)
            stream = block.merge_heads(
                stream, scaled_dot_product_attention(queries[:, None], keys, values, visible)[:, 0]
            )
        return stream
