// Stand-ins for cuBLAS's handles and products, against the real header. They refuse what the
// vendor's documentation refuses, and any matrix that does not lie wholly in device memory. They
// also refuse what would be slow or less exact than float32 sums on tensor cores.
#include <cublas_v2.h>

#include <bit>
#include <vector>

#include "tests/emulator/matrix.hpp"

using namespace latentsweep::emulator;

namespace {

constexpr int kFirstMajorWithTf32AndBfloat16 = 8;

// To the nearest with 10 bits of fraction, and ties to even, as cuBLAS's manual says.
float round_to_tf32(float value) {
  if (std::isnan(value)) return value;
  const auto word = std::bit_cast<std::uint32_t>(value);
  return std::bit_cast<float>((word + 0xFFF + (word >> 13 & 1)) & ~0x1FFFU);
}

class Bfloat16 {
 public:
  // To the nearest, and ties to even.
  explicit Bfloat16(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    bits_ = std::isnan(value) ? 0x7FFF : (word + 0x7FFF + (word >> 16 & 1)) >> 16;
  }
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits_} << 16); }

 private:
  std::uint16_t bits_;
};

template <class T>
struct Operand {
  Matrix<T> first;
  Size stride;
  bool transposed = false;

  Matrix<T> operator[](Size index) const {
    const Matrix<T> matrix = first.at(first.data + index * stride);
    matrix.require_device();
    return matrix;
  }

  // As the fastest kernels for tensor cores need it.
  bool aligned() const {
    const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(first.data) |
                                (first.leading | first.rows | stride) * sizeof(T);
    return bits % 16 == 0;
  }

  // op(matrix `index`), column-major and without gaps.
  template <class Sum>
  std::vector<Sum> factors(Size index, bool tf32) const {
    const Matrix<T> matrix = (*this)[index];
    matrix.note_read();
    std::vector<Sum> packed(matrix.rows * matrix.columns);
    for (Size j = 0; j < matrix.columns; ++j) {
      for (Size i = 0; i < matrix.rows; ++i) {
        const auto value = static_cast<Sum>(matrix(i, j));
        packed[transposed ? i * matrix.columns + j : j * matrix.rows + i] =
            tf32 ? round_to_tf32(value) : value;
      }
    }
    return packed;
  }
};

template <class T>
Operand<const T> input(const void* data, cublasOperation_t operation, int rows, int columns,
                       int leading, Size stride) {
  const bool transposed = operation != CUBLAS_OP_N;
  if (transposed) std::swap(rows, columns);
  return {{static_cast<const T*>(data), rows, columns, leading}, stride, transposed};
}

// With a `beta` of 0 the result is not read, and so may hold NaN.
template <class Sum, class Result>
void multiply(Sum alpha, const std::vector<Sum>& left, const std::vector<Sum>& right, Size inner,
              Sum beta, const Matrix<Result>& out) {
  if (beta != 0) out.note_read();
  std::vector<Sum> sums(out.rows);
  for (Size j = 0; j < out.columns; ++j) {
    std::ranges::fill(sums, 0);
    for (Size k = 0; k < inner; ++k) {
      const Sum factor = right[j * inner + k];
      for (Size i = 0; i < out.rows; ++i) sums[i] += factor * left[k * out.rows + i];
    }
    for (Size i = 0; i < out.rows; ++i) {
      out(i, j) = Result(alpha * sums[i] + (beta == 0 ? 0 : beta * static_cast<Sum>(out(i, j))));
    }
  }
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  synchronise_card();  // as it may on a card
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  synchronise_card();
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  handle->workspace_bytes = 0;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) return "no workspace";
  if (status == CUBLAS_STATUS_EXECUTION_FAILED) return "the launch failed";
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? "not emulated" : "invalid value";
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  if ((mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) != CUBLAS_DEFAULT_MATH) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  handle->reduces_in_float32 = mode != CUBLAS_DEFAULT_MATH;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  if (reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0 ||
      (bytes > 0 && !on_device(workspace, bytes))) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  handle->workspace_bytes = bytes;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType a_type,
                                          int lda, long long a_stride, const void* b,
                                          cudaDataType b_type, int ldb, long long b_stride,
                                          const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int count,
                                          cublasComputeType_t compute, cublasGemmAlgo_t /*algo*/) {
  // Without this much of its own, a recorded product would add allocations to the graph, or fail.
  constexpr std::size_t kLeastWorkspace = std::size_t{16} * 1024;
  if (handle->workspace_bytes < kLeastWorkspace && refuse_during_capture() != cudaSuccess) {
    return CUBLAS_STATUS_ALLOC_FAILED;
  }
  const bool tensor_cores = current_major() >= kFirstMajorWithTf32AndBfloat16;
  const bool tf32 = tensor_cores && compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  const auto queue = [&]<class Factor, class Sum, class Result>(Factor, Sum, Result) {
    const auto left = input<Factor>(a, transa, m, k, lda, a_stride);
    const auto right = input<Factor>(b, transb, k, n, ldb, b_stride);
    const Operand<Result> out{{static_cast<Result*>(c), m, n, ldc}, c_stride};
    const bool outputs_overlap = count > 1 && c_stride < out.first.extent();
    if (!left.first.well_formed() || !right.first.well_formed() || !out.first.well_formed() ||
        count < 0 || outputs_overlap || on_device(alpha, 1) || on_device(beta, 1)) {
      return CUBLAS_STATUS_INVALID_VALUE;
    }
    if ((tf32 || a_type == CUDA_R_16BF) && !(left.aligned() && right.aligned() && out.aligned())) {
      return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    const cudaError_t status = enqueue(handle->stream, [=, scale = *static_cast<const Sum*>(alpha),
                                                        kept = *static_cast<const Sum*>(beta)] {
      for (Size index = 0; index < count; ++index) {
        multiply(scale, left.template factors<Sum>(index, tf32),
                 right.template factors<Sum>(index, tf32), k, kept, out[index]);
      }
    });
    return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
  };
  // The rows of the documentation's table of types that the back end has a use for.
  const auto types = [&](cudaDataType factors, cudaDataType result) {
    return a_type == factors && b_type == factors && c_type == result;
  };
  const bool single = compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_PEDANTIC;
  if (types(CUDA_R_64F, CUDA_R_64F) && compute == CUBLAS_COMPUTE_64F) return queue(0.0, 0.0, 0.0);
  if (types(CUDA_R_32F, CUDA_R_32F) && (single || compute == CUBLAS_COMPUTE_32F_FAST_TF32)) {
    return queue(0.0F, 0.0F, 0.0F);
  }
  if (!tensor_cores || !single) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (types(CUDA_R_16BF, CUDA_R_32F)) return queue(Bfloat16(0), 0.0F, 0.0F);
  if (types(CUDA_R_16BF, CUDA_R_16BF) && handle->reduces_in_float32) {
    return queue(Bfloat16(0), 0.0F, Bfloat16(0));
  }
  return CUBLAS_STATUS_NOT_SUPPORTED;
}
