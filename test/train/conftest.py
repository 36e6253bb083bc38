import pytest


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")
    return request.param


@pytest.fixture(scope="session")
def small_dino(tmp_path_factory):
    """The real architecture, small and with random weights."""
    transformers, folder = pytest.importorskip("transformers"), tmp_path_factory.mktemp("dino")
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=1, mlp_ratio=1)
    transformers.set_seed(0)
    transformers.Dinov2Model(config).save_pretrained(folder)
    return folder
