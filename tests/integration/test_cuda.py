"""Every training pipeline gives similar metrics on a GPU and on the CPU."""

import pytest
import torch
from graphs import PROJECT_ROOT, read_run_metrics

from factpath.questions.detectors.adapters import ADAPTER_VARIANTS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
METRIC_SUFFIXES = {
    "completion": "test.full.mrr",
    "embeddings": "test.full.mrr",
    "pkicla": "test.task.map",
    "ablations": "test.task.map",
    "walkers": "test.task.map",
    "fewshot": "test.1_shot.mrr",
    "joint": "test.bags.average_precision",
    "questions": "test.detection.micro_seen",
    "bilingual": "bilingual.matched",
}


def count_cuda_allocations():
    return torch.cuda.memory_stats().get("allocation.all.allocated", 0)


@pytest.mark.parametrize("pipeline", METRIC_SUFFIXES)
def test_gpu_metrics_are_close_to_cpu_metrics(pipeline, tmp_path, run_in_process):
    options = {"model": list(ADAPTER_VARIANTS)} if pipeline == "questions" else {}
    metrics = {}
    allocation_counts = {}
    for device in ("cuda", "cpu"):
        initial_count = count_cuda_allocations()
        params = f"hardware.device={device},seeds=1,tasks.relations=2"
        run_directory = run_in_process(
            PROJECT_ROOT / "data/01_raw/sample", tmp_path / device, params, pipeline, **options
        )
        metrics[device] = {
            key: value
            for key, value in read_run_metrics(run_directory).items()
            if key.endswith(METRIC_SUFFIXES[pipeline])
        }
        allocation_counts[device] = count_cuda_allocations() - initial_count
    assert allocation_counts["cuda"] > 0
    assert allocation_counts["cpu"] == 0
    assert metrics["cuda"].keys() == metrics["cpu"].keys() != set()
    assert sum(metrics["cuda"].values()) == pytest.approx(sum(metrics["cpu"].values()), rel=0.15)
