// Stand-ins for the triangular solves and Cholesky, against the real headers. They refuse what the
// vendor's documentation refuses, and any matrix that does not lie wholly in device memory.
#include <cublas_v2.h>
#include <cusolverDn.h>

#include "tests/emulator/matrix.hpp"

using namespace latentsweep::emulator;

struct cusolverDnContext {
  cudaStream_t stream = nullptr;
};

namespace {

// Solves Lx = b or Lᵀx = b in place, reading only the lower triangle.
void substitute(const Matrix<const double>& l, bool transposed, double* x, Size stride) {
  for (Size step = 0; step < l.rows; ++step) {
    const Size i = transposed ? l.rows - 1 - step : step;
    double rest = x[i * stride];
    for (Size k = transposed ? i + 1 : 0; k < (transposed ? l.rows : i); ++k) {
      rest -= (transposed ? l(k, i) : l(i, k)) * x[k * stride];
    }
    x[i * stride] = rest / l(i, i);
  }
}

// Returns the order of the first minor that is not positive definite, or 0.
int factorise(const Matrix<double>& a) {
  for (Size j = 0; j < a.rows; ++j) {
    // The real one uses the other triangle as workspace.
    for (Size i = 0; i < j; ++i) a(i, j) = NAN;
    for (Size k = 0; k < j; ++k) {
      for (Size i = j; i < a.rows; ++i) a(i, j) -= a(i, k) * a(j, k);
    }
    if (!(a(j, j) > 0)) return static_cast<int>(j + 1);
    a(j, j) = std::sqrt(a(j, j));
    for (Size i = j + 1; i < a.rows; ++i) a(i, j) /= a(j, j);
  }
  return 0;
}

void count_matrices(int count) {
  const std::lock_guard lock(machine().mutex);
  machine().cards[current_card].counts.matrices += count;
}

bool device_list(const void* pointers, int count) {
  return on_device(pointers, count * sizeof(void*));
}

}  // namespace

cublasStatus_t cublasDtrsmBatched(cublasHandle_t handle, cublasSideMode_t side,
                                  cublasFillMode_t uplo, cublasOperation_t trans,
                                  cublasDiagType_t diag, int m, int n, const double* alpha,
                                  const double* const a[], int lda, double* const b[], int ldb,
                                  int count) {
  const bool left = side == CUBLAS_SIDE_LEFT;
  const Matrix<const double> triangle{nullptr, left ? m : n, left ? m : n, lda};
  const Matrix<double> target{nullptr, m, n, ldb};
  if (!triangle.well_formed() || !target.well_formed() || count < 0 || !device_list(a, count) ||
      !device_list(b, count) || on_device(alpha, 1)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (uplo != CUBLAS_FILL_MODE_LOWER || diag != CUBLAS_DIAG_NON_UNIT || *alpha != 1) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const cudaError_t status = enqueue(handle->stream, [=] {
    count_matrices(count);
    for (int index = 0; index < count; ++index) {
      const Matrix<const double> l = triangle.at(a[index]);
      const Matrix<double> x = target.at(b[index]);
      l.require_device();
      x.require_device();
      l.note_read(Part::lower_triangle);
      x.note_read();
      // X·op(L) = B is op(L)ᵀ·Xᵀ = Bᵀ, row by row.
      for (int line = 0; line < (left ? n : m); ++line) {
        substitute(l, left == (trans != CUBLAS_OP_N), left ? &x(0, line) : &x(line, 0),
                   left ? 1 : ldb);
      }
    }
  });
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  synchronise_card();  // as it may on a card
  *handle = new cusolverDnContext;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  synchronise_card();
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDpotrfBatched(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                         double* a[], int lda, int* info, int count) {
  const Matrix<double> shape{nullptr, n, n, lda};
  if (!shape.well_formed() || count < 1 || !device_list(a, count) ||
      !on_device(info, count * sizeof(int))) {
    return CUSOLVER_STATUS_INVALID_VALUE;
  }
  if (uplo != CUBLAS_FILL_MODE_LOWER) return CUSOLVER_STATUS_NOT_SUPPORTED;
  if (refuse_during_capture() != cudaSuccess) return CUSOLVER_STATUS_EXECUTION_FAILED;
  const cudaError_t status = enqueue(handle->stream, [=] {
    count_matrices(count);
    for (int index = 0; index < count; ++index) {
      shape.at(a[index]).require_device();
      shape.at(a[index]).note_read(Part::lower_triangle);
      info[index] = factorise(shape.at(a[index]));
    }
  });
  return status == cudaSuccess ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_EXECUTION_FAILED;
}
