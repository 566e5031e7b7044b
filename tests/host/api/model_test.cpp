#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <fstream>
#include <latentsweep/latentsweep.hpp>
#include <limits>

namespace latentsweep {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

Table waves(int rows = 40) {
  Table table{{{"a"}, {"b"}, {"c"}}};
  for (int i = 0; i < rows; ++i) {
    table.columns[0].numbers.push_back(std::sin(0.3 * i));
    table.columns[1].numbers.push_back(std::cos(0.7 * i) * (1 + 0.1 * i));
    table.columns[2].numbers.push_back(std::sin(0.3 * i) + 0.2 * std::cos(1.9 * i));
  }
  return table;
}

Study small(const std::string& kind, Options options = {}) {
  options.merge(kind == "width" ? Options{{"widths", 4}, {"steps", 6}, {"batch", 8}}
                                : Options{{"inducing", 4}, {"iterations", 5}});
  options.emplace("latents", 2);
  return {kind, options, {{"data", waves()}}};
}

// Column by column.
std::vector<double> cells(const Table& table) {
  std::vector<double> all;
  for (const Column& column : table.columns) {
    all.insert(all.end(), column.numbers.begin(), column.numbers.end());
  }
  return all;
}

template <class T>
T option(const Model& model, const std::string& key) {
  const Value value = model.options().at(key);
  EXPECT_FALSE(value.is_list()) << key;
  return std::get<T>(value.items().at(0));
}

auto refusal(const std::string& text) {
  return ThrowsMessage<InputError>(HasSubstr(text));
}

// The sweep's trial 0 at the row's grid point has the single fit's scores and arrays.
void expect_as_in_sweep(const Model& single, const Study& study, std::size_t row) {
  const Result result = run_sweep({{study}, {{"trials", 1}, {"seed", 7}}});
  const Table trials = result.table("trials");
  const Model swept = Model::from_sweep(result.folder, trials["id"].texts.at(row));
  ASSERT_FALSE(single.scores().empty());
  for (const auto& [name, score] : single.scores()) EXPECT_EQ(score, trials[name].numbers.at(row));
  EXPECT_EQ(single.to_bytes(), swept.to_bytes());
}

TEST(Model, ANetworkIsTheSweepsFirstTrial) {
  const Model model = Model::fit(small("width", {{"seed", 7}}));
  EXPECT_EQ(option<std::string>(model, "split"), "none");
  EXPECT_THAT(model.scores(), Not(Contains(Key("test_loss"))));
  expect_as_in_sweep(model,
                     small("width", {{"split", "none"}, {"widths", {2, 4}}, {"depth", {2, 1}}}), 2);

  const Model held_out = Model::fit(small("width", {{"seed", 7}, {"train_rows", 20}}));
  EXPECT_THAT(held_out.scores(), Contains(Key("test_loss")));
  expect_as_in_sweep(held_out, small("width", {{"train_rows", 20}}), 0);
}

TEST(Model, AGplvmIsTheSweepsFirstTrialAtTheLevelAskedFor) {
  const auto noise = [](Options options) {
    options["clustering"] = "full";  // the other methods cluster in a sweep alone
    return small("noise", options);
  };
  const Study study = noise({{"sigmas", {0, 0.3}}, {"iterations", {3, 5}}});
  expect_as_in_sweep(Model::fit(noise({{"seed", 7}})), study, 1);
  expect_as_in_sweep(Model::fit(noise({{"seed", 7}, {"sigmas", 0.3}})), study, 3);
}

TEST(Model, OutlivesItsSweepAndReadsColumnsByName) {
  Table embedding;
  const Model model = [&] {
    const Result result = run_sweep({{small("width")}, {{"trials", 2}}});
    EXPECT_THAT([&] { Model::from_sweep(result.folder, "nonesuch"); }, refusal("has no trial"));
    embedding = result.table("embedding");
    return Model::from_sweep(result.folder);
  }();
  EXPECT_EQ(model.kind(), "width");
  EXPECT_THAT(model.features(), ElementsAre("a", "b", "c"));
  Table rows = waves();
  std::swap(rows.columns[0], rows.columns[2]);
  rows.columns.push_back({"note", {}, std::vector<std::string>(40, "text")});
  rows.row_names.assign(40, "row");
  const Table placed = model.transform(rows);
  EXPECT_EQ(placed["latent_2"].numbers, embedding["latent_2"].numbers);
  EXPECT_EQ(placed.row_names, rows.row_names);
  rows.columns.erase(rows.columns.begin());
  EXPECT_THAT([&] { model.transform(rows); }, refusal("lacks 1 of the model's 3 features"));
}

TEST(Model, MissingCellsAreRefusedDroppedOrModelled) {
  const Model model = Model::fit(small("noise"));
  Table rows = waves(2);
  rows.columns[1].numbers[0] = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THAT([&] { model.transform(rows); }, refusal("--missing"));
  const std::vector<double> dropped =
      model.transform(rows, {{"missing", "drop"}})["variance_1"].numbers;
  const std::vector<double> modelled =
      model.transform(rows, {{"missing", "model"}, {"threads", 1}})["variance_1"].numbers;
  EXPECT_TRUE(std::isnan(dropped.at(0)));
  EXPECT_GT(modelled.at(0), 0);
  EXPECT_EQ(dropped.at(1), modelled.at(1));
  EXPECT_THROW(model.transform(rows, {{"mising", "drop"}}), UnknownOption);
}

TEST(Model, RefusesWhatOnlyASweepCanDo) {
  const auto fitting = [](const std::string& kind, const Options& options) {
    return [=] { Model::fit(small(kind, options)); };
  };
  EXPECT_THAT(fitting("width", {{"widths", {2, 4}}}), refusal("--widths has several values"));
  EXPECT_THAT(fitting("noise", {{"sigmas", "0.1,0.2"}}), refusal("--sigmas has several values"));
  EXPECT_THAT(fitting("noise", {{"trials", 2}}), refusal("--trials is for a sweep"));
  EXPECT_THAT(fitting("noise", {{"out", "here"}}), refusal("--out is for a sweep"));
  EXPECT_THROW(fitting("width", {{"widht", 2}})(), UnknownOption);
  EXPECT_THAT(fitting("width", {{"learning_rate", 1e30}}),
              ThrowsMessage<Error>(HasSubstr("Training diverged")));
}

TEST(Model, TellsItsMonitorAndStopsForIt) {
  std::vector<std::string> remarks;
  double done = 0;
  Model::fit(small("noise", {{"sigmas", 0.1}}),
             {.progress = [&](const Progress& now) { done = now.done; },
              .starting = [&](const std::vector<std::string>& said) { remarks = said; }});
  EXPECT_NEAR(done, 1, 1e-12);
  EXPECT_THAT(remarks, AllOf(Contains(HasSubstr("40 rows")), Each(Not(HasSubstr("BIC"))),
                             Each(Not(HasSubstr("--sigmas")))));

  std::atomic<bool> started = false;
  const Monitor impatient{.progress = [&](const Progress&) { started = true; },
                          .cancelled = [&] { return started.load(); }};
  EXPECT_THROW(Model::fit(small("width", {{"steps", 1'000'000'000}}), impatient), Cancelled);
  EXPECT_THROW(Model::fit(small("noise")).transform(waves(300'000), {}, impatient), Cancelled);
}

TEST(SavedModel, ComesBackWholeFromAFile) {
  const Result folder = run_sweep({{small("width")}, {{"trials", 1}}});
  std::ofstream(folder.folder / "new.csv") << "c,b,a\n0.2,1,0\n";
  for (const char* kind : {"width", "noise"}) {
    const Model model = Model::fit(small(kind));
    model.save(folder.folder / "model");
    const Model loaded = Model::load(folder.folder / "model");
    EXPECT_EQ(loaded.scores(), model.scores());
    EXPECT_EQ(loaded.to_bytes(), model.to_bytes());
    EXPECT_EQ(cells(loaded.transform(folder.folder / "new.csv")), cells(model.transform(waves(1))));
    EXPECT_THROW(model.save(folder.folder / "new.csv" / "model"), Error);
  }
  EXPECT_THAT([&] { Model::load(folder.folder / "absent"); }, refusal("absent"));
  EXPECT_THAT([&] { Model::load(folder.folder / "new.csv"); }, refusal("is not a saved model"));
}

TEST(SavedModel, AnyChangedOrLostByteIsRefused) {
  const std::string bytes = Model::fit(small("width")).to_bytes();
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] = static_cast<char>(changed[i] ^ 1);
    EXPECT_THROW(Model::from_bytes(changed), InputError) << i;
    EXPECT_THROW(Model::from_bytes(bytes.substr(0, i)), InputError) << i;
  }
  EXPECT_THAT([&] { Model::from_bytes(bytes + ' '); }, refusal("is a damaged model"));
  EXPECT_THAT([] { Model::from_bytes("latentsweep model 2 anything\n"); },
              refusal("format 2, and this program reads up to 1"));
}

// These files were saved from `small`, on the emulated GPU. They must never be written again.
TEST(SavedModel, Format1StillOpens) {
  const fs::path folder = fs::path(LATENTSWEEP_SOURCE_DIR) / "tests/host/api/models";
  const Model network = Model::load(folder / "width_format_1.model");
  EXPECT_EQ(network.device(), "emulated");
  EXPECT_EQ(option<long long>(network, "widths"), 4);
  EXPECT_THAT(cells(network.transform(waves(1))),
              Pointwise(DoubleNear(1e-9), {0.56352666167, -0.31501604342}));

  const Model gplvm = Model::load(folder / "noise_format_1.model");
  EXPECT_THAT(gplvm.arrays().at("gplvm_means").shape, ElementsAre(40, 2));
  EXPECT_THAT(
      cells(gplvm.transform(waves(1))),
      Pointwise(DoubleNear(1e-5), {0.13816431582, 0.28514297042, 0.14414634411, 0.025506376029}));
}

}  // namespace
}  // namespace latentsweep
