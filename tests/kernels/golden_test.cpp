// Every back end against the values that GPy and PyTorch computed.
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/kernels/backends.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;
using nlohmann::json;

std::vector<std::pair<std::string, json>> golden_cases(const std::string& prefix) {
  std::vector<std::pair<std::string, json>> cases;
  for (const auto& entry :
       std::filesystem::directory_iterator(LATENTSWEEP_SOURCE_DIR "/tests/golden")) {
    const std::string name = entry.path().stem().string();
    if (name.starts_with(prefix))
      cases.emplace_back(name, json::parse(std::ifstream(entry.path())));
  }
  return cases;
}

// All numbers under `value`, in the order of our flat arrays.
template <class Number = double>
std::vector<Number> flat(const json& value) {
  if (value.is_number()) return {value.get<Number>()};
  std::vector<Number> numbers;
  for (const json& part : value.is_object() ? json::array({value["w"], value["b"]}) : value) {
    const std::vector<Number> inner = flat<Number>(part);
    numbers.insert(numbers.end(), inner.begin(), inner.end());
  }
  return numbers;
}

// Compares consecutive stretches of one flat array with golden arrays.
template <class Number>
class Stretches {
 public:
  explicit Stretches(const std::vector<Number>& values) : rest_(values) {}

  double error_of_next(const json& golden) {
    const std::vector<double> expected = flat(golden);
    const auto actual = rest_.first(std::min(expected.size(), rest_.size()));
    rest_ = rest_.subspan(actual.size());
    return relative_error(actual, expected);
  }

  bool finished() const { return rest_.empty(); }

 private:
  std::span<const Number> rest_;
};

// The position of each row's 1, or nothing where the rows are not one-hot.
std::vector<std::int32_t> categories_of(const json& rows) {
  std::vector<std::int32_t> categories;
  for (const json& row : rows) {
    const std::vector<double> u = flat(row);
    const auto one = std::find(u.begin(), u.end(), 1.0);
    if (one == u.end() || std::count(u.begin(), u.end(), 0.0) != std::ssize(u) - 1) return {};
    categories.push_back(static_cast<std::int32_t>(one - u.begin()));
  }
  return categories;
}

void expect_contrastive_case(const Backend& backend, const json& golden, bool categorical) {
  constexpr double kTolerance = 1e-4;
  const ContrastiveShape shape{.features = std::ssize(golden["x"][0]),
                               .latents = std::ssize(golden["phi"]),
                               .aux = std::ssize(golden["u"][0]),
                               .categorical = categorical,
                               .width = std::ssize(golden["h"][0]["b"]),
                               .depth = std::ssize(golden["h"]) - 1};
  const auto x = flat<float>(golden["x"]);
  const auto u = flat<float>(golden["u"]);
  const auto u_negative = flat<float>(golden["u_negative"]);
  const auto categories = categories_of(golden["u"]);
  const auto negative_categories = categories_of(golden["u_negative"]);
  const PairSet pairs = categorical ? PairSet{x, {{}, categories}, {{}, negative_categories}}
                                    : PairSet{x, {u, {}}, {u_negative, {}}};
  const auto weights = flat<float>(json::array({golden["h"], golden["phi"]}));
  const ContrastiveProblem problem{x, pairs.positive, {}, weights, {}};
  const ContrastiveEvaluation result = backend.contrastive(shape, {16, 1e-3}, {&problem, 1})
                                           ->evaluate({&pairs, 1}, Gradient::compute)[0];

  const json& expected = golden["expected"];
  EXPECT_LT(relative_error(std::vector{result.loss}, flat(expected["loss"])), kTolerance);
  EXPECT_LT(relative_error(result.y, flat(expected["y"])), kTolerance);
  EXPECT_LT(relative_error(result.r_positive, flat(expected["r_positive"])), kTolerance);
  EXPECT_LT(relative_error(result.r_negative, flat(expected["r_negative"])), kTolerance);
  json networks = expected["grad_phi"];
  networks.insert(networks.begin(), expected["grad_h"]);
  Stretches gradient(result.gradient);
  for (std::size_t network = 0; network < networks.size(); ++network) {
    for (const json& layer : networks[network]) {
      EXPECT_LT(gradient.error_of_next(layer["w"]), kTolerance) << "network " << network;
      EXPECT_LT(gradient.error_of_next(layer["b"]), kTolerance) << "network " << network;
    }
  }
  EXPECT_TRUE(gradient.finished());
}

using Golden = BackendTest;

TEST_P(Golden, ContrastiveCasesMatchPyTorch) {
  const auto cases = golden_cases("contrastive");
  ASSERT_EQ(cases.size(), 5U);
  int one_hot_cases = 0;
  for (const auto& [name, golden] : cases) {
    SCOPED_TRACE(name);
    expect_contrastive_case(*backend_, golden, false);
    if (!categories_of(golden["u"]).empty()) {
      SCOPED_TRACE("as categories");
      expect_contrastive_case(*backend_, golden, true);
      ++one_hot_cases;
    }
  }
  EXPECT_GE(one_hot_cases, 2);
}

// Each row of a table of whole numbers, as an aggregate.
template <class Range>
std::vector<Range> ranges_of(const json& rows) {
  const std::vector<std::int32_t> numbers = flat<std::int32_t>(rows);
  std::vector<Range> ranges(rows.size());
  std::memcpy(static_cast<void*>(ranges.data()), numbers.data(), ranges.size() * sizeof(Range));
  return ranges;
}

TEST_P(Golden, TheTunedRecipeEvaluatesAndTrainsAsPyTorchDoes) {
  constexpr double kTolerance = 1e-4;
  const auto cases = golden_cases("tuned");
  ASSERT_EQ(cases.size(), 3U);
  for (const auto& [name, golden] : cases) {
    SCOPED_TRACE(name);
    const ContrastiveShape shape{
        golden["features"],
        golden["latents"],
        golden["categories"],
        true,
        golden["width"],
        2,
        Activation::relu,
        golden["width"] > 0 ? EncoderParts::network_and_linear : EncoderParts::linear,
        Head::softmax};
    const auto x = flat<float>(golden["x"]);
    const auto u = flat<std::int32_t>(golden["u"]);
    const auto u_negative = flat<std::int32_t>(golden["u_negative"]);
    const auto ranges = ranges_of<CategoryRange>(golden["ranges"]);
    const auto partners = ranges_of<PartnerRange>(golden["partners"]);
    const auto logs = flat<float>(golden["log_priors"]);
    const auto weights = flat<float>(golden["weights"]);
    const PairSet pairs{x, {{}, u}, {{}, u_negative}, {ranges, logs}};
    const ContrastiveProblem problem{x,
                                     pairs.positive,
                                     partners,
                                     weights,
                                     {golden["key"][0], golden["key"][1]},
                                     pairs.priors,
                                     {golden["decay"], golden["deviation"]}};
    const auto batch = backend_->contrastive(
        shape,
        {golden["batch"], golden["rate"], Precision::fp32, {golden["cosine"], golden["warm_up"]}},
        {&problem, 1});

    const json& expected = golden["expected"];
    const ContrastiveEvaluation result = batch->evaluate({&pairs, 1}, Gradient::compute)[0];
    EXPECT_LT(relative_error(std::vector{result.loss}, flat(expected["loss"])), kTolerance);
    EXPECT_LT(relative_error(result.y, flat(expected["y"])), kTolerance);
    EXPECT_LT(relative_error(result.r_positive, flat(expected["r_positive"])), kTolerance);
    EXPECT_LT(relative_error(result.r_negative, flat(expected["r_negative"])), kTolerance);
    EXPECT_LT(relative_error(result.gradient, flat(expected["gradient"])), kTolerance);
    for (const double loss : flat(expected["losses"]))
      EXPECT_NEAR(batch->train(1)[0].loss, loss, kTolerance * loss);
    EXPECT_LT(relative_error(batch->weights(0), flat(expected["trained"])), kTolerance);
  }
}

TEST_P(Golden, GplvmCasesMatchGPy) {
  const auto cases = golden_cases("gplvm");
  ASSERT_EQ(cases.size(), 6U);
  const std::vector<std::string> layout{
      "mu", "z", "s", "lengthscales", "kernel_variance", "noise_variance"};
  for (const auto& [name, golden] : cases) {
    SCOPED_TRACE(name);
    const GplvmShape shape{std::ssize(golden["y"]), std::ssize(golden["y"][0]),
                           std::ssize(golden["z"][0]), std::ssize(golden["z"])};
    json parts = json::array();
    for (const std::string& key : layout) parts.push_back(golden[key]);
    const std::vector<double> y = flat(golden["y"]);
    const std::vector<double> parameters = flat(parts);
    const GplvmProblem problem{y, parameters, golden["jitter"]};
    const auto batch = backend_->gplvm(shape, ObservedCells::all(shape), {&problem, 1});
    const PsiStatistics psi = batch->psi()[0];
    const ElboValue value = batch->elbo()[0];

    const json& expected = golden["expected"];
    const bool near_singular = name == "gplvm_near_singular";
    EXPECT_LT(relative_error(psi.psi0, flat(expected["psi0"])), 1e-9);
    EXPECT_LT(relative_error(psi.psi1, flat(expected["psi1"])), 1e-9);
    EXPECT_LT(relative_error(psi.psi2, flat(expected["psi2"])), 1e-9);
    EXPECT_LT(relative_error(std::vector{value.kl}, flat(expected["kl"])), 1e-9);
    EXPECT_LT(relative_error(std::vector{value.elbo}, flat(expected["elbo"])),
              near_singular ? 1e-7 : 1e-9);
    Stretches gradient(value.gradient);
    for (const std::string& key : layout) {
      EXPECT_LT(gradient.error_of_next(expected["grad_" + key]), near_singular ? 1e-3 : 1e-9)
          << key;
    }
    EXPECT_TRUE(gradient.finished());
  }
}

LATENTSWEEP_TEST_ON(Golden, backend_names());

}  // namespace
}  // namespace latentsweep::testing
