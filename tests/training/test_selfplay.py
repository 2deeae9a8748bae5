"""The path from the tables to the learner's minibatches."""

from itertools import islice

import numpy as np
import pytest
import torch

from cardkit.selfplay import build_step_dtype
from cardkit.tables import Tables
from cluster.agents.models.inputs import encode_choices
from cluster.agents.models.torch_utils import CPU
from cluster.storage.records import replay
from cluster.training.batch_sizing import (
    GPU_BATCH,
    BufferConfig,
    RolloutSize,
    count_learner_threads,
    size_buffer,
    size_cpu_rollout,
    size_gpu_rollout,
)
from cluster.training.learning.loss import build_model_input
from cluster.training.learning.minibatches import MinibatchQueue
from cluster.training.opponent_pool import EMPTY_POOL
from cluster.training.replay_buffer import ReplayBuffer
from cluster.training.rollout_config import RolloutConfig
from cluster.training.sample_batch import SampleBatch, SequenceOffsets
from cluster.training.selfplay import env_shard
from cluster.training.selfplay.batch_builder import SampleBatchBuilder, concatenate_columns
from cluster.training.selfplay.env_group import EnvGroup
from cluster.training.selfplay.inference import InferencePolicy
from cluster.training.selfplay.opponent_assignment import OpponentPolicies
from cluster.training.selfplay.rollout import Rollout


def create_batch(version=0):
    """Return a batch of 10 samples and 2 deals."""
    return SampleBatch({}, SequenceOffsets(*np.array([[0, 11], [0, 10], [0, 2], [0, 0], [0, 70]])), version)


def test_replay_buffer_applies_backpressure():
    buffer = ReplayBuffer(BufferConfig(batch_size=20, capacity=30, max_lag=100), reuse=1)
    assert [buffer.add_batch(create_batch(version)) for version in range(4)] == [True, True, True, False]
    assert [batch.version for batch in buffer.take_samples(0, 15).batches] == [0, 1]
    assert buffer.has_capacity() and buffer.sample_count == 10


def test_replay_buffer_limits_reuse_and_lag():
    buffer = ReplayBuffer(BufferConfig(batch_size=10, capacity=100, max_lag=100), reuse=3)
    buffer.add_batch(create_batch(version=49))
    buffer.add_batch(create_batch(version=50))
    samples = [buffer.take_samples(150, 100) for _ in range(4)]
    actual = [([batch.is_reused for batch in sample.batches], sample.dropped_deal_count) for sample in samples]
    assert actual == [([False], 2), ([True], 0), ([True], 0), ([], 0)] and buffer.is_empty()


def test_sizes_follow_hardware(tiny_settings):
    settings = tiny_settings(threads=None, tables=None, batch=None)
    assert [count_learner_threads(settings, cores) for cores in (2, 16)] == [1, 6]
    on_cpu, on_gpu = size_cpu_rollout(settings), size_gpu_rollout(settings, 16)
    assert (on_cpu, on_gpu) == ((1, 2048, 1), (3, 32768, 15))
    assert [size_buffer(settings, [on_cpu] * actors, 0).batch_size for actors in (2, 32, 1000)] == [4096, 8192, 32768]
    assert size_buffer(settings, [on_gpu] * 8, 8)[:2] == (8 * GPU_BATCH, 32 * 8 * GPU_BATCH)


@pytest.mark.parametrize("history", ["lstm", "attention"])
def test_history_encoder_gets_smaller_sizes_only_on_cpu(tiny_settings, history):
    settings = tiny_settings(threads=None, tables=None, batch=None, history=history)
    on_cpu, on_gpu = size_cpu_rollout(settings), size_gpu_rollout(settings, 16)
    assert (on_cpu.table_count, size_buffer(settings, [on_cpu], 0).batch_size) == (512, 2048)
    assert (on_gpu.group_size, size_buffer(settings, [on_gpu], 1).batch_size) == (32768, GPU_BATCH)


def iterate_steps(game, settings, table_count, thread_count=1):
    """Yield each step's columns, its infos as records, and a copy of the tables."""
    policy, opponents = InferencePolicy(settings, CPU, 0), OpponentPolicies(settings, EMPTY_POOL, CPU)
    group = EnvGroup(policy, opponents, RolloutSize(1, table_count, thread_count), np.random.default_rng(0))
    while True:
        group.start_engines(0)
        group.wait_for_engines()
        step, actions = group.upload_step()
        step |= group.select_actions(step, actions)
        infos = step["info"].numpy().view(build_step_dtype(game.seats))[:, 0]
        yield step, infos, Tables.copying(game, group._tables.state)


def build_batches(game, settings, table_count, step_count):
    steps, infos, _ = zip(*islice(iterate_steps(game, settings, table_count), step_count), strict=True)
    builder = SampleBatchBuilder(InferencePolicy(settings, CPU, 0).algorithm)
    return steps, np.stack(infos), [batch for step in steps if (batch := builder.add_step(step, 0))]


@pytest.mark.parametrize("usual_count", [32, 0], ids=["preallocated", "growing"])
def test_fused_engine_step_matches_separate_calls(game, tiny_settings, monkeypatch, usual_count):
    monkeypatch.setattr(env_shard, "USUAL_CANDIDATES", usual_count)
    settings, reference, ended_count = tiny_settings(game.name, teammate=True, style=True, epsilon=0.5), None, 0
    for step, infos, tables in islice(iterate_steps(game, settings, 260, thread_count=2), 200):
        if reference:
            continues = np.isin(reference.rows, reference.advance().rows)
            assert (reference.state["history"] == tables.state["history"])[continues].all()
            assert (infos["decisions"] == np.where(continues, 0, reference.state["length"])).all()
            assert (infos["scores"] == reference.state["scores"])[~continues].all()
            if (ended_count := ended_count + (~continues).sum()) > 20:
                break
        reference, choices = tables, tables.advance()
        (states, actions), selected = (
            encode_choices(choices, settings.shape),
            choices.offsets[:-1] + step["pick"].numpy(),
        )
        assert np.array_equal(step["state"], states) and np.array_equal(step["hidden"], choices.reveal())
        assert np.array_equal(step["candidates"], actions) and np.array_equal(infos["options"], choices.counts)
        assert np.array_equal(step["move"], actions[selected])
        choices.play(selected)
    assert ended_count > 20


def test_segments_hold_every_step_once_with_outcome_and_bootstrap_row(game, tiny_settings):
    steps, infos, batches = build_batches(game, tiny_settings(game.name, segment=30, update="ppo"), 8, 121)
    assert len(batches) == 4 and sum(batch.deal_count for batch in batches) == np.count_nonzero(infos["decisions"]) > 0
    for start, batch in zip(range(0, 120, 30), batches, strict=True):
        for table in range(8):
            segment, batch = batch.split_samples(30)
            columns, own_steps = segment.columns, steps[start : start + 31]
            assert torch.equal(columns["state"], torch.stack([step["state"][table] for step in own_steps]))
            assert columns["decisions"].tolist() == [*infos["decisions"][start + 1 : start + 31, table], 0]
            assert columns["is_learned"].tolist() == (~columns["is_bootstrap"]).tolist() == [True] * 30 + [False]
            by_table = (
                step["candidates"].split(infos["options"][start + i].tolist()) for i, step in enumerate(own_steps[:-1])
            )
            assert torch.equal(columns["candidates"], torch.cat([candidates[table] for candidates in by_table]))


def test_whole_deals_lose_no_step(game, tiny_settings):
    settings = tiny_settings(
        game.name, critic=False, update="policy_gradient", history="lstm", history_width=16, segment=24
    )
    _, infos, batches = build_batches(game, settings, 8, 7 * 24 + 1)
    columns, decisions = concatenate_columns([batch.columns for batch in batches]), infos["decisions"][1:].T
    assert len(columns["seen"]) == sum(np.flatnonzero(table)[-1] + 1 for table in decisions)
    assert len(columns["candidates"]) == columns["options"].sum() and (columns["pick"] < columns["options"]).all()
    assert len(columns["events"]) == columns["decisions"].sum() == decisions.sum()
    assert ((columns["seen"].diff() > 0) == (columns["decisions"][:-1] == 0)).all()


def test_minibatches_span_batches_and_use_each_segment_once(training_setup):
    setup, queue = training_setup(segment=24), MinibatchQueue()
    batches = setup.batch, setup.rollout.collect_batch(), setup.rollout.collect_batch()
    for batch in batches:
        queue.add_batch(batch)
    minibatches = [queue.pop_minibatch(48 * 24) for _ in range(8)]
    assert queue.sample_count == 0 and {len(minibatch.columns["sample_rows"]) for minibatch in minibatches} == {48 * 24}
    assert torch.equal(*(torch.cat([part.columns["state"] for part in parts]) for parts in (minibatches, batches)))
    assert sum(minibatch.new_counts.deals for minibatch in minibatches) == sum(batch.deal_count for batch in batches)


def test_each_row_gets_history_of_own_deal(training_setup):
    setup = training_setup(history="lstm", history_width=16)
    columns, encoder = setup.list_minibatches(200)[1].columns, setup.learner.model.history
    ends = columns["decisions"].nonzero()[:, 0]
    events_by_deal = columns["events"].split(columns["decisions"][ends].tolist())
    seen_by_deal = columns["seen"].long().tensor_split(ends[:-1] + 1)
    expected = [
        encoder(events[None], torch.float32)[0, seen] for events, seen in zip(events_by_deal, seen_by_deal, strict=True)
    ]
    assert len(expected) > 2
    torch.testing.assert_close(build_model_input(columns, encoder, torch.float32).history, torch.cat(expected))


def test_groups_emit_equal_batches_at_even_intervals(tiny_settings):
    rollout = Rollout(tiny_settings(segment=6), RolloutConfig(RolloutSize(3, 32, 1)), CPU)
    batches = [rollout.step() for _ in range(72)][18:]
    assert [batch.sample_count for batch in batches if batch] == [6 * 32] * 9
    assert max(np.diff([step for step, batch in enumerate(batches) if batch])) <= 7


def test_opponent_steps_are_not_samples(training_setup):
    setup = training_setup(opponents="1 anyone styled", record_share=1, tables=96, critic=False)
    records, columns = setup.rollout.drain_metrics().records, setup.batch.columns
    ends = columns["decisions"].nonzero()[:, 0]
    for rows in torch.arange(ends[-1] + 1).tensor_split(ends[:-1] + 1):
        same_length = [record for record in records if len(record["moves"]) == columns["decisions"][rows[-1]]]
        assert columns["is_learned"][rows].tolist() in [
            [record["players"][record["moves"][seen]["seat"]].startswith("self-play") for seen in columns["seen"][rows]]
            for record in same_length
        ]
    assert len({player for record in records for player in record["players"]}) == 5
    assert all(replay(record).scores.tolist() == record["scores"] for record in records)
    (minibatch,) = setup.list_minibatches(setup.batch.sample_count)
    assert columns["is_learned"][minibatch.columns["sample_rows"]].all()
    assert minibatch.new_counts.choices == columns["is_learned"].sum() < len(columns["seen"])
