// The draws of kernels/shared/sampling.hpp, with a Philox block in each 64-bit lane.
#if defined(LATENTSWEEP_CPU_SAMPLING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_SAMPLING_INL
#undef LATENTSWEEP_CPU_SAMPLING_INL
#else
#define LATENTSWEEP_CPU_SAMPLING_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cstdint>
#include <numbers>

#include "kernels/cpu/products-inl.hpp"
#include "kernels/shared/sampling.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

// Only the low half of a lane counts; the multiplication ignores what collects in the high half.
HWY_INLINE Vec<std::uint64_t> wide_product(Vec<std::uint64_t> a, std::uint32_t b) {
#if HWY_TARGET == HWY_SCALAR
  return splat(std::uint64_t{static_cast<std::uint32_t>(hn::GetLane(a))} * b);
#else
  return hn::MulEven(hn::BitCast(Tag<std::uint32_t>(), a), splat(b));
#endif
}

struct PhiloxLanes {
  Vec<std::uint64_t> a, b, c, d;
};

// The blocks of the slots from the even one `slot`. `part` is the counter's third word.
HWY_INLINE PhiloxLanes philox_lanes(PhiloxKey key, Index step, Index slot, Index part) {
  using Words = Vec<std::uint64_t>;
  const Tag<std::uint64_t> tag;
  Words a = hn::Iota(tag, static_cast<std::uint64_t>(slot / 2));
  Words b = splat<std::uint64_t>(step);
  Words c = splat<std::uint64_t>(part);
  Words d = hn::Zero(tag);
#pragma GCC unroll 10
  for (std::uint32_t round = 0; round < kPhiloxRounds; ++round) {
    const Words from_a = wide_product(a, kPhiloxMultiplierA);
    const Words from_c = wide_product(c, kPhiloxMultiplierC);
    a = hn::ShiftRight<32>(from_c) ^ b ^ splat<std::uint64_t>(key.low + round * kPhiloxKeyStepLow);
    c = hn::ShiftRight<32>(from_a) ^ d ^
        splat<std::uint64_t>(key.high + round * kPhiloxKeyStepHigh);
    b = from_c;
    d = from_a;
  }
  return {a, b, c, d};
}

// Stores the even and the odd slots' words in turn.
HWY_INLINE void store_words(Vec<std::uint64_t> even, Vec<std::uint64_t> odd, std::int32_t* to) {
  const auto both = hn::Or(hn::And(even, splat<std::uint64_t>(0xFFFFFFFF)), hn::ShiftLeft<32>(odd));
  hwy::CopyBytes<sizeof(both)>(&both, to);
}

// Draws `count` slots of a step, from the even slot `first`. The outputs need room for `count`
// rounded up to a cache line.
HWY_NOINLINE inline void sample_pairs(PhiloxKey key, Index step, Index first, Index count,
                                      std::int32_t rows, const PartnerRange* partners,
                                      std::int32_t* row_out, std::int32_t* partner_out) {
  for (Index slot = 0; slot < count; slot += 2 * kLanes<std::uint64_t>) {
    const auto [a, b, c, d] = philox_lanes(key, step, first + slot, 0);
    const auto any_row = [=](Vec<std::uint64_t> word) LATENTSWEEP_INLINED {
      return hn::ShiftRight<32>(wide_product(word, rows));
    };
    store_words(any_row(a), any_row(c), row_out + slot);
    store_words(partners ? b : any_row(b), partners ? d : any_row(d), partner_out + slot);
  }
  for (Index slot = 0; slot < count && partners != nullptr; ++slot) {
    const PartnerRange range = partners[row_out[slot]];
    partner_out[slot] = range.first + below(partner_out[slot], range.count);
  }
}

// Adds noise to `count` slots from the even slot `first`, whose x has a row for each column.
HWY_NOINLINE inline void add_noise(PhiloxKey key, Index step, Index first, Index count,
                                   Index columns, float deviation, Rows<float> x) {
  constexpr Index kSlots = 2 * kLanes<std::uint64_t>;  // a vector of floats, or two scalars
  constexpr float kPi = std::numbers::pi_v<float>;
  const Tag<float> tag;
  const auto uniform = [=](const std::int32_t* words) LATENTSWEEP_INLINED {
    const auto bits =
        hn::ShiftRight<32 - kUniformBits>(hn::BitCast(Tag<std::uint32_t>(), load(words)));
    return (hn::ConvertTo(tag, hn::BitCast(Tag<std::int32_t>(), bits)) + splat(0.5F)) *
           splat(1.0F / (1 << kUniformBits));
  };
  for (Index column = 0; column < columns; column += 2) {
    for (Index slot = 0; slot < count; slot += kSlots) {
      const auto [a, b, c, d] = philox_lanes(key, step, first + slot, column / 2 + 1);
      std::int32_t radii[kSlots];
      std::int32_t turns[kSlots];
      store_words(a, c, radii);
      store_words(b, d, turns);
      for (Index n = 0; n < kSlots; n += kLanes<float>) {
        // Half a turn back, where the polynomials are best, flips both signs.
        const Vec<float> angle = hn::MulAdd(uniform(turns + n), splat(2 * kPi), splat(-kPi));
        const Vec<float> length =
            splat(-deviation) * hn::Sqrt(splat(-2.0F) * hn::Log(tag, uniform(radii + n)));
        add_to(x[column] + slot + n, length * hn::Cos(tag, angle));
        if (column + 1 < columns) add_to(x[column + 1] + slot + n, length * hn::Sin(tag, angle));
      }
    }
  }
}

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
