"""The drills of `experiments.faults`. Each asserts what must happen as it goes."""

import sys

import pytest
import torch

from experiments.faults import actors, driver, files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds and limits processes as Linux does")


@pytest.mark.services
def test_each_actor_is_replaced_when_it_dies_and_when_it_hangs(tmp_path):
    assert actors.actors_are_killed_and_hang(tmp_path)["distinct deals checked"] > 500


@pytest.mark.skipif(torch.cuda.is_available(), reason="this GPU is real")
@pytest.mark.services
def test_a_gpu_without_cuda_is_left_alone_with_a_reason(tmp_path):
    assert "CUDA" in actors.gpu_without_cuda(tmp_path)["message"]


@pytest.mark.services
def test_a_learner_that_keeps_dying_ends_the_run(tmp_path):
    assert actors.learner_keeps_dying(tmp_path)["seconds to give up"] > 0


@pytest.mark.services
def test_a_loss_that_is_not_finite_is_never_saved(tmp_path):
    assert actors.loss_not_finite(tmp_path)["updates saved"] == 0


@pytest.mark.services
def test_a_kill_in_mid_write_loses_neither_strength_nor_a_point(tmp_path):
    assert driver.driver_killed(tmp_path)["status"] == "FINISHED"


@pytest.mark.services
def test_rays_own_death_gets_a_message_and_an_end(tmp_path):
    assert driver.ray_dies(tmp_path)["seconds to say so"] > 0


@pytest.mark.services
@pytest.mark.parametrize("drill", [driver.terminal_closed, driver.pipe_closed])
def test_a_run_whose_reader_has_gone_saves_first(tmp_path, drill):
    assert drill(tmp_path)["deals saved"] >= 1000


@pytest.mark.services
def test_everything_arrives_once_after_mlflow_was_down(tmp_path):
    assert driver.mlflow_down(tmp_path, seconds=1)["status"] == "KILLED"


def test_a_damaged_checkpoint_costs_one_save(tmp_path):
    assert files.checkpoint_damaged(tmp_path)["deals lost"] > 0


def test_a_full_disk_leaves_the_checkpoints_whole(tmp_path):
    assert files.disk_full(tmp_path)["checkpoints still whole"] >= 2


def test_a_second_trainer_is_refused(tmp_path):
    assert "\n" not in files.second_trainer(tmp_path)["message"]


def test_settings_that_change_on_resume(tmp_path):
    assert "width (64 to 48)" in files.settings_changed(tmp_path)["refused"]
