"""The schema of a run's parameters, and the checks that precede a run."""

from collections.abc import Callable, Collection, Container
from functools import cache
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, PositiveFloat, TypeAdapter, ValidationError, create_model, model_validator

from factpath.comparison import embeddings, fewshot, paths, questions, tuning, walkers
from factpath.comparison.question_splits import BalanceOptions
from factpath.comparison.selection import is_import_path, load_class
from factpath.comparison.tuning import TuningOptions
from factpath.completion.calibration import CalibrationOptions
from factpath.completion.discovery import DiscoveryOptions
from factpath.completion.error_detection import ErrorDetectionOptions
from factpath.completion.features.provider import CandidateOptions
from factpath.completion.features.registry import OPTION_GROUPS
from factpath.completion.fitting.cross_fitting import CrossFittingOptions
from factpath.completion.fitting.episodes import FewShotRankerOptions
from factpath.core.errors import FactpathError, format_suggestions
from factpath.core.options import Options, to_string_list
from factpath.duplicates.detection import DuplicateOptions
from factpath.graph.episodes import EpisodeOptions
from factpath.graph.splits import SplitOptions
from factpath.graph.tasks import TaskOptions
from factpath.io.dumps.subsets import SubsetOptions
from factpath.io.servers.paging import SourceOptions
from factpath.paths.supervised import PathOptions
from factpath.questions.detectors.adapters import AdapterOptions
from factpath.questions.detectors.default import DetectorOptions
from factpath.ranking.boosting import RerankerOptions
from factpath.search.index import IndexOptions
from factpath.text.alignment.matching import AlignmentOptions
from factpath.text.extraction import training
from factpath.text.extraction.jointnre import JointOptions
from factpath.text.recognition import MentionOptions
from factpath.training.hardware import HardwareOptions
from factpath.traversal.metapaths import MetapathOptions

Seed = Annotated[int, Field(ge=0, lt=2**31)]
Label = str | int | float


class _PipelineModels(NamedTuple):
    names: Collection[str]
    base_class: type | None = None  # of a user's own models


class _Source(NamedTuple):
    parameter: str
    required_by: set[str]  # pipeline names


_MESSAGES_BY_ERROR_TYPE = {"extra_forbidden": "no such setting"}
_MODELS_BY_PIPELINE = {
    "completion": _PipelineModels(["completion"]),
    **{
        family.name: _PipelineModels(family.models, family.base_class)
        for family in (embeddings.FAMILY, paths.FAMILY, paths.ABLATION_FAMILY)
    },
    "tuning": _PipelineModels([tuning.MODEL_NAME]),
    **{family.name: _PipelineModels(family.models, family.base_class) for family in (walkers.FAMILY, fewshot.FAMILY)},
    "joint": _PipelineModels(training.MODEL_NAMES),
    "questions": _PipelineModels(questions.MODEL_NAMES),
}
_SOURCES_BY_DATASET = {
    "dump_files": _Source("dump", {"freebase"}),
    "encyclopedia_files": _Source("encyclopedias", {"bilingual"}),
    "text_files": _Source("text", {"nyt", "passages", "joint"}),
    "question_files": _Source("questions", {"questions"}),
}
# The parameters that name a graph's sources, and the pipeline that builds the graph from each.
_GRAPH_BUILDERS = {"dump": "freebase", "encyclopedias": "bilingual"}


class TrackingOptions(Options):
    uri: str | None
    folder: str
    experiment: str
    log_text: bool = False


_provider_fields: dict[str, Any] = OPTION_GROUPS
_ProviderParameters: Any = create_model("ProviderParameters", __base__=Options, **_provider_fields)


class Parameters(_ProviderParameters):
    # The catalog reads these parameters.
    graph: str | None
    nodes: str | list[str] | None
    schema_location: str | None = Field(alias="schema")  # `BaseModel` has a method named `schema`
    text: str | list[str] | None
    questions: str | list[str] | None
    dump: str | list[str] | None
    encyclopedias: str | list[str] | None
    add: str | None
    remove: str | None
    out: str
    encoding: Label
    columns: list[Label] | None
    source: SourceOptions

    benchmark: str | None
    benchmark_pipelines: list[str] | None
    relation: Label | list[Label] | None
    model: str | list[str] | None
    preset: str | None
    effort: str
    seed: Seed
    seeds: Annotated[int, Field(ge=1, le=100)] | Annotated[list[Seed], Field(min_length=1)] | None
    hardware: HardwareOptions
    memory: PositiveFloat | None
    scheduler: str | None
    tracking: TrackingOptions
    split: SplitOptions
    shortlist: CandidateOptions
    lessons: CrossFittingOptions
    combiner: RerankerOptions
    calibration: CalibrationOptions
    discovery: DiscoveryOptions
    suspects: ErrorDetectionOptions
    duplicates: DuplicateOptions
    examples: FewShotRankerOptions
    tasks: TaskOptions
    routes: MetapathOptions
    episodes: EpisodeOptions
    embeddings: embeddings.EmbeddingsOptions
    paths: PathOptions
    tuning: TuningOptions
    walkers: walkers.WalkersOptions
    fewshot: fewshot.FewShotOptions
    freebase: SubsetOptions
    mentions: MentionOptions
    bilingual: AlignmentOptions
    passages: IndexOptions
    joint: JointOptions
    adapters: AdapterOptions
    detector: DetectorOptions
    general_vectors: str | None
    balance: BalanceOptions

    @model_validator(mode="after")
    def _check_pool(self) -> Self:
        for key, values in self.tuning.pool.items():
            try:
                for value in values or [object()]:  # an empty list is invalid too
                    paths.override_options(self.paths, {key: value})
            except ValidationError:
                raise ValueError(f"tuning.pool.{key} must list values for a parameter under paths") from None
        return self


def check_parameters(values: dict[str, Any]) -> Parameters:
    """Parse `values`, and raise FactpathError with every invalid key."""
    try:
        parameters = Parameters(**values)
    except ValidationError as error:
        messages = []
        for detail in error.errors():
            key = ".".join(map(str, detail["loc"]))
            message = _MESSAGES_BY_ERROR_TYPE.get(detail["type"], detail["msg"])
            messages.append(f"{key}: {message}" if key else message.removeprefix("Value error, "))
        raise FactpathError(f"Wrong settings. {'; '.join(messages)}.") from None
    if parameters.benchmark and parameters.graph:
        raise FactpathError(f"Give either a graph or the benchmark {parameters.benchmark}, not both.")
    return parameters


def parse_parameter(key: str, value: Any) -> Any:
    """Convert `value` to the type that `Parameters` declares for the dotted `key`.

    Kedro converts by a node function's annotations, which a node that is generated for any model does not have.
    """
    return _create_type_adapter(key).validate_python(value)


def check_sources(
    parameters: Parameters,
    pipeline_names: list[str],
    runtime_parameters: Container[str],
    is_absent: Callable[[str], bool],
) -> None:
    """Raise FactpathError if a pipeline lacks its source, or if no pipeline would read a specified source.

    `runtime_parameters` are the keys that were set for this run. `is_absent` takes the name of a source dataset.
    """
    built_sources = [source for source in _GRAPH_BUILDERS if getattr(parameters, source)]
    graph_sources = built_sources + [name for name in ("graph", "nodes") if name in runtime_parameters]
    if parameters.benchmark:
        graph_sources.append("benchmark")
    if built_sources and len(graph_sources) > 1:
        raise FactpathError(f"The graph comes from one source: give either {' or '.join(graph_sources[:2])}.")
    for name in built_sources:
        builder = _GRAPH_BUILDERS[name]
        if not {builder, "all"} & set(pipeline_names):
            raise FactpathError(f"The setting {name} needs its pipeline: --pipelines {builder},{pipeline_names[0]}")
    for dataset, source in _SOURCES_BY_DATASET.items():
        has_encyclopedia_text = source.parameter == "text" and parameters.encyclopedias
        readers = sorted(source.required_by & set(pipeline_names))
        if is_absent(dataset) and readers and not has_encyclopedia_text:
            raise FactpathError(
                f"The {readers[0]} pipeline has nothing to read. Name a file with --params {source.parameter}=PATH."
            )


def check_pipelines(parameters: Parameters, pipeline_names: list[str]) -> None:
    """Raise FactpathError if the benchmark does not support a pipeline, or if no pipeline would run a `model`."""
    supported_pipelines = parameters.benchmark_pipelines
    if supported_pipelines and not set(pipeline_names) <= {"graph", *supported_pipelines}:
        raise FactpathError(
            f"The benchmark {parameters.benchmark} runs only with --pipeline {' or '.join(supported_pipelines)}."
        )
    if "update" in pipeline_names and len(pipeline_names) > 1:
        raise FactpathError("The update pipeline runs alone.")
    if (parameters.add or parameters.remove) and "update" not in pipeline_names:
        raise FactpathError("The settings add and remove need their pipeline: --pipeline update")
    for model_name in to_string_list(parameters.model):
        model_pipelines = _find_model_pipelines(model_name)
        if not {*model_pipelines, "all"} & set(pipeline_names):
            raise FactpathError(f"The model {model_name} runs with --pipeline {' or '.join(model_pipelines)}.")


def _find_model_pipelines(model_name: str) -> list[str]:
    """Return the pipelines that can run a model name or import path, and raise FactpathError if there are none."""
    if is_import_path(model_name):
        model_class = load_class(model_name)
        base_classes = {name: models.base_class for name, models in _MODELS_BY_PIPELINE.items() if models.base_class}
        if matches := [name for name, base_class in base_classes.items() if issubclass(model_class, base_class)]:
            return matches
        import_paths = ", ".join(f"{base.__module__}.{base.__name__}" for base in base_classes.values())
        raise FactpathError(f"The model {model_name} must derive from one of {import_paths}.")
    if matches := [name for name, models in _MODELS_BY_PIPELINE.items() if model_name in models.names]:
        return matches
    all_names = sorted({name for models in _MODELS_BY_PIPELINE.values() for name in models.names})
    raise FactpathError(f"There is no model {model_name!r}.{format_suggestions(model_name, all_names)}")


@cache
def _create_type_adapter(key: str) -> TypeAdapter[Any]:
    annotation: Any = Parameters
    for name in key.split("."):
        annotation = annotation.model_fields[name].annotation
    return TypeAdapter(annotation)
