import pandas as pd
import pytest

from factpath import FactpathError
from factpath.training.encoders import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, encode_texts, select_encoder


def test_encoder_is_selected_by_the_script_of_the_names():
    assert select_encoder(pd.Series(["Zürich", "Łódź"])) == ENGLISH_ENCODER
    assert select_encoder(pd.Series(["Paris"]), pd.Index(["首都"])) == MULTILINGUAL_ENCODER


def test_missing_encoder_raises_with_instructions(tmp_path):
    with pytest.raises(FactpathError, match="copy the model's directory"):
        encode_texts(str(tmp_path / "no/such/directory"), ["a"])
