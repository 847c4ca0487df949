import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastml._inputs.columns import read_column
from fastml._inputs.matrices import read_dense
from fastml._inputs.tables import Source

READERS = [
    lambda tensor: read_column(tensor[:, 0], "y").values[:, None],
    lambda tensor: read_dense(tensor, "y"),
    lambda tensor: Source(tensor).dense().matrix,
]


class Tensor:
    """Refuses what a PyTorch tensor refuses."""

    requires_grad = True

    def __init__(self, values, dtype):
        self.values, self.dtype, self.shape = values, dtype, values.shape

    def __getitem__(self, index):
        return Tensor(self.values[index], self.dtype)

    def __array__(self, *_, **__):
        return self.numpy()

    def detach(self):
        return self

    def float(self):
        return Tensor(self.values.copy(), "torch.float32")

    def numpy(self, *, force=False):
        if self.dtype == "torch.bfloat16" or not force:
            raise RuntimeError("NumPy can't take this tensor.")
        return self.values


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("dtype", ["torch.float32", "torch.bfloat16"])
def test_a_tensor_is_copied_only_to_be_widened(read, dtype):
    values = np.arange(6, dtype=np.float32).reshape(3, 2)
    found = read(Tensor(values, dtype))
    assert_array_equal(found[:, 0], values[:, 0])
    assert np.shares_memory(found, values) == (dtype == "torch.float32")


@pytest.mark.slow
@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_real_tensors_that_require_gradients(read, dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.linspace(-3, 3, 12, requires_grad=True).reshape(6, 2).to(getattr(torch, dtype))
    found = read(tensor)
    assert found[:, 0].tolist() == tensor[:, 0].tolist()
    assert (found.ctypes.data == tensor.data_ptr()) == (dtype != "bfloat16")
