import torch

from factpath.paths.pkicla import MatchingPkicla


def test_small_batch_inference_equals_training_mode_encoding():
    model = MatchingPkicla(3, 4, 8)
    steps = torch.randn(5, 3, 8, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(model.eval().read(steps), model.train().read(steps), atol=1e-5)
