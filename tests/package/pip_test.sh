#!/usr/bin/env bash
# Installs the wheel, and then the last commit through git, each into a clean environment outside
# the checkout, and uses them there: pip_test.sh ARCHITECTURES.
set -euo pipefail
root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
# ./check's compiler and flags, so that ccache has the objects.
export CXX=${CXX:-c++} CMAKE_ARGS="-DLATENTSWEEP_WERROR=ON ${CMAKE_ARGS:-}"

wheel=$("$root/scripts/wheel" --architectures "$1")
python=$root/build/wheel-tools/bin/python
cd "$folder"
unset PYTHONPATH
# With ./check's anndata, which the clean environments lack.
"$root/build/venv/bin/python" - <<'END'
import anndata, numpy, scipy.sparse

anndata.settings.allow_write_nullable_strings = True  # as pandas 3 holds text
random, kinds = numpy.random.default_rng(1), numpy.arange(90) // 30
counts = random.poisson(random.gamma(1, 3, (3, 40))[kinds]).astype("f4")
cells = anndata.AnnData(scipy.sparse.csr_matrix(counts))
cells.obs["kind"] = [f"type {kind}" for kind in kinds]
cells.write_h5ad("cells.h5ad")
END

# use ENVIRONMENT PIP-ARGUMENT...
use() {
  "$python" -m venv "$1"
  CCACHE_BASEDIR=$folder TMPDIR=$folder "$1/bin/pip" install --quiet --no-compile "${@:2}"
  mkdir "$1/work"
  cp cells.h5ad "$1/work"
  (cd "$1/work" && PATH=$folder/$1/bin:$PATH python -I - <"$root/tests/package/use_installed.py")
}

use wheel "$wheel"
# What is not carried is on any Linux, or is NVIDIA's. Only the plug-in may need the latter.
package=$(echo wheel/lib/python*/site-packages/latentsweep)
if env -u LD_LIBRARY_PATH ldd "$package"/{latentsweep,_core*.so} | grep '=>' | grep -vF "=> $folder/" |
  grep -vE '^\s*lib(c|m|dl|rt|pthread|resolv|z|gcc_s|stdc\+\+)\.so'; then
  echo "error: these libraries come from outside the wheel" >&2
  exit 1
fi

use git "git+file://$root@$(git -C "$root" rev-parse HEAD)" \
  --config-settings "cmake.define.LATENTSWEEP_CUDA_ARCHITECTURES=$1"
