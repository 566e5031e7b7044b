// sample_pair of kernels/shared/sampling.hpp, with a Philox block in each 64-bit lane.
#if defined(LATENTSWEEP_CPU_SAMPLING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_SAMPLING_INL
#undef LATENTSWEEP_CPU_SAMPLING_INL
#else
#define LATENTSWEEP_CPU_SAMPLING_INL
#endif

#include <cstdint>

#include "kernels/cpu/vectors-inl.hpp"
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

// Draws `count` slots of a step, from the even slot `first`. The outputs need room for `count`
// rounded up to a cache line.
HWY_NOINLINE inline void sample_pairs(PhiloxKey key, Index step, Index first, Index count,
                                      std::int32_t rows, const PartnerRange* partners,
                                      std::int32_t* row_out, std::int32_t* partner_out) {
  using Words = Vec<std::uint64_t>;
  const Tag<std::uint64_t> tag;
  const auto pack = [](Words low, Words high, std::int32_t* to) LATENTSWEEP_INLINED {
    const Words both =
        hn::Or(hn::And(low, splat<std::uint64_t>(0xFFFFFFFF)), hn::ShiftLeft<32>(high));
    hwy::CopyBytes<sizeof(both)>(&both, to);
  };
  for (Index slot = 0; slot < count; slot += 2 * kLanes<std::uint64_t>) {
    Words a = hn::Iota(tag, static_cast<std::uint64_t>((first + slot) / 2));
    Words b = splat<std::uint64_t>(step);
    Words c = hn::Zero(tag);
    Words d = hn::Zero(tag);
#pragma GCC unroll 10
    for (std::uint32_t round = 0; round < kPhiloxRounds; ++round) {
      const Words from_a = wide_product(a, kPhiloxMultiplierA);
      const Words from_c = wide_product(c, kPhiloxMultiplierC);
      a = hn::ShiftRight<32>(from_c) ^ b ^
          splat<std::uint64_t>(key.low + round * kPhiloxKeyStepLow);
      c = hn::ShiftRight<32>(from_a) ^ d ^
          splat<std::uint64_t>(key.high + round * kPhiloxKeyStepHigh);
      b = from_c;
      d = from_a;
    }
    const auto any_row = [=](Words word) LATENTSWEEP_INLINED {
      return hn::ShiftRight<32>(wide_product(word, rows));
    };
    pack(any_row(a), any_row(c), row_out + slot);
    pack(partners ? b : any_row(b), partners ? d : any_row(d), partner_out + slot);
  }
  for (Index slot = 0; slot < count && partners != nullptr; ++slot) {
    const PartnerRange range = partners[row_out[slot]];
    partner_out[slot] = range.first + below(partner_out[slot], range.count);
  }
}

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
