"""Assembly of a group's steps into sample batches, on the device that ran their inference."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cardkit.selfplay import build_step_dtype
from cluster.agents.algorithms import Method
from cluster.games import load_game
from cluster.training.sample_batch import RAGGED_COLUMNS, SampleBatch, SequenceOffsets

Columns = dict[str, Tensor]
STATE_FIELDS = ("seat", "stake", "seen", "options")
OUTCOME_FIELDS = ("scores", "decisions", "is_critical_bomb")  # the engine reports these one step later


def decode_field(records: Tensor, dtype: np.dtype, name: str) -> Tensor:
    """Return the field `name` of `records`, which is [rows, dtype.itemsize] bytes."""
    assert dtype.fields
    field, offset = dtype.fields[name][:2]
    data = records[:, offset : offset + field.itemsize].clone(memory_format=torch.contiguous_format)
    return data.view(-1).view(getattr(torch, field.base.name)).view(len(records), *field.shape)


def concatenate_columns(parts: Sequence[Columns]) -> Columns:
    """Return the rows of all `parts`, which have the same columns."""
    return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def _select_rows(columns: Columns, rows: Tensor) -> Columns:
    return {
        name: column.index_select(
            0, _expand_rows(columns[RAGGED_COLUMNS[name]], rows) if name in RAGGED_COLUMNS else rows
        )
        for name, column in columns.items()
    }


def _expand_rows(counts: Tensor, rows: Tensor) -> Tensor:
    """Return the indices of the entries of `rows` in a ragged column that has `counts` entries for each row."""
    selected_counts = counts[rows].long()
    shifts = (counts.cumsum(0)[rows] - selected_counts.cumsum(0)).repeat_interleave(selected_counts)
    return shifts + torch.arange(len(shifts), device=rows.device)


class SampleBatchBuilder:
    """Emits a batch after every `segment` steps: of those segments, or of the deals that have ended.

    The first `skip_count` steps are dropped, which staggers the batches of a rollout's groups.
    """

    def __init__(self, algorithm: Method, skip_count: int = 0) -> None:
        self._settings, self._skip_count = algorithm.settings, skip_count
        self._info_dtype = build_step_dtype(load_game(self._settings.game).seats)
        self._column_names = {"info", "state", "hidden", "is_learned", "events", *algorithm.columns}
        self._steps: list[Columns] = []
        self._versions: list[int] = []
        self._unfinished: list[Columns] = []  # the rows of the deals in progress, if whole deals are needed

    def add_step(self, step: Columns, version: int) -> SampleBatch | None:
        """Append one row for each table, selected by weights of `version`. Return a batch if one is complete."""
        if self._skip_count:
            self._skip_count -= 1
            return None
        self._steps.append({name: column for name, column in step.items() if name in self._column_names})
        self._versions.append(version)
        if len(self._steps) <= self._settings.segment:
            return None
        columns, table_count = self._stack_steps(), len(step["state"])
        self._steps, self._versions = (
            self._steps[-1:],
            self._versions[-1:],
        )  # the bootstrap step starts the next segment
        if self._settings.needs_whole_deals:
            columns, rows = self._order_by_deal(columns, table_count)
        else:
            rows = torch.arange(len(columns["state"]), device=step["state"].device).view(-1, table_count).T.flatten()
        if self._settings.opponents:  # with λ = 1, an opponent's step passes the return on unchanged
            rows = rows[(columns["is_learned"] | _mark_chain_ends(columns))[rows]]
        return self._build_batch(_select_rows(columns, rows)) if len(rows) else None

    def _stack_steps(self) -> Columns:
        """Return the steps' rows in time-major order, each with its own outcome."""
        columns, table_count = concatenate_columns(self._steps), len(self._steps[0]["state"])
        infos = columns.pop("info")
        columns |= {name: decode_field(infos, self._info_dtype, name) for name in STATE_FIELDS + OUTCOME_FIELDS}
        for name in (*OUTCOME_FIELDS, "is_learned"):
            columns[name] = torch.cat((columns[name][table_count:], torch.zeros_like(columns[name][:table_count])))
        if "events" in columns:
            columns["events"] = columns["events"][len(self._steps[0]["events"]) :]
        if "candidates" in columns:  # only samples keep theirs
            columns["candidates"] = columns["candidates"][columns["is_learned"].repeat_interleave(columns["options"])]
        columns["options"] *= columns["is_learned"]
        rows = torch.arange(len(infos), device=infos.device)
        columns["is_bootstrap"] = rows >= len(rows) - table_count
        columns["table"] = rows % table_count
        columns["version"] = torch.tensor(self._versions, dtype=torch.float64).to(rows.device)[rows // table_count]
        return columns

    def _order_by_deal(self, newest: Columns, table_count: int) -> tuple[Columns, Tensor]:
        """Return all pending rows, and the indices of those whose deal has ended, deal by deal."""
        columns = concatenate_columns([*self._unfinished, newest])
        tables = columns["table"]
        rows = torch.arange(len(tables), device=tables.device)
        terminal_rows = torch.where(columns["decisions"] > 0, rows, -1)
        is_finished = rows <= rows.new_full([table_count], -1).scatter_reduce_(0, tables, terminal_rows, "amax")[tables]
        self._unfinished = [_select_rows(columns, rows[~is_finished & ~columns["is_bootstrap"]])]
        return columns, rows[is_finished][tables[is_finished].argsort(stable=True)]

    def _build_batch(self, columns: Columns) -> SampleBatch:
        is_last = _mark_chain_ends(columns) if self._settings.needs_whole_deals else columns["is_bootstrap"]
        last_rows, decisions = is_last.nonzero()[:, 0], columns["decisions"]
        counts = torch.ones_like(is_last), columns["is_learned"], decisions > 0, columns["options"], decisions
        totals = torch.stack([count.cumsum(0)[last_rows] for count in counts]).cpu().numpy()
        del columns["table"]
        version = float(columns.pop("version").mean())
        return SampleBatch(columns, SequenceOffsets(*np.pad(totals, ((0, 0), (1, 0)))), version)


def _mark_chain_ends(columns: Columns) -> Tensor:
    """Return whether each row's return is independent of the next row."""
    return (columns["decisions"] > 0) | columns["is_bootstrap"]
