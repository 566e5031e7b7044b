import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.typing import NDArray

import latentsweep as ls

Inputs = dict[str, Any]
Kernel = Callable[..., dict[str, Any]]

GOLDEN = Path(__file__).parents[1] / "golden"
CASES = sorted(path.stem for path in GOLDEN.glob("*.json") if "tuned" not in path.stem)


@pytest.fixture(params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest, program: Path) -> str:
    if request.param == "cuda":
        listed = subprocess.run([program, "devices"], capture_output=True, text=True, check=True)
        if "cuda:0" not in listed.stdout:
            pytest.skip("this build has neither a GPU nor the emulator")
    return str(request.param)


def leaves(tree: Any, path: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """The arrays in dicts and in lists of layers, each with its path."""
    first = tree
    while isinstance(first, list):
        first = first[0]
    if not isinstance(first, dict):
        yield path, np.asarray(tree)
        return
    for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from leaves(branch, f"{path}/{key}")


def mapped(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    if isinstance(tree, dict):
        return {key: mapped(function, tree[key], *(o[key] for o in others)) for key in tree}
    if isinstance(tree, list):
        return [mapped(function, *branches) for branches in zip(tree, *others, strict=True)]
    return function(tree, *others)


def stacked(*trees: Any) -> Any:
    return mapped(lambda *arrays: np.stack(arrays), *trees)


def assert_close(actual: Any, expected: Any, tolerance: Callable[[str], float]) -> None:
    got, wanted = dict(leaves(actual)), dict(leaves(expected))
    assert got.keys() == wanted.keys()
    for path, values in wanted.items():
        assert got[path].shape == values.shape, path
        assert np.abs(got[path] - values).max() <= tolerance(path) * np.abs(values).max(), path


def assert_same(actual: Any, expected: Any) -> None:
    assert_close(actual, expected, lambda path: 0)


def gplvm(seed: int = 0) -> Inputs:
    random = np.random.default_rng(seed)
    return {
        "y": random.normal(size=(9, 3)),
        "mu": random.normal(size=(9, 2)),
        "s": random.uniform(0.1, 1, (9, 2)),
        "z": 1.5 * random.normal(size=(4, 2)),
        "lengthscales": random.uniform(0.7, 1.5, 2),
        "kernel_variance": random.uniform(0.5, 2),
        "noise_variance": random.uniform(0.1, 1),
        "jitter": 1e-6 * (1 + seed),
    }


def contrastive(seed: int = 0, one_hot: bool = False, rows: int = 9, width: int = 4) -> Inputs:
    random = np.random.default_rng(seed)

    def normal(*shape: int) -> NDArray[np.float32]:
        return random.normal(0, shape[-1] ** -0.5, shape).astype(np.float32)

    def network(inputs: int, outputs: int) -> list[Inputs]:
        sizes = [(width, inputs), (width, width), (outputs, width)]
        return [{"w": normal(*size), "b": normal(size[0])} for size in sizes]

    u = np.eye(3)[random.integers(3, size=rows)] if one_hot else normal(rows, 3)
    return {
        "x": normal(rows, 5),
        "u": u,
        "u_negative": random.permutation(u),
        "h": network(5, 2),
        "phi": [network(4, 1), network(4, 1)],
    }


def test_all_golden_cases_are_found() -> None:
    assert len(CASES) == 11


@pytest.mark.parametrize("name", CASES)
def test_golden_case(name: str, device: str) -> None:
    case = json.loads((GOLDEN / f"{name}.json").read_text())
    expected = case.pop("expected")
    if name.startswith("contrastive"):
        assert_close(ls.kernels.contrastive_loss(**case, device=device), expected, lambda _: 1e-4)
        return

    def tolerance(path: str) -> float:
        if name != "gplvm_near_singular":
            return 1e-9
        return 1e-3 if path.startswith("/grad") else 1e-7 if path == "/elbo" else 1e-9

    assert_close(ls.kernels.gplvm_elbo(**case, device=device), expected, tolerance)


@pytest.mark.parametrize(
    ("kernel", "problems", "rounding"),
    [
        (ls.kernels.gplvm_elbo, [gplvm(seed) for seed in range(3)], 1e-9),
        (ls.kernels.contrastive_loss, [contrastive(k, one_hot=k == 1) for k in range(3)], 1e-4),
    ],
)
def test_a_batch_equals_its_singles(
    kernel: Kernel, problems: list[Inputs], rounding: float, device: str
) -> None:
    singles = stacked(*(kernel(**problem, device=device) for problem in problems))
    batch = kernel(**stacked(*problems), device=device)
    assert_close(batch, singles, lambda _: 0 if device == "cpu" else rounding)


@pytest.mark.parametrize(
    ("kernel", "make"),
    [(ls.kernels.gplvm_elbo, gplvm), (ls.kernels.contrastive_loss, contrastive)],
)
def test_inputs_without_the_batch_axis_are_shared(
    kernel: Kernel, make: Callable[[int], Inputs]
) -> None:
    first, second = make(0), make(1)
    for key in first:
        batch = kernel(**first | {key: stacked(first[key], second[key])})
        assert_same(batch, stacked(kernel(**first), kernel(**first | {key: second[key]})))
    assert_same(kernel(**stacked(first)), stacked(kernel(**first)))


def test_a_batch_too_long_for_one_group_keeps_its_order() -> None:
    noise = np.linspace(0.1, 1, 3000)
    inputs: Inputs = {"noise_variance": noise}
    batch = ls.kernels.gplvm_elbo(**gplvm() | inputs)
    for k in (0, 1500, 2999):
        single = ls.kernels.gplvm_elbo(**gplvm() | {"noise_variance": noise[k]})
        assert_same({key: values[k] for key, values in batch.items()}, single)


def differences(value: Callable[[], float], array: NDArray[np.float64]) -> NDArray[np.float64]:
    slopes = np.empty_like(array)
    for index, centre in np.ndenumerate(array.copy()):
        array[index] = centre + 1e-6
        above = value()
        array[index] = centre - 1e-6
        slopes[index] = (above - value()) / 2e-6
        array[index] = centre
    return slopes


def test_elbo_gradients_match_finite_differences() -> None:
    inputs = mapped(np.array, gplvm())
    result = ls.kernels.gplvm_elbo(**inputs)
    for key in inputs.keys() - {"y", "jitter"}:
        slopes = differences(lambda: ls.kernels.gplvm_elbo(**inputs)["elbo"], inputs[key])
        assert_close(result[f"grad_{key}"], slopes, lambda _: 1e-6)


def plain_loss(x: Any, u: Any, u_negative: Any, h: Any, phi: Any) -> float:
    def run(network: list[Inputs], values: Any) -> Any:
        for layer in network[:-1]:
            values = np.maximum(values @ layer["w"].T + layer["b"], 0)
        return values @ network[-1]["w"].T + network[-1]["b"]

    y = run(h, x)
    true, shuffled = (
        sum(run(scorer, np.column_stack([y[:, i], aux])) for i, scorer in enumerate(phi))
        for aux in (u, u_negative)
    )
    return float(np.mean([np.logaddexp(0, -true), np.logaddexp(0, shuffled)]))


# The second takes the CPU's piecewise kernel for categories.
@pytest.mark.parametrize("given", [contrastive(), contrastive(one_hot=True, rows=50, width=16)])
def test_loss_gradients_match_finite_differences(given: Inputs) -> None:
    result = ls.kernels.contrastive_loss(**given)
    inputs = mapped(lambda array: array.astype(np.float64), given)
    assert result["loss"] == pytest.approx(plain_loss(**inputs), rel=1e-5)
    for key in ("h", "phi"):
        slopes = mapped(lambda part: differences(lambda: plain_loss(**inputs), part), inputs[key])
        assert_close(result[f"grad_{key}"], slopes, lambda _: 1e-4)


def test_a_singular_problem_fails_alone(device: str) -> None:
    good = gplvm()
    singular = good | {"z": np.zeros((4, 2)), "kernel_variance": 1.0, "jitter": 0.0}
    with pytest.warns(UserWarning, match="NaN for problem 1: Kmm is singular"):
        batch = ls.kernels.gplvm_elbo(**stacked(good, singular, good), device=device)
    for key, values in batch.items():
        failed = key == "elbo" or key.startswith("grad")
        assert (np.isnan if failed else np.isfinite)(values[1]).all(), key
    single = ls.kernels.gplvm_elbo(**good, device=device)
    for k in (0, 2):
        assert_close({key: values[k] for key, values in batch.items()}, single, lambda _: 1e-9)


def test_an_overflowing_loss_fails_alone(device: str) -> None:
    good = contrastive()
    huge = good | {key: mapped(lambda part: 1e20 * abs(part), good[key]) for key in ("x", "h")}
    with pytest.warns(UserWarning, match="NaN for problem 0: a value overflowed"):
        batch = ls.kernels.contrastive_loss(**stacked(huge, good), device=device)
    assert np.isnan(batch["loss"][0]) and np.isnan(batch["grad_h"][0]["w"][0]).all()
    single = ls.kernels.contrastive_loss(**good, device=device)
    assert_close(mapped(lambda values: values[1], batch), single, lambda _: 1e-4)


class Exported:
    """An array of another library, which offers DLPack alone."""

    def __init__(self, values: Any) -> None:
        self.values = np.asarray(values)

    def __dlpack__(self, **options: Any) -> Any:
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)


class RequiringGrad(Exported):
    def __dlpack__(self, **options: Any) -> Any:
        raise BufferError("Can't export tensors that require gradient")

    def detach(self) -> Exported:
        return Exported(self.values)


class LazilyNegated(Exported):
    def resolve_neg(self) -> Exported:
        return Exported(-self.values)


class OnGpu(Exported):
    def __dlpack__(self, **options: Any) -> Any:
        raise BufferError("Unsupported device")

    def __dlpack_device__(self) -> tuple[int, int]:
        return (2, 0)


class CopiedOnRequest(OnGpu):
    def __dlpack__(self, **options: Any) -> Any:
        on_cpu = options.get("dl_device") == (1, 0)
        return self.values.__dlpack__(**options) if on_cpu else super().__dlpack__()


class CopiedByMethod(OnGpu):
    def cpu(self) -> "CopiedByMethod":
        return self

    def double(self) -> Exported:
        return Exported(self.values)


class CopiedAsArray(OnGpu):
    def __array__(self) -> NDArray[Any]:
        return self.values


def unaligned(values: NDArray[Any]) -> NDArray[Any]:
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


FORMS: dict[str, Callable[[Any], Any]] = {
    **{kind: methodcaller("astype", kind) for kind in ("u1", "i8", "f2", ">f8", "g", "O")},
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1].copy()[::-1],
    "unaligned": unaligned,
    "lists": lambda a: a.tolist(),
    "fractions": lambda a: [[Fraction(cell) for cell in row] for row in a],
    "frame": pd.DataFrame,
    "sparse": scipy.sparse.csr_array,
    "masked": np.ma.masked_invalid,
    "dlpack": Exported,
    "strided dlpack": lambda a: Exported(np.asfortranarray(a, np.float32)),
    "requiring grad": RequiringGrad,
    "negated view": lambda a: LazilyNegated(-a),
    "rows requiring grad": lambda a: [RequiringGrad(row) for row in a],
    "gpu, on request": CopiedOnRequest,
    "gpu, by method": CopiedByMethod,
    "gpu, as array": CopiedAsArray,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_array_gives_the_same(form: str) -> None:
    values = np.random.default_rng(0).integers(5, size=(9, 5)).astype(np.float64)
    calls: list[tuple[Kernel, Inputs, str]] = [
        (ls.kernels.gplvm_elbo, gplvm(), "y"),
        (ls.kernels.contrastive_loss, contrastive(), "x"),
    ]
    for kernel, inputs, key in calls:
        expected = kernel(**inputs | {key: values})
        assert_same(kernel(**inputs | {key: FORMS[form](values)}), expected)


def test_every_input_may_be_a_tensor() -> None:
    elbo, loss = ls.kernels.gplvm_elbo, ls.kernels.contrastive_loss
    assert_same(elbo(**mapped(RequiringGrad, gplvm())), elbo(**gplvm()))
    assert_same(loss(**mapped(RequiringGrad, contrastive())), loss(**contrastive()))


def spoilt(shape: tuple[int, ...], index: tuple[int, ...], value: float) -> NDArray[np.float64]:
    array = np.ones(shape)
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": spoilt((9, 3), (4, 2), np.nan)}, "y[4, 2] is NaN"),
        ({"y": np.ma.masked_less(spoilt((9, 3), (1, 2), 0), 1)}, "y[1, 2] is NaN"),
        ({"mu": spoilt((2, 9, 2), (1, 3, 0), -np.inf)}, "mu[1, 3, 0] is -inf"),
        ({"s": spoilt((9, 2), (8, 1), 0)}, "s[8, 1] is 0"),
        ({"lengthscales": [1, -2]}, "lengthscales[1] is -2"),
        ({"kernel_variance": 0}, "kernel_variance is 0"),
        ({"noise_variance": [1, -0.5]}, "noise_variance[1] is -0.5"),
        ({"noise_variance": 10**400}, "noise_variance is over 1e308"),
        ({"jitter": -1}, "jitter is -1"),
        ({"y": np.ones(9)}, "y has the shape (9,)"),
        ({"y": np.ones((0, 3))}, "y has the shape (0, 3), and is empty"),
        ({"y": [[1, 2], [3]]}, "y is not an array"),
        ({"jitter": []}, "jitter has the shape (0,), and is empty"),
        ({"mu": np.ones((8, 2))}, "rows must be 9, since y has the shape (9, 3)"),
        ({"z": np.ones((4, 3))}, "z has the shape (4, 3), but the number of latents must be 2"),
        ({"z": np.ones((4097, 2))}, "the limit is 4096 inducing points"),
        ({"y": np.ones((2, 9, 3)), "jitter": [0, 0, 0]}, "problems must be 2"),
        ({"z": np.ones((4096, 2)), "jitter": np.ones(10**6)}, "of memory"),
        ({"y": OnGpu(np.ones((9, 3)))}, "Copy it to the CPU first"),
        ({"device": "tpu"}, "tpu"),
        ({"device": None}, "None"),
        ({"device": "cuda:0,1"}, "several cards"),
    ],
)
def test_bad_elbo_input_is_named(change: Inputs, message: str) -> None:
    with pytest.raises(ValueError) as raised:
        ls.kernels.gplvm_elbo(**gplvm() | change)
    assert message in str(raised.value)


H, PHI = contrastive()["h"], contrastive()["phi"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": spoilt((9, 5), (2, 3), 1e300)}, "x[2, 3] is 1e+300, which float32 cannot hold"),
        ({"u": spoilt((9, 3), (0, 1), np.inf)}, "u[0, 1] is inf"),
        ({"u_negative": np.ones((9, 2))}, "u_negative has the shape (9, 2)"),
        ({"x": np.ones((9, 6))}, "h[0].w has the shape (4, 5), but the number of features"),
        ({"h": []}, "h has 0 layers"),
        ({"h": H[:1]}, "h has 1 layer."),
        ({"h": [H[0] | {"b": spoilt((4,), (2,), np.nan)}, *H[1:]]}, "h[0].b[2] is NaN"),
        ({"h": [{"w": H[0]["w"]}, *H[1:]]}, "h[0] has the keys ['w']"),
        ({"phi": PHI[:1]}, "phi has 1 network, but h has 2 outputs"),
        ({"phi": [PHI[0], PHI[1][1:]]}, "phi[1] has 2 layers, but h has 3"),
        ({"phi": [PHI[0], H]}, "phi[1][0].w has the shape (4, 5), but the number of inputs"),
        ({"phi": contrastive(width=5)["phi"]}, "hidden units must be 4, since h[0].w"),
        ({"phi": [[*PHI[0][:2], H[2]], PHI[1]]}, "outputs must be 1"),
        ({"device": "gpu"}, "gpu"),
    ],
)
def test_bad_loss_input_is_named(change: Inputs, message: str) -> None:
    with pytest.raises(ValueError) as raised:
        ls.kernels.contrastive_loss(**contrastive() | change)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.ones((9, 5), complex)}, "x holds values of type complex128"),
        ({"x": np.full((9, 5), "1")}, "x holds values of type <U1"),
        ({"u": None}, "u is None"),
        ({"h": H[0]}, "h is of type dict"),
        ({"phi": [[1], [2]]}, "phi[0][0] is of type int"),
    ],
)
def test_wrong_types_are_named(change: Inputs, message: str) -> None:
    with pytest.raises(TypeError) as raised:
        ls.kernels.contrastive_loss(**contrastive() | change)
    assert message in str(raised.value)


def test_a_gpu_that_is_not_there_is_an_error() -> None:
    with pytest.raises(RuntimeError):
        ls.kernels.gplvm_elbo(**gplvm(), device="cuda:999")


# Each call would take minutes. The timer's thread runs only if the call releases the GIL.
LONG_CALLS = """
import signal, threading, numpy as np, latentsweep as ls
signal.signal(signal.SIGINT, signal.default_int_handler)
normal = np.random.default_rng(0).normal
def network(inputs):
    sizes = [(1024, inputs), *[(1024, 1024)] * 8, (1, 1024)]
    return [{"w": np.full(size, 1e-3, "f"), "b": np.zeros(size[0])} for size in sizes]
rows, many = normal(size=(10**4, 100)), normal(size=(10**6, 1))
elbo = rows, rows, rows**2, rows[:500], np.full(100, 10), 1, np.ones(10), 1
loss = many, many, many, network(1), [network(2)]
for call, arguments in [
    (ls.kernels.gplvm_elbo, elbo),
    (ls.kernels.contrastive_loss, loss),
    (ls.metrics.mutual_information, (many > 0, normal(size=10**6))),
]:
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    try:
        call(*arguments)
        print("finished")
    except KeyboardInterrupt:
        print("interrupted")
"""


def test_ctrl_c_stops_long_calls() -> None:
    done = subprocess.run(
        [sys.executable, "-c", LONG_CALLS], capture_output=True, text=True, timeout=120
    )
    assert done.stdout.split() == ["interrupted"] * 3, done.stderr
    assert done.returncode == 0
