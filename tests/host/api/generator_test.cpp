// Sweeps on a user's generator.
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <numeric>
#include <random>
#include <set>

#include <latentsweep/latentsweep.hpp>

namespace latentsweep {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::Lt;
using ::testing::Not;
using ::testing::ThrowsMessage;
using Numbers = std::vector<double>;

constexpr std::int64_t kHeldOut = 5000;

double slope_of(std::uint64_t seed) {
  return 0.3 + 0.05 * static_cast<double>(seed % 7);
}

// Five segments, one after another, whose sources differ in their means. The mixing follows the
// seed.
Sample segments(std::uint64_t seed, std::int64_t rows) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal(0, 0.2);
  Numbers data;
  Numbers sources;
  Column segment{"segment"};
  for (std::int64_t i = 0; i < rows; ++i) {
    const std::int64_t k = i * 5 / rows;
    const double a = std::cos(1.25 * k) + normal(random);
    const double b = std::sin(1.25 * k) + normal(random);
    sources.insert(sources.end(), {a, b});
    data.insert(data.end(), {a, b + slope_of(seed) * a * a});
    segment.texts.push_back("s" + std::to_string(k));
  }
  return {Table::from_rows(data, 2), {{segment}}, {{segment}}, Table::from_rows(sources, 2)};
}

Table unmix_segments(std::uint64_t seed, const Table& data) {
  Table sources = data;
  for (std::size_t i = 0; i < data.rows(); ++i) {
    sources.columns[1].numbers[i] -= slope_of(seed) * std::pow(data.columns[0].numbers[i], 2);
  }
  return sources;
}

// Three tight clusters, in an order that follows the seed.
Sample clusters(std::uint64_t seed, std::int64_t rows) {
  std::mt19937_64 random(seed);
  std::vector<int> classes(rows);
  for (std::int64_t i = 0; i < rows; ++i) classes[i] = i % 6 < 3 ? 0 : 1 + (i % 6 == 5 ? 1 : 0);
  std::ranges::shuffle(classes, random);
  std::normal_distribution<double> normal(0, 0.1);
  Numbers data;
  for (const int k : classes) {
    for (int j = 0; j < 6; ++j) data.push_back((j % 3 == k ? 4 : 1) + normal(random));
  }
  return {Table::from_rows(data, 6), {{{"class", {classes.begin(), classes.end()}}}}};
}

using Change = std::function<void(Sample&)>;

Generator changed(const Change& change, Sample (*draw)(std::uint64_t, std::int64_t) = segments) {
  return {[=](std::uint64_t seed, std::int64_t rows) {
    Sample sample = draw(seed, rows);
    change(sample);
    return sample;
  }};
}

// Without what takes long to score.
void bare(Sample& sample) {
  sample.labels = sample.sources = {};
}

Sweep sweep_of(const std::string& kind, const Generator& generator, Options options,
               Options usual) {
  options.merge(usual);
  options.merge(Options{{"trials", 2}, {"device", "cpu"}});
  return {{{.kind = kind, .options = options, .generator = generator}}};
}

Sweep width(const Generator& generator, const Options& options = {}) {
  return sweep_of("width", generator, options,
                  {{"widths", 8},
                   {"depth", 1},
                   {"steps", 150},
                   {"batch", 32},
                   {"samples", 200},
                   {"learning_rate", 0.02}});
}

Sweep noise(const Generator& generator, const Options& options = {}) {
  return sweep_of(
      "noise", generator, options,
      {{"samples", 36}, {"sigmas", 0}, {"latents", 2}, {"inducing", 6}, {"iterations", 20}});
}

Numbers scores(const Result& result, const std::string& name) {
  return result.table("trials")[name].numbers;
}

std::vector<std::string> names(const Table& table) {
  std::vector<std::string> found;
  found.reserve(table.columns.size());
  for (const Column& column : table.columns) found.push_back(column.name);
  return found;
}

template <class Fault = InputError>
void expect_refusal(const Sweep& sweep, const std::string& words) {
  EXPECT_THAT([&] { run_sweep(sweep); },
              ThrowsMessage<Fault>(AllOf(HasSubstr(words), HasSubstr("\n  "))));
}

TEST(Generator, AWidthStudyScoresAllThatItIsGiven) {
  std::atomic<int> unmixings = 0;
  const auto unmix = [&](std::uint64_t seed, const Table& data) {
    ++unmixings;
    return unmix_segments(seed, data);
  };
  const Result result = run_sweep(width({segments, unmix}, {{"trials", 1}}));
  EXPECT_THAT(scores(result, "samples"), ElementsAre(200));
  EXPECT_THAT(scores(result, "test_loss"), ElementsAre(Lt(0.55)));
  EXPECT_THAT(scores(result, "raw_mcc"), ElementsAre(Gt(0.9)));
  EXPECT_THAT(scores(result, "mi"), ElementsAre(Gt(0.3)));
  EXPECT_THAT(scores(result, "knn_error"), ElementsAre(Lt(0.2)));
  EXPECT_THAT(scores(result, "majority_error"), ElementsAre(DoubleNear(0.8, 1e-9)));
  for (const char* probe : {"gamma", "jacobian_cross", "leakage"}) {
    EXPECT_THAT(scores(result, probe), ElementsAre(Gt(0))) << probe;
  }
  EXPECT_EQ(unmixings, 4);  // the example twice, the held-out rows, and 2,000 corners
  EXPECT_EQ(result.table("embedding").rows(), 200 + kHeldOut);
}

TEST(Generator, WithoutAuxTheRowsAreCutIntoFrames) {
  const Result segmented = run_sweep(width(changed(bare)));
  const Result framed = run_sweep(width(changed([](Sample& s) { s = {s.data}; }), {{"frames", 5}}));
  EXPECT_THAT(scores(framed, "test_loss"), Each(Lt(0.55)));
  EXPECT_EQ(scores(framed, "test_loss"), scores(segmented, "test_loss"));
  for (const char* absent : {"mi", "knn_error", "gamma", "r_error"}) {
    EXPECT_THAT(names(framed.table("trials")), Not(Contains(absent)));
  }
}

TEST(Generator, AuxMayBeContinuous) {
  const Result result = run_sweep(width(changed([](Sample& s) { s = {s.data, {}, s.sources}; })));
  EXPECT_THAT(scores(result, "test_loss"), ElementsAre(Lt(0.55), Lt(0.55)));
}

TEST(Generator, ATrialHasOneSmallSeedAtEveryPoint) {
  std::mutex mutex;
  std::map<std::int64_t, std::set<std::uint64_t>> seeds;  // by size
  const Generator watched{[&](std::uint64_t seed, std::int64_t rows) {
    const std::lock_guard lock(mutex);
    seeds[rows].insert(seed);
    return Sample{segments(seed, rows).data};
  }};
  Options options = {{"samples", {20, 40}}, {"widths", {2, 3}}, {"steps", 1}, {"trials", 3}};
  run_sweep(width(watched, options));
  EXPECT_EQ(seeds[20 + kHeldOut].size(), 3);
  EXPECT_THAT(seeds[20 + kHeldOut], Each(Lt(1U << 31)));
  EXPECT_EQ(seeds[20 + kHeldOut], seeds[40 + kHeldOut]);
  options["seed"] = 1LL << 62;
  run_sweep(width(watched, options));
  EXPECT_EQ(seeds[20 + kHeldOut].size(), 6);
  EXPECT_THAT(seeds[20 + kHeldOut], Each(Lt(1U << 31)));
}

// The same draws train the same h, so an unmixing function made from h gives a known v.
TEST(Generator, ProbesAgreeWithClosedForms) {
  const Options options = {{"trials", 1}, {"activation", "tanh"}, {"probe_points", 100}};
  Generator generator = changed(bare);
  const Result plain = run_sweep(width(generator, {{"trials", 1}, {"activation", "tanh"}}));
  const Model h = Model::from_sweep(plain.folder);
  const auto mean = [](const Numbers& v) { return std::reduce(v.begin(), v.end()) / v.size(); };
  const auto variance = [&](const Numbers& v) {
    return std::inner_product(v.begin(), v.end(), v.begin(), 0.0) / v.size() - mean(v) * mean(v);
  };
  const Table embedding = plain.table("embedding");
  const Numbers& first = embedding["latent_1"].numbers;
  const Numbers& second = embedding["latent_2"].numbers;
  const double centres[] = {mean(first), mean(second)};
  const double spreads[] = {std::sqrt(variance(first)), std::sqrt(variance(second))};
  using Map = double (*)(double, double);
  const auto of_components = [&](Map v, const Table& y) {
    Numbers values;
    const Numbers& a = y["latent_1"].numbers;
    const Numbers& b = y["latent_2"].numbers;
    for (std::size_t i = 0; i < a.size(); ++i) {
      values.push_back(v((a[i] - centres[0]) / spreads[0], (b[i] - centres[1]) / spreads[1]));
    }
    return values;
  };
  const auto probed = [&](Map v) {
    generator.unmix = [&](std::uint64_t, const Table& data) {
      const Table y = h.transform(data);
      return Table{{{"", of_components(v, y)}, {"", y["latent_2"].numbers}}};
    };
    return run_sweep(width(generator, options));
  };
  // The probes standardise on the held-out rows, and this test on all.
  const auto near = [](double value) { return ElementsAre(DoubleNear(value, 0.03 * value)); };

  const Result separate = probed([](double a, double) { return -7 * a * a * a; });
  EXPECT_THAT(scores(separate, "leakage"), ElementsAre(Lt(1e-5)));
  EXPECT_THAT(scores(separate, "gamma"), ElementsAre(Lt(1e-8)));

  const Map sum = [](double a, double b) { return a + b; };
  const Result mixed = probed(sum);
  EXPECT_THAT(scores(mixed, "leakage"), near(0.5));
  EXPECT_THAT(scores(mixed, "jacobian_cross"),
              near(std::pow(variance(of_components(sum, embedding)), -2)));

  const Map product = [](double a, double b) { return a * b; };
  EXPECT_THAT(scores(probed(product), "gamma"),
              near(1 / variance(of_components(product, embedding))));
}

TEST(Generator, ANoiseStudyScoresEachTrialAgainstItsOwnLabels) {
  const Result result = run_sweep(noise({clusters}, {{"trials", 3}, {"sigmas", {0, 30}}}));
  EXPECT_THAT(scores(result, "pca_p_false"), ElementsAre(0, 0, 0, Gt(0.2), Gt(0.2), Gt(0.2)));
  const Table classes = result.table("classes");
  ASSERT_GE(classes.rows(), 3);
  std::map<double, double> sizes;
  for (int i = 0; i < 3; ++i) {
    const Column& name = classes["class"];
    sizes[name.texts.empty() ? name.numbers[i] : std::stod(name.texts[i])] =
        classes["rows"].numbers[i];
  }
  EXPECT_EQ(sizes, (std::map<double, double>{{0, 18}, {1, 12}, {2, 6}}));
}

TEST(Generator, CountsAreNormalisedInEachTrial) {
  const Result result = run_sweep(noise({clusters}, {{"normalize", "log1p"}, {"top_variable", 5}}));
  EXPECT_THAT(scores(result, "pca_p_false"), ElementsAre(0, 0));
  EXPECT_EQ(Model::from_sweep(result.folder).transform(clusters(1, 4).data).rows(), 4);
  expect_refusal(noise(changed([](Sample& s) { s.data.columns[1].numbers[2] = -1; }, clusters),
                       {{"normalize", "log1p"}}),
                 "36 rows), row 3, column \"2\": -1 is negative");
}

TEST(Generator, ASingleFitIsASweepsFirstTrial) {
  const Sweep sweep = width(changed(bare), {{"steps", 2}});
  Study study = sweep.studies[0];
  study.options.erase("trials");
  EXPECT_EQ(Model::fit(study).scores().at("test_loss"), scores(run_sweep(sweep), "test_loss")[0]);
}

TEST(Generator, AFolderReusesOnlyTheSameGenerator) {
  const Generator same = changed(bare);
  const Result first = run_sweep(width(same, {{"steps", 2}}));
  const auto trials_run = [&](const Generator& generator, const Value& samples) {
    return run_sweep(width(generator, {{"steps", 2}, {"samples", samples}, {"out", first.folder}}))
        .trials_run;
  };
  const auto scaled = [](double factor) {
    return changed([factor](Sample& s) {
      bare(s);
      s.data.columns[0].numbers.back() *= factor;
    });
  };
  EXPECT_EQ(trials_run(same, 200), 0);
  EXPECT_EQ(trials_run(scaled(1 + 1e-15), 200), 0);
  EXPECT_EQ(trials_run(same, {100, 200}), 2);
  EXPECT_EQ(trials_run(scaled(1.001), 200), 2);
  EXPECT_EQ(trials_run({same.draw, unmix_segments}, 200), 2);
}

TEST(Generator, AStoredSweepNeedsItsGeneratorOnlyToCompute) {
  Sweep sweep = noise({clusters});
  sweep.studies.push_back(
      {"width",
       {{"generate", "tcl"}, {"widths", 2}, {"steps", 1}, {"trials", 1}, {"probe_points", 0}}});
  const Result planned = plan_sweep(sweep);
  const auto& folder = planned.folder;
  const auto refused = [](const char* words) {
    return ThrowsMessage<InputError>(HasSubstr(words));
  };
  const Generator other = changed([](Sample& s) { s.labels.columns[0].numbers[0] = 7; }, clusters);
  EXPECT_THAT([&] { resume(folder, {}, {}, other); },
              refused("not the generator that the sweep had"));
  EXPECT_THAT([&] { resume(folder); }, refused("drew its data from a generator"));
  EXPECT_EQ(resume(folder, {}, {}, Generator{clusters}).trials_run, 3);
  EXPECT_THAT([&] { report(folder); }, refused("drew its data from a generator"));
  EXPECT_THAT([&] { read_spec(folder / "spec.toml"); }, refused("which a spec cannot hold"));
  EXPECT_EQ(report(folder, {}, {}, Generator{clusters}).studies.size(), 2);
  EXPECT_EQ(latentsweep::read_status(folder).done, 3);
  EXPECT_EQ(load(folder).table("trials", "noise").rows(), 2);

  const Result without = plan_sweep({{sweep.studies[1]}});
  EXPECT_THAT([&] { resume(without.folder, {}, {}, other); }, refused("this sweep had none"));
}

TEST(Generator, BadSamplesAreRefused) {
  const auto set = [](Table Sample::*part, double value) -> Change {
    return [=](Sample& s) { (s.*part).columns[1].numbers[2] = value; };
  };
  const std::pair<Change, const char*> cases[] = {
      {[](Sample& s) { s.data = {}; }, "it has no columns"},
      {[](Sample& s) { s.data.columns[1].numbers.pop_back(); }, "column 2: it has 9,999 rows"},
      {[](Sample& s) { s.aux.columns[0].texts.resize(3); }, "column \"segment\": it has 3 rows"},
      {[](Sample& s) { s.aux.columns[0].numbers = {1}; }, "both numbers and texts"},
      {set(&Sample::data, NAN), "row 3, column 2: it is nan"},
      {set(&Sample::sources, -INFINITY), "generator's sources (seed "},
      {[](Sample& s) { s.data = s.aux; }, "it holds text, such as \"s0\""},
      {[](Sample& s) { s.labels.columns[0].texts[4] = ""; },
       "row 5, column \"segment\": it is empty"},
      {[](Sample& s) { s.labels = s.data; }, "they have 2 columns"},
      {[](Sample& s) { s.labels.columns = {s.data.columns[0]}; }, "10000 different values"},
      {[](Sample& s) { std::ranges::fill(s.aux.columns[0].texts, "a"); }, "u never varies"},
      {[](Sample& s) {
         s.data = {{{"", Numbers(s.data.rows())}}};
       },
       "no column varies"},
  };
  for (const auto& [change, words] : cases) expect_refusal(width(changed(change)), words);

  expect_refusal(width({}), "no function to draw with");
  expect_refusal(noise(changed(bare, clusters)), "gives no labels");
  std::atomic<int> calls = 0;
  expect_refusal(noise({[&](std::uint64_t, std::int64_t rows) { return clusters(++calls, rows); }}),
                 "two different answers");
  expect_refusal(width({segments, [](std::uint64_t, const Table&) { return segments(1, 5).data; }}),
                 "it has 5 rows");
  expect_refusal(width({segments,
                        [](std::uint64_t, const Table& data) {
                          return Table{{{"", Numbers(data.rows(), NAN)}}};
                        }}),
                 "it is nan, for a row that the generator drew");
}

TEST(Generator, OptionsThatContradictItAreRefused) {
  expect_refusal(width({segments}, {{"generate", "tcl"}}), "Both a generator and --generate tcl");
  Sweep both = noise({clusters});
  both.studies[0].tables["data"] = clusters(1, 36).data;
  expect_refusal(both, "Both a generator and <data>");
  expect_refusal(width({segments}, {{"frames", 5}}), "Both --frames and");
  expect_refusal(width({segments}, {{"aux_type", "continuous"}}), "it holds text");
  expect_refusal(width({segments}, {{"split", "blocked"}}), "--split divides a file's rows");
  expect_refusal(width({segments}, {{"latents", 3}}), "--latents is 3");
  expect_refusal(width({segments}, {{"probe_points", 9}}), "no unmixing function");
}

// `change` spares the example, which is drawn twice before any trial.
Generator changed_in_trials(const Change& change,
                            Sample (*draw)(std::uint64_t, std::int64_t) = segments) {
  return changed(
      [change, calls = std::make_shared<std::atomic<int>>()](Sample& sample) {
        if (++*calls > 2) change(sample);
      },
      draw);
}

TEST(Generator, EveryTrialMustHaveTheExamplesShape) {
  const std::pair<Change, const char*> cases[] = {
      {[](Sample& s) { s.data.columns.pop_back(); }, "5,200 rows): it has 1 column, but had 2"},
      {[](Sample& s) { s.sources = {}; }, "it has 0 columns, but had 2"},
      {[](Sample& s) { s.data.columns[0].name = "x"; }, "column \"x\" stands where"},
      {[](Sample& s) { s.aux.columns[0].texts[0] = "new"; }, "u has 6 different values, but had 5"},
      {[](Sample& s) { s.data.columns[0].numbers[0] = NAN; }, "it is nan"},
  };
  for (const auto& [change, words] : cases)
    expect_refusal<SweepError>(width(changed_in_trials(change)), words);
  const Change new_class = [](Sample& s) { s.labels.columns[0].numbers[0] = 9; };
  expect_refusal<SweepError>(noise(changed_in_trials(new_class, clusters)),
                             "the class \"9\" is not among the 3");
}

TEST(Generator, ItsOwnExceptionEndsTheSweep) {
  const Change fail = [](Sample&) { throw std::domain_error("mine"); };
  EXPECT_THAT([&] { run_sweep(width(changed(fail))); }, ThrowsMessage<std::domain_error>("mine"));
  try {
    run_sweep(noise(changed_in_trials(fail, clusters)));
    FAIL() << "nothing was thrown";
  } catch (const SweepError& error) {
    EXPECT_THAT([&] { std::rethrow_exception(error.cause()); },
                ThrowsMessage<std::domain_error>("mine"));
    EXPECT_EQ(error.result().status.left, 2);
  }
}

}  // namespace
}  // namespace latentsweep
