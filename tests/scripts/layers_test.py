"""Plants each fault that scripts/layers.py looks for in a small tree."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/layers.py"
SOUND = {
    "kernels/backend.hpp": "#include <vector>",
    "kernels/cpu/psi.hpp": '#include "kernels/backend.hpp"\n#if defined(__x86_64__)',
    "kernels/cuda/psi.cuh": "#include <cuda_runtime.h>\n#ifdef __CUDACC__",
    "kernels/reference/psi.hpp": "",
    "engine/study.hpp": '#include "kernels/backend.hpp"',
    "engine/ica/width.hpp": '#include "engine/study.hpp"',
    "host/include/latentsweep/array.hpp": "#include <string_view>",
    "host/include/latentsweep/sweep.hpp": "#include <latentsweep/array.hpp>",
    "host/text/words.hpp": "#include <fmt/format.h>",
    "host/store/plan.hpp": '#include "host/text/words.hpp"',
    "host/sweep/sweep.hpp": '#include "engine/study.hpp"\n#include "host/store/plan.hpp"',
    "host/report/figure.hpp": "",
    "host/report/studies.cpp": '#include "host/report/width/presenter.hpp"',
    "host/report/width/presenter.hpp": '#include "host/report/figure.hpp"\nauto f = "--widths";',
    "engine/numerics/eigen.hpp": "#include <Eigen/QR>",
    "tests/support.hpp": "",
}


def check(files):
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")
        done = subprocess.run([sys.executable, "-S", SCRIPT, root], capture_output=True, text=True)
    return done.returncode, done.stderr.splitlines()


class Layers(unittest.TestCase):
    def assert_refused(self, rule, *planted):
        for name, text in planted:
            with self.subTest(name=name, text=text):
                status, lines = check(SOUND | {name: "// A comment.\n" + text})
                self.assertEqual(status, 1)
                self.assertEqual(len(lines), 1, lines)
                self.assertRegex(lines[0], f"^{name}:2: .*{rule}")

    def test_a_sound_tree_passes(self):
        self.assertEqual(check(SOUND), (0, []))

    def test_a_tree_without_sources_fails(self):
        self.assertEqual(check({})[0], 1)

    def test_includes_that_point_up(self):
        self.assert_refused(
            "from host to engine to kernels",
            ("kernels/cuda/a.cu", '#include "engine/study.hpp"'),
            ("engine/a.cpp", '  #  include "../host/text/words.hpp"'),
            ("engine/a.cpp", "#include <latentsweep/array.hpp>"),
            ("host/sweep/a.cpp", '#include "tests/support.hpp"'),
        )

    def test_bench_knows_only_the_kernels(self):
        self.assert_refused(
            "bench includes only", ("bench/kernels/a.cpp", '#include "engine/study.hpp"')
        )

    def test_a_back_end_reached_from_outside(self):
        self.assert_refused(
            "back end's headers",
            ("engine/a.cpp", '#include "kernels/cpu/psi.hpp"'),
            ("host/sweep/a.cpp", '#include "kernels/cuda/psi.cuh"'),
            ("kernels/cpu/a.cpp", '#include "kernels/reference/psi.hpp"'),
        )

    def test_cuda_outside_its_folder(self):
        self.assert_refused(
            "only kernels/cuda",
            ("kernels/a.hpp", "#ifdef __CUDACC__"),
            ("engine/a.cpp", "#elif defined(NDEBUG) && \\\n  defined(HAVE_CUDA)"),
            ("host/sweep/a.cpp", "#include <thrust/sort.h>"),
        )

    def test_public_headers_that_need_more(self):
        self.assert_refused(
            "public headers",
            ("host/include/latentsweep/a.hpp", '#include "engine/study.hpp"'),
            ("host/include/latentsweep/a.hpp", "#include <fmt/format.h>"),
        )

    def test_libraries_out_of_place(self):
        self.assert_refused(
            "do not include fmt",
            ("engine/a.cpp", "#include <fmt/format.h>"),
            ("kernels/a.hpp", '#include "fmt/ranges.h"'),
        )
        self.assert_refused("Eigen is included through", ("engine/a.cpp", "#include <Eigen/QR>"))

    def test_flag_names_in_the_engine(self):
        self.assert_refused(
            "names no flag",
            ("engine/a.cpp", 'fail("Use --widths 4.");'),
            ("engine/a.hpp", r'auto text = "a \"quoted\" // --seed";'),
            ("engine/a.cpp", """f(1'000, '"', "--seed", 'a');"""),
            ("engine/a.cpp", 'auto text = R"x(a )" b\n--seed)x";'),
        )

    def test_what_only_looks_like_a_flag_name(self):
        code = '// As "--seed" is.\n/* "--a" */ f("a", --count, "b -- c", "--", \'"\', --i, \'"\');'
        self.assertEqual(check(SOUND | {"engine/a.cpp": code}), (0, []))

    def test_a_cycle_is_shown_step_by_step(self):
        status, lines = check(SOUND | {"host/text/a.cpp": '#include "host/sweep/sweep.hpp"'})
        self.assertEqual(status, 1)
        self.assertCountEqual(
            [line.split(": ")[0] for line in lines],
            ["host/text/a.cpp:1", "host/sweep/sweep.hpp:2", "host/store/plan.hpp:1"],
        )

    def test_only_the_registry_names_the_studies(self):
        status, lines = check(SOUND | {"engine/grid.cpp": '#include "engine/ica/width.hpp"'})
        self.assertEqual(status, 1)
        self.assertIn(
            "engine/grid.cpp:1: engine/ica/width.hpp: part of a cycle between folders", lines
        )
        planted = {"host/report/page.cpp": '#include "host/report/width/presenter.hpp"'}
        self.assertEqual(check(SOUND | planted)[0], 1)


if __name__ == "__main__":
    unittest.main()
