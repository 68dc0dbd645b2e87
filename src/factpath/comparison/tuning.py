"""The hyperparameter search for PKICLA."""

from typing import Any, NamedTuple

from pydantic import PositiveInt

from factpath.comparison.data import ModelInputs
from factpath.comparison.evaluation import evaluate_predictions
from factpath.comparison.jobs import run_jobs
from factpath.comparison.model_run import TrainedModel, create_model_run
from factpath.comparison.paths import train_path_models
from factpath.comparison.results import ResultTables
from factpath.core.errors import FactpathError
from factpath.core.options import Options
from factpath.graph.splits import TEST, VALID
from factpath.paths.pkicla import Pkicla
from factpath.paths.supervised import PathOptions
from factpath.training.loop import TrainingContext

MODEL_NAME = "pkicla"
STARTUP_TRIAL_COUNT = 5


class TuningOptions(Options):
    trials: PositiveInt
    pool: dict[str, list[Any]]


class Trial(NamedTuple):
    overrides: dict[str, Any]  # of `PathOptions`
    trained: TrainedModel
    validation_results: ResultTables


class SearchResult(NamedTuple):
    trials: list[Trial]
    best_trial: Trial


def search_hyperparameters(
    inputs: ModelInputs, context: TrainingContext, *, options: PathOptions, tuning_options: TuningOptions
) -> SearchResult:
    """Train PKICLA in each of Optuna's trials, and select the best by validation MAP. No test pair is evaluated."""
    import optuna  # slow to import

    if not any(len(task.get_positive_rows(VALID)) for task in inputs.tasks):
        raise FactpathError("The search needs true validation pairs, and no task has any.")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=STARTUP_TRIAL_COUNT, seed=context.seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)

    def run_trial(job: tuple[int, dict[str, Any]]) -> Trial:
        trial_index, overrides = job
        run = create_model_run(f"{MODEL_NAME}_trial_{trial_index}", inputs, context, context.seed)
        trained = train_path_models(run, model_class=Pkicla, options=options, overrides=overrides)
        results = evaluate_predictions(run, trained, trained.state, split_ids=[VALID])
        return Trial(overrides, trained, results.add_overrides("paths", overrides))

    trials: list[Trial] = []
    while len(trials) < tuning_options.trials:
        # The random startup trials run in parallel. Each later trial depends on all earlier ones, so it runs alone
        # and distributes its tasks.
        batch_size = 1 if trials else min(STARTUP_TRIAL_COUNT, tuning_options.trials)
        jobs = {}
        for proposal in [study.ask() for _ in range(batch_size)]:
            overrides = {key: proposal.suggest_categorical(key, values) for key, values in tuning_options.pool.items()}
            jobs[proposal.number] = (proposal.number, overrides)
        for trial_index, trial in run_jobs(run_trial, jobs, distribute=not trials).items():
            trials.append(trial)
            validation_map = trial.validation_results.figures.query("metric == 'map' and relation == ''")["value"]
            study.tell(trial_index, validation_map.item())
    return SearchResult(trials, trials[study.best_trial.number])


def evaluate_search(search: SearchResult, inputs: ModelInputs, context: TrainingContext) -> ResultTables:
    """Return each trial's validation metrics, and the best trial's test metrics too, as `pkicla_tuned`."""
    best_trial = search.best_trial
    run = create_model_run(f"{MODEL_NAME}_tuned", inputs, context, context.seed)
    best_results = evaluate_predictions(run, best_trial.trained, best_trial.trained.state, split_ids=[VALID, TEST])
    trial_results = [trial.validation_results for trial in search.trials]
    return ResultTables.concatenate([*trial_results, best_results.add_overrides("paths", best_trial.overrides)])
