// The two register-tiled matrix products that carry nearly all of the CPU's arithmetic. In both,
// the vectorised dimension is a whole number of vectors and the others may have any size.
#if defined(LATENTSWEEP_CPU_PRODUCTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_PRODUCTS_INL
#undef LATENTSWEEP_CPU_PRODUCTS_INL
#else
#define LATENTSWEEP_CPU_PRODUCTS_INL
#endif

#include <type_traits>

#include "kernels/cpu/vectors-inl.hpp"
#include "kernels/shared/cancellation.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

// Vectors across a register tile: six rows of them, and the operands, fill the register file.
inline constexpr Index kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2;

// A product with a matrix of more entries goes in pieces, between which it can be cancelled. The
// tiles, and so the results, stay the same.
inline constexpr Index kLargeMatrix = Index{1} << 17;

// A matrix that is read one number at a time, so either orientation costs the same.
template <class T>
struct Strided {
  T* data;
  Index row_stride;
  Index column_stride = 1;

  HWY_INLINE T& operator()(Index i, Index j) const {
    return data[i * row_stride + j * column_stride];
  }
  HWY_INLINE Strided from(Index i, Index j) const {
    return {&(*this)(i, j), row_stride, column_stride};
  }
  HWY_INLINE Strided transposed() const { return {data, column_stride, row_stride}; }
};

// A matrix that is read along its rows in vectors.
template <class T>
struct Rows {
  T* data;
  Index stride;

  HWY_INLINE T* operator[](Index i) const { return data + i * stride; }
};

template <class T>
HWY_INLINE Rows<T> rows_of(const Buffer<T>& buffer, Index first = 0) {
  return {buffer.row(first), buffer.stride()};
}

template <class T>
HWY_INLINE Strided<T> entries_of(const Buffer<T>& buffer, Index first = 0) {
  return {buffer.row(first), buffer.stride()};
}

template <Index kRows, Index kVectors, class T, class Start, class Finish>
HWY_INLINE void product_tile(Index row, Index column, Index depth, Strided<T> a, Rows<T> b,
                             const Start& start, const Finish& finish) {
  Vec<T> sums[kRows][kVectors];
#pragma GCC unroll 6
  for (Index i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
    for (Index j = 0; j < kVectors; ++j) sums[i][j] = start(row + i, column + j * kLanes<T>);
  }
  const T* left = &a(row, 0);
  const T* right = b.data + column;
  for (Index k = 0; k < depth; ++k, left += a.column_stride, right += b.stride) {
    Vec<T> vectors[kVectors];
#pragma GCC unroll 4
    for (Index j = 0; j < kVectors; ++j) vectors[j] = load(right + j * kLanes<T>);
#pragma GCC unroll 6
    for (Index i = 0; i < kRows; ++i) {
      const Vec<T> factor = splat(left[i * a.row_stride]);
#pragma GCC unroll 4
      for (Index j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(factor, vectors[j], sums[i][j]);
    }
  }
#pragma GCC unroll 6
  for (Index i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
    for (Index j = 0; j < kVectors; ++j) finish(row + i, column + j * kLanes<T>, sums[i][j]);
  }
}

template <Index kVectors, class T, class Start, class Finish>
HWY_INLINE void product_panel(Index rows, Index column, Index depth, Strided<T> a, Rows<T> b,
                              const Start& start, const Finish& finish) {
  Index row = 0;
  // A single row waits on its own sums, and takes as long as four. The GPLVM's products have a row
  // for each of a few latents, so there an odd count begins with an odd tile.
  if constexpr (std::is_same_v<T, double>) {
    if (rows == 3 || rows == 7) {
      product_tile<3, kVectors>(0, column, depth, a, b, start, finish);
      row = 3;
    } else if (rows % 2 == 1 && rows > 1) {
      product_tile<5, kVectors>(0, column, depth, a, b, start, finish);
      row = 5;
    }
  }
  // Eight or nine rows go better as fours than as a six and single rows.
  for (; rows - row >= 6 && (rows - row) / 2 != 4; row += 6) {
    product_tile<6, kVectors>(row, column, depth, a, b, start, finish);
  }
  for (; rows - row >= 4; row += 4) {
    product_tile<4, kVectors>(row, column, depth, a, b, start, finish);
  }
  for (; row < rows; ++row) product_tile<1, kVectors>(row, column, depth, a, b, start, finish);
}

template <class T, class Start, class Finish>
HWY_NOINLINE void product_from(Index rows, Index first, Index columns, Index depth,
                               const Strided<T>& left, const Rows<T>& right,
                               const Start& start_from, const Finish& finish_with) {
  const Strided<T> a = left;
  const Rows<T> b = right;
  const Start start = start_from;
  const Finish finish = finish_with;
  constexpr Index kPanel = kTileVectors * kLanes<T>;
  Index column = first;
  for (; column + kPanel <= columns; column += kPanel) {
    product_panel<kTileVectors>(rows, column, depth, a, b, start, finish);
  }
  if (kTileVectors > 2 && column + 2 * kLanes<T> <= columns) {
    product_panel<2>(rows, column, depth, a, b, start, finish);
    column += 2 * kLanes<T>;
  }
  for (; column < columns; column += kLanes<T>) {
    product_panel<1>(rows, column, depth, a, b, start, finish);
  }
}

// Calls finish(i, j, start(i, j) + Σₖ a(i, k)·b[k][j…]) for each row i and each vector of columns
// j. The two callbacks fuse biases, activations and accumulation into the product. They should
// capture by value: a vector store may alias anything, so what lies behind a reference is read
// again.
template <class T, class Start, class Finish>
HWY_INLINE void product(Index rows, Index columns, Index depth, const Strided<T>& a,
                        const Rows<T>& b, const Start& start, const Finish& finish) {
  constexpr Index kPanel = kTileVectors * kLanes<T>;
  Index first = 0;
  for (; HWY_UNLIKELY(rows * depth > kLargeMatrix) && first + kPanel < columns; first += kPanel) {
    stop_if_cancelled();
    product_from(rows, first, first + kPanel, depth, a, b, start, finish);
  }
  product_from(rows, first, columns, depth, a, b, start, finish);
}

template <class T>
struct FromZero {
  HWY_INLINE Vec<T> operator()(Index /*i*/, Index /*j*/) const { return hn::Zero(Tag<T>()); }
};

// out = scale·a·b
template <class T>
void multiply(Index rows, Index columns, Index depth, Strided<T> a, Rows<T> b, Rows<T> out,
              T scale = 1) {
  product(rows, columns, depth, a, b, FromZero<T>(),
          [=](Index i, Index j, Vec<T> sum)
              LATENTSWEEP_INLINED { store(out[i] + j, sum * splat(scale)); });
}

// out += a·b. Rows of `out` may be shorter than a whole number of vectors if those of b end in
// zeros.
template <class T>
void multiply_add(Index rows, Index columns, Index depth, Strided<T> a, Rows<T> b, Rows<T> out) {
  product(rows, columns, depth, a, b, FromZero<T>(),
          [=](Index i, Index j, Vec<T> sum) LATENTSWEEP_INLINED { add_to(out[i] + j, sum); });
}

template <Index kLeft, Index kRight, class T>
HWY_INLINE void dots_tile(Index length, Rows<T> a, Rows<T> b, Strided<T> out) {
  Vec<T> sums[kLeft * kRight];
#pragma GCC unroll 16
  for (Vec<T>& sum : sums) sum = hn::Zero(Tag<T>());
  for (Index n = 0; n < length; n += kLanes<T>) {
    Vec<T> left[kLeft];
#pragma GCC unroll 4
    for (Index i = 0; i < kLeft; ++i) left[i] = load(a[i] + n);
#pragma GCC unroll 8
    for (Index j = 0; j < kRight; ++j) {
      const Vec<T> right = load(b[j] + n);
#pragma GCC unroll 4
      for (Index i = 0; i < kLeft; ++i) {
        sums[i * kRight + j] = hn::MulAdd(left[i], right, sums[i * kRight + j]);
      }
    }
  }
  HWY_ALIGN T totals[round_up(kLeft * kRight, kLanes<T>)];
  sum_each<T>(sums, totals);
  if (kRight <= kLanes<T> && out.column_stride == 1) {
    const hn::CappedTag<T, kRight> row;
#pragma GCC unroll 4
    for (Index i = 0; i < kLeft; ++i) {
      hn::StoreU(hn::LoadU(row, &out(i, 0)) + hn::LoadU(row, totals + i * kRight), row, &out(i, 0));
    }
    return;
  }
#pragma GCC unroll 4
  for (Index i = 0; i < kLeft; ++i) {
#pragma GCC unroll 8
    for (Index j = 0; j < kRight; ++j) out(i, j) += totals[i * kRight + j];
  }
}

// Covers the rows of b with tiles of kRight, and what is left with ever narrower ones.
template <Index kLeft, Index kRight, class T>
HWY_INLINE void dots_panel(Index b_rows, Index length, Rows<T> a, Rows<T> b, Strided<T> out) {
  Index j = 0;
  for (; j + kRight <= b_rows; j += kRight) {
    dots_tile<kLeft, kRight>(length, a, {b[j], b.stride}, out.from(0, j));
  }
  if constexpr (kRight > 1) {
    if (j == b_rows) return;
    dots_panel<kLeft, kRight / 2>(b_rows - j, length, a, {b[j], b.stride}, out.from(0, j));
  }
}

template <class T>
HWY_NOINLINE void dots_in_tiles(Index a_rows, Index b_rows, Index length, Rows<T> a, Rows<T> b,
                                const Strided<T>& sums) {
  constexpr Index kLeft = kTileVectors == 4 ? 4 : 3;
  const Strided<T> out = sums;
  Index i = 0;
  // Four rows go better as twos than as a three and a single row.
  for (; a_rows - i >= kLeft && (kLeft == 4 || a_rows - i != 4); i += kLeft) {
    dots_panel<kLeft, 4>(b_rows, length, {a[i], a.stride}, b, out.from(i, 0));
  }
  for (; a_rows - i >= 2; i += 2) {
    dots_panel<2, 4>(b_rows, length, {a[i], a.stride}, b, out.from(i, 0));
  }
  if (i < a_rows) dots_panel<1, 8>(b_rows, length, {a[i], a.stride}, b, out.from(i, 0));
}

// out(i, j) += Σₙ a[i][n]·b[j][n]: the product that sums along the vectors. Of a few rows and many,
// the few go better as a.
template <class T>
HWY_INLINE void add_dots(Index a_rows, Index b_rows, Index length, Rows<T> a, Rows<T> b,
                         const Strided<T>& out) {
  constexpr Index kPiece = 48;  // whole tiles on every target
  Index i = 0;
  for (; HWY_UNLIKELY(a_rows * b_rows > kLargeMatrix) && i + 2 * kPiece < a_rows; i += kPiece) {
    stop_if_cancelled();
    dots_in_tiles(kPiece, b_rows, length, Rows<T>{a[i], a.stride}, b, out.from(i, 0));
  }
  dots_in_tiles(a_rows - i, b_rows, length, Rows<T>{a[i], a.stride}, b, out.from(i, 0));
}

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
