"""The code of a logged model. MLflow stores this file beside the weights, instead of a pickle."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext


class MoveRanker(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        from cluster.agents.advice import Adviser
        from cluster.storage.checkpoint import read_checkpoint

        self._adviser = Adviser(read_checkpoint(Path(context.artifacts["agent"])))

    def predict(self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None) -> Any:
        """Return the ranked moves, best first, of each position in `model_input`: one, a list or a data frame."""
        if isinstance(model_input, pd.DataFrame):
            model_input = [row.dropna().to_dict() for _, row in model_input.iterrows()]
        return [
            self._adviser.rank(position)
            for position in ([model_input] if isinstance(model_input, dict | str) else model_input)
        ]


set_model(MoveRanker())
