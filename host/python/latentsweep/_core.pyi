from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._inputs import Functions
from ._options import Options
from ._progress import Display

_Path = str | PathLike[str]
_Tables = dict[str, Table]
_Doubles = NDArray[np.float64]
_Floats = dict[str, NDArray[np.float32]]

def version() -> str: ...

class Column:
    name: str
    numbers: _Doubles
    texts: list[str]
    whole: bool
    def __init__(self, name: str, cells: _Doubles | list[str], /) -> None: ...

class Table:
    columns: list[Column]
    row_names: list[str]
    def __init__(self, columns: list[Column], row_names: list[str], /) -> None: ...
    def set_sparse(
        self,
        names: list[str],
        starts: NDArray[np.int64],
        places: NDArray[np.int32],
        values: NDArray[np.float64],
        is_layer: bool,
        /,
    ) -> None: ...
    def rows(self) -> int: ...

class Model:
    @staticmethod
    def fit(kind: str, options: Options, tables: _Tables, display: Display, /) -> Model: ...
    @staticmethod
    def from_sweep(folder: _Path, trial: str, study: str, sweep: str, /) -> Model: ...
    def transform(self, rows: Table | _Path, options: Options, /) -> Table: ...
    def kind(self) -> str: ...
    def options(self) -> Options: ...
    def features(self) -> list[str]: ...
    def scores(self) -> dict[str, float]: ...
    def arrays(self) -> dict[str, _Doubles]: ...
    def device(self) -> str: ...
    def warning(self) -> str: ...

class Status(SimpleNamespace):
    sweep: str  # its ID within its folder
    trials: int  # the sum of the rest
    done: int
    running: int
    failed: int
    left: int

class Estimate(SimpleNamespace):
    trials_to_run: int
    host_bytes: int
    gpu_bytes: int
    seconds: float | None  # None where the probe ended too soon to tell

# Users never meet these two, which have the fields of the structs in sweep.hpp.
class Curve(SimpleNamespace): ...
class StudyResult(SimpleNamespace): ...

class Result:
    folder: Path
    status: Status
    studies: list[StudyResult]
    estimate: Estimate | None
    def table(self, name: str, study: str, /) -> Table: ...

def run_sweep(
    kind: str, options: Options, tables: _Tables, functions: Functions, display: Display, /
) -> Result: ...
def resume(folder: Path, options: Options, functions: Functions, display: Display, /) -> Result: ...

plan_sweep = run_sweep
report = resume

def status(folder: _Path, options: Options, /) -> Status: ...
def load(folder: _Path, /) -> Result: ...
def gplvm_elbo(
    inputs: dict[str, _Doubles], psi: bool, device: str, display: Display
) -> dict[str, Any]: ...
def contrastive_loss(
    inputs: _Floats, h: list[_Floats], phi: list[list[_Floats]], device: str, display: Display
) -> dict[str, Any]: ...
def mutual_information(a: _Doubles, b: _Doubles, k: int, /) -> float: ...
def misclustering_rate(classes: NDArray[np.intc], clusters: NDArray[np.intc], /) -> float: ...
