"""A training run from start to finish.

 CPU rollout actors ──▶ shared replay buffer ──▶ ┌ learner 0: own tables → local buffer → update ┐
         ▲                                   ──▶ │ learner 1: the same, on the next GPU          │ all-reduce
         └────────── weights of learner 0 ────── └ …                                             ┘
                                                     │ checkpoints, metrics
  MLflow ◀── tracking ◀── run directory ◀── run controller ◀──▶ evaluator

`serial` runs the learners without Ray, and `distributed` runs every part as a Ray actor.
"""
