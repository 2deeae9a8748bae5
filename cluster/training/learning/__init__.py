"""The model's updates, on one learner or on several data-parallel ones."""
