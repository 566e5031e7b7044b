// Every kernel at the self-test's small odd shapes: against the reference on each architecture, and
// against itself with other contents of fresh memory. The sanitizers' builds run these too.
#include <bit>

#include "bench/kernels/cases.hpp"
#include "kernels/devices.hpp"
#include "tests/emulator/planted.hpp"

namespace latentsweep::bench {
namespace {

using namespace kernels;
using enum emulator::Architecture;

// On one multiprocessor a few trials fill the card. On many they are split, and tiles are narrow.
constexpr int kMultiprocessors[] = {1, 132};

template <class Case, std::size_t kCount>
std::vector<Case> quick(const cases::Sized<Case> (&all)[kCount], std::vector<Case> more = {}) {
  for (const auto& [size, which] : all) {
    if (size == cases::quick) more.push_back(which);
  }
  return more;
}

// The additions have several tiles of rows, so that each fused width runs in both its forms.
std::vector<NetworkCase> fused_cases() {
  using enum Activation;
  std::vector<NetworkCase> all = quick(cases::kNetworks, {{{2, 2, 3, true, 5, 2, tanh}, 67, 2},
                                                          {{3, 1, 2, false, 13, 2, relu}, 67, 2},
                                                          {{2, 2, 3, true, 17, 2, tanh}, 35, 2},
                                                          {{2, 1, 3, true, 33, 2, relu}, 67, 1}});
  std::erase_if(all, [](const NetworkCase& which) { return which.shape.width > 64; });
  return all;
}

// The additions leave the first layer to cuBLAS, have a middle layer in bfloat16, and many rows.
std::vector<NetworkCase> wide_cases() {
  std::vector<NetworkCase> all =
      quick(cases::kNetworks, {{{33, 1, 2, false, 66, 1}, 5, 1},
                               {{2, 1, 3, true, 65, 3, Activation::tanh}, 5, 1, Precision::bf16},
                               {{5, 1, 9, false, 65, 1, Activation::tanh}, 41, 1}});
  std::erase_if(all, [](const NetworkCase& which) { return which.shape.width <= 64; });
  return all;
}

// The additions reach the kernels for up to 10 and 16 latent dimensions, and long sums.
std::vector<GplvmCase> gplvm_cases() {
  return quick(
      cases::kGplvms,
      {{{35, 3, 9, 5}, 1}, {{7, 3, 11, 3}, 1}, {{7, 3, 11, 3}, 1, 2}, {{1101, 2, 2, 3}, 1}});
}

class Kernels : public ::testing::TestWithParam<emulator::Architecture> {
 protected:
  template <class Case>
  static void expect_agreement(auto check, const std::vector<Case>& all, int multiprocessors = 2) {
    emulator::Setup setup = emulator::initial_setup();
    setup.cards = {{.architecture = GetParam(), .multiprocessors = multiprocessors}};
    const emulator::ScopedSetup machine(setup);
    const auto tested = open_cuda(0);
    const auto trusted = open_reference();
    EXPECT_FALSE(all.empty());
    for (const Case& which : all) {
      EXPECT_NO_THROW(check({*tested, *trusted}, which))
          << case_text(which) << ", on " << multiprocessors << " multiprocessors";
    }
  }
};

TEST_P(Kernels, Fused) {
  expect_agreement(check_gradient, fused_cases());
  for (const int count : kMultiprocessors) expect_agreement(check_training, fused_cases(), count);
}

TEST_P(Kernels, Wide) {
  for (const int count : kMultiprocessors) expect_agreement(check_gradient, wide_cases(), count);
  expect_agreement(check_training, wide_cases());
}

TEST_P(Kernels, Gplvm) {
  expect_agreement(check_psi, gplvm_cases());
  expect_agreement(check_elbo, gplvm_cases());
}

TEST_P(Kernels, Lbfgs) {
  expect_agreement(check_lbfgs, quick(cases::kFits));
}

TEST_P(Kernels, Probes) {
  expect_agreement(check_probes, quick(cases::kProbes));
}

TEST_P(Kernels, Mixtures) {
  expect_agreement(check_mixtures, quick(cases::kMixtures));
}

// The program's tests run all the self-test's checks of steadiness, on one card. Saving copies
// whole arrays, so each form of the kernels must have written them.
TEST_P(Kernels, Restoring) {
  for (const int count : kMultiprocessors) {
    expect_agreement(check_restoring, quick(cases::kSteadyNetworks), count);
  }
  expect_agreement(check_restoring, quick(cases::kSteadyFits));
}

constexpr const char* kNames[] = {"t4", "a100", "rtx4090", "h100"};
INSTANTIATE_TEST_SUITE_P(, Kernels, ::testing::Values(t4, a100, rtx4090, h100),
                         [](const auto& on) { return kNames[on.index]; });

// From 32,768 parameters, blocks share a step of L-BFGS.
constexpr GplvmCase kLongFit{{1025, 1, 16, 1}};

TEST(SlowKernels, LbfgsSplitBetweenBlocks) {
  EXPECT_NO_THROW(check_lbfgs({*open_cuda(0), *open_reference()}, kLongFit));
}

// LATENTSWEEP_EMULATOR=seed=N draws other shapes.
TEST(SlowKernels, RandomShapesOnRandomCards) {
  emulator::Setup setup = emulator::initial_setup();
  Draws draws(setup.seed);
  const auto up_to = [&](int most) { return 1 + below(draws.word(), most); };
  for (int turn = 0; turn < 6; ++turn) {
    setup.cards = {{.architecture = static_cast<emulator::Architecture>(up_to(4) - 1),
                    .multiprocessors = up_to(12)}};
    const emulator::ScopedSetup machine(setup);
    const auto expect = [&](auto check, const auto& which) {
      EXPECT_NO_THROW(check({*open_cuda(0), *open_reference()}, which))
          << case_text(which) << ", in turn " << turn;
    };
    const NetworkCase network{{up_to(40), up_to(5), up_to(20), up_to(2) == 1, up_to(4 << turn),
                               up_to(4), Activation::tanh},
                              up_to(150),
                              up_to(2),
                              static_cast<Precision>(up_to(3) - 1)};
    expect(check_gradient, network);
    expect(check_training, network);
    expect(check_elbo,
           GplvmCase{{8 + up_to(90), 2 + up_to(20), up_to(20), up_to(40)}, up_to(2), up_to(3)});
    expect(check_mixtures, MixtureCase{{20 + up_to(200), up_to(12), up_to(9),
                                        static_cast<Covariance>(up_to(4) - 1)},
                                       up_to(3)});
  }
}

struct Bits {
  void add(double number) { words.push_back(std::bit_cast<std::uint64_t>(number)); }

  template <class... Lists>
  void add_all(const Lists&... lists) {
    (std::ranges::for_each(lists, [this](double number) { add(number); }), ...);
  }

  std::vector<std::uint64_t> words;
};

void record(const Backend& backend, const NetworkCase& which, Bits& bits) {
  const std::vector data{RandomContrastive(which.shape, which.rows + 2, 1)};
  const auto batch = backend.contrastive(which.shape, {which.rows, 1e-3, which.precision},
                                         problems_of(data, which.trials));
  for (const TrainingProgress& progress : batch->train(2)) bits.add(progress.loss);
  const std::vector pairs(which.trials, data[0].pairs());
  for (const ContrastiveEvaluation& one : batch->evaluate(pairs, Gradient::compute)) {
    bits.add(one.loss);
    bits.add_all(one.y, one.r_positive, one.r_negative, one.gradient);
  }
  bits.add_all(batch->weights(which.trials - 1));
}

void record(const Backend& backend, const GplvmCase& which, Bits& bits) {
  const ObservedCells cells = random_cells(which.shape, which.patterns);
  std::vector data(2, RandomGplvm(which.shape, cells, 1));
  if (which.singular) data[1].jitter = -10;
  const auto batch = backend.gplvm(which.shape, cells, problems_of(data, which.trials));
  for (const PsiStatistics& one : batch->psi()) bits.add_all(one.psi0, one.psi1, one.psi2);
  bits.add_all(batch->elbo()[0].gradient);
  for (int call = 0; call < 2; ++call) bits.add(batch->optimise(2, 3)[0].value);
  bits.add_all(batch->parameters(which.trials - 1));
}

void record(const Backend& backend, const ProbeCase& which, Bits& bits) {
  const std::vector data{RandomProbe(which.shape, 1)};
  for (const ProbeResult& one :
       backend.probe(which.shape, std::vector{0.05}, problems_of(data, which.trials))) {
    for (const PairProbe& pair : one.pairs)
      bits.add_all(std::array{pair.gamma, pair.jacobian_cross});
    for (const PointProbe& point : one.points) bits.add(point.leakage);
  }
}

void record(const Backend& backend, const MixtureCase& which, Bits& bits) {
  const std::vector data{RandomMixture(which.shape, which.starts, 1)};
  for (const MixtureResult& one : backend.mixtures(problems_of(data, which.trials))) {
    bits.add_all(one.log_likelihoods, one.partition.clusters, one.partition.probabilities);
  }
}

// The fill is also the seed, so the order of blocks, warps and lanes differs too.
template <class Case>
void expect_same_bits(const std::vector<Case>& all, int multiprocessors = 2) {
  for (const Case& which : all) {
    const auto run = [&](std::uint8_t fill) {
      const emulator::ScopedSetup machine(
          {.cards = {{.multiprocessors = multiprocessors}}, .fill = fill, .seed = fill});
      Bits bits;
      record(*open_cuda(0), which, bits);
      return bits.words;
    };
    EXPECT_EQ(run(cuda::kFiniteFills.first), run(cuda::kFiniteFills.second)) << case_text(which);
  }
}

TEST(TwoFills, Fused) {
  for (const int count : kMultiprocessors) expect_same_bits(fused_cases(), count);
}

TEST(TwoFills, Wide) {
  for (const int count : kMultiprocessors) expect_same_bits(wide_cases(), count);
}

TEST(TwoFills, Gplvm) {
  expect_same_bits(gplvm_cases());
  expect_same_bits(std::vector{kLongFit});
}

TEST(TwoFills, ProbesAndMixtures) {
  expect_same_bits(quick(cases::kProbes));
  expect_same_bits(quick(cases::kMixtures));
}

}  // namespace
}  // namespace latentsweep::bench
