// The part of CUDA's warp matrix functions that the kernels use: 16×16×8 products in TF32.
//
// The manual leaves open which lane holds which entry. Here each type has a scrambled order of its
// own, so a kernel that assumes one gives wrong results. emulator.hpp includes this last.
#pragma once

#include <array>
#include <bit>

// NOLINTBEGIN(readability-identifier-naming): CUDA's names
namespace nvcuda::wmma {

struct matrix_a {
  static constexpr int kRows = 16, kColumns = 8, kScramble = 37;
};
struct matrix_b {
  static constexpr int kRows = 8, kColumns = 16, kScramble = 11;
};
struct accumulator {
  static constexpr int kRows = 16, kColumns = 16, kScramble = 73;
};
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };
namespace precision {
struct tf32;
}

template <class Use, int kM, int kN, int kK, class T, class Layout = void>
struct fragment {
  static_assert(kM == 16 && kN == 16 && kK == 8);
  static constexpr int num_elements = Use::kRows * Use::kColumns / 32;

  // Counted row by row.
  static int entry(unsigned lane, int i) {
    return (i * 32 + static_cast<int>(lane)) * Use::kScramble % (32 * num_elements);
  }

  // Calls use(element, its place in memory).
  template <class Self, class Number, class Visit>
  static void visit(Self& self, Number* data, unsigned stride, bool by_rows, int line, Visit use) {
    const auto address = reinterpret_cast<std::uintptr_t>(data);
    if (address % 32 != 0 || stride % 4 != 0)
      latentsweep::emulator::trap("a fragment's matrix is misaligned");
    const std::uint64_t* all = latentsweep::emulator::exchange_in_warp(0xFFFFFFFF, address, line);
    if (all[0] != address)
      latentsweep::emulator::trap("the lanes of a warp name different matrices");
    for (int i = 0; i < num_elements; ++i) {
      const std::size_t row = entry(threadIdx.x % 32, i) / Use::kColumns;
      const std::size_t column = entry(threadIdx.x % 32, i) % Use::kColumns;
      use(self.x[i], data[by_rows ? row * stride + column : column * stride + row]);
    }
  }

  // All the warp's entries. Tensor cores ignore the bits beyond TF32's.
  std::array<float, std::size_t{32} * num_elements> gathered(int line) const {
    std::array<float, std::size_t{32} * num_elements> whole;
    for (int i = 0; i < num_elements; i += 2) {
      const std::uint64_t* all = latentsweep::emulator::exchange_in_warp(
          0xFFFFFFFF, std::bit_cast<std::uint64_t>(std::array{x[i], x[i + 1]}) & 0xFFFFE000FFFFE000,
          line);
      for (unsigned lane = 0; lane < 32; ++lane) {
        const auto two = std::bit_cast<std::array<float, 2>>(all[lane]);
        whole[entry(lane, i)] = two[0];
        whole[entry(lane, i + 1)] = two[1];
      }
    }
    return whole;
  }

  float x[num_elements];
};

using Sums = fragment<accumulator, 16, 16, 8, float>;

// To the nearest, with ties away from zero, as cvt.rna does.
inline float __float_to_tf32(float value) {
  return std::isnan(value)
             ? value
             : std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x1000) & ~0x1FFFU);
}

inline void fill_fragment(Sums& sums, float value) {
  for (float& entry : sums.x) entry = value;
}

template <class Use, class Layout>
void load_matrix_sync(fragment<Use, 16, 16, 8, precision::tf32, Layout>& part, const float* from,
                      unsigned stride, int line = __builtin_LINE()) {
  part.visit(part, from, stride, std::is_same_v<Layout, row_major>, line,
             [](float& to, float value) { to = value; });
}

inline void load_matrix_sync(Sums& sums, const float* from, unsigned stride, layout_t layout,
                             int line = __builtin_LINE()) {
  Sums::visit(sums, from, stride, layout == mem_row_major, line,
              [](float& to, float value) { to = value; });
}

inline void store_matrix_sync(float* into, const Sums& sums, unsigned stride, layout_t layout,
                              int line = __builtin_LINE()) {
  Sums::visit(sums, into, stride, layout == mem_row_major, line,
              [](float value, float& to) { to = value; });
}

template <class Left, class Right>
void mma_sync(Sums& out, const Left& left, const Right& right, const Sums& sums,
              int line = __builtin_LINE()) {
  const auto a = left.gathered(line);
  const auto b = right.gathered(line);
  for (int i = 0; i < Sums::num_elements; ++i) {
    const int entry = Sums::entry(threadIdx.x % 32, i);
    float sum = sums.x[i];
    for (int k = 0; k < 8; ++k) sum += a[entry / 16 * 8 + k] * b[k * 16 + entry % 16];
    out.x[i] = sum;
  }
}

}  // namespace nvcuda::wmma
// NOLINTEND(readability-identifier-naming)
