// The tables of results as the store keeps them.
#include "host/store/results.hpp"

#include <bit>
#include <fstream>

#include "host/text/files.hpp"
#include "tests/host/support.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::host {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::uint64_t> bits_of(const std::vector<double>& numbers) {
  std::vector<std::uint64_t> bits(numbers.size());
  std::ranges::transform(numbers, bits.begin(), std::bit_cast<std::uint64_t, double>);
  return bits;
}

// Gives the column its next cells, and returns those as a piece of it.
Column grow(Column& column, bool of_texts, std::size_t rows) {
  namespace gen = rc::gen;
  Column piece{.name = column.name, .whole = column.whole};
  for (std::size_t i = 0; i < rows; ++i) {
    if (of_texts) {
      piece.texts.push_back(*gen::container<std::string>(gen::arbitrary<char>()));
      column.texts.push_back(piece.texts.back());
    } else {
      piece.numbers.push_back(
          *gen::oneOf(gen::arbitrary<double>(), gen::element<double>(NAN, -0.0, 5e-324, HUGE_VAL)));
      column.numbers.push_back(piece.numbers.back());
    }
  }
  return piece;
}

TEST(StoredResults, AnyTableComesBackExactlyFromItsPieces) {
  const testing::TemporaryFolder root;
  testing::check_property(100, [&] {
    std::vector<Column> given(testing::draw_up_to(4));
    for (Column& column : given)
      column = {.name = *rc::gen::arbitrary<std::string>(), .whole = *rc::gen::arbitrary<bool>()};
    const std::string sum = write_result_table(root / "t.bin", [&](const TableSink& sink) {
      for (auto pieces = testing::draw_up_to(4); pieces > 0; --pieces) {
        const std::size_t rows = testing::draw_up_to(4) - 1;
        Table piece;
        for (std::size_t j = 0; j < given.size(); ++j)
          piece.columns.push_back(grow(given[j], j % 2 == 0, rows));
        sink(piece);
      }
    });
    const std::vector<Column> found = read_result_table(root / "t.bin", sum).columns;
    RC_ASSERT(found.size() == given.size());
    for (std::size_t j = 0; j < given.size(); ++j) {
      RC_ASSERT(found[j].name == given[j].name);
      RC_ASSERT(found[j].whole == given[j].whole);
      RC_ASSERT(found[j].texts == given[j].texts);
      RC_ASSERT(bits_of(found[j].numbers) == bits_of(given[j].numbers));
    }
  });
}

TEST(StoredResults, AnyChangedOrLostByteIsRefusedWithARemedy) {
  const testing::TemporaryFolder root;
  const std::filesystem::path path = root / "t.bin";
  const std::string sum =
      write_result_table(path, in_one_piece({{Column{"x", {1.5}}, Column{"name", {}, {"a"}}}}));
  const auto expect_refusal = [&] {
    EXPECT_THAT(testing::refusal([&] { read_result_table(path, sum); }),
                AllOf(HasSubstr("the store is damaged: " + path.string()),
                      HasSubstr("or run latentsweep report")));
  };
  const std::string bytes = read_file(path);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 1;
    for (const std::string& contents : {changed, bytes.substr(0, i)}) {
      std::ofstream(path) << contents;
      expect_refusal();
    }
  }
  std::filesystem::remove(path);
  expect_refusal();
}

TEST(StoredResults, AnOldCsvGetsItsTypesFromItsNames) {
  const testing::TemporaryFolder root;
  write_file(root / "t.csv", "name,trial,seed,loss\n007,0,9007199254740993,\n8,1,1,0.5\n");
  const Table table = migrate_csv_table(root / "t.csv");
  EXPECT_THAT(table["name"].texts, ElementsAre("007", "8"));
  EXPECT_THAT(table["trial"].numbers, ElementsAre(0, 1));
  EXPECT_THAT(table["seed"].texts, ElementsAre("9007199254740993", "1"));
  EXPECT_THAT(table["loss"].numbers, ElementsAre(::testing::IsNan(), 0.5));
  EXPECT_TRUE(table["trial"].whole && table["seed"].whole && !table["loss"].whole);

  write_file(root / "t.csv", "trial,loss\n0,1\n1\n");
  EXPECT_THAT(testing::refusal([&] { migrate_csv_table(root / "t.csv"); }),
              HasSubstr("line 3: the row is damaged.\n  latentsweep report"));
}

}  // namespace
}  // namespace latentsweep::host
