"""Self-play.

A `Rollout` serves its groups of tables in turn. While the device selects the actions of one `EnvGroup`, engine
threads step the others, one `EnvShard` each. A `SampleBatchBuilder` collects a group's steps on the device.
"""
