// Flags and specs, with two made-up kinds of study.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/cli/arguments.hpp"
#include "host/options/request.hpp"
#include "host/store/plan.hpp"
#include "host/text/files.hpp"
#include "host/text/words.hpp"
#include "tests/host/made_up_studies.hpp"
#include "tests/host/support.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::host {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::refusal;
using Cases = std::vector<std::pair<std::string, std::string>>;

Command command(const std::string& line) {
  return parse_arguments(split(line, ' '));
}

SweepRequest request(const std::string& line) {
  auto parsed = std::get<SweepRequest>(command(line));
  complete(parsed);
  return parsed;
}

OptionMap study(const std::string& line) {
  return request(line).studies.at(0).options;
}

class Spec : public ::testing::Test {
 protected:
  SweepRequest read(const std::string& text, const std::string& flags = "") const {
    write_file(folder_ / "s.toml", text);
    return request("run " + (folder_ / "s.toml").string() + flags);
  }

  testing::TemporaryFolder folder_;
};

TEST(Flags, FillInDefaults) {
  const OptionMap options = study("bake --sizes 3,1e3");
  EXPECT_THAT(options.get(&OvenSettings::sizes), ElementsAre(3, 1000));
  EXPECT_EQ(options.at("heat_levels"), (Values{0.5, 1.0}));
  EXPECT_EQ(options.at("trials"), Values{Index{5}});
  EXPECT_EQ(options.at("seed"), Values{Index{1}});
  EXPECT_EQ(options.get(&StudySettings::name), "bake");
  EXPECT_FALSE(options.has(&ReadSettings::missing));
}

TEST(Flags, TakeAFileAnywhereAndNegativeValues) {
  const SweepRequest parsed =
      request("bake --quiet a,b.csv --heat-levels -1,2 --seed=9223372036854775807");
  const OptionMap& options = parsed.studies[0].options;
  EXPECT_TRUE(parsed.options.get(&RunSettings::quiet));
  EXPECT_EQ(options.get(&ReadSettings::data).at(0), "a,b.csv");
  EXPECT_THAT(options.get(&OvenSettings::heat_levels), ElementsAre(-1, 2));
  EXPECT_EQ(options.get(&StudySettings::seed), std::numeric_limits<Index>::max());
}

TEST(Flags, RangesHoldBothEnds) {
  EXPECT_THAT(study("bake --heat-levels 0:0.6:0.1").get(&OvenSettings::heat_levels),
              ElementsAre(0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6));
  EXPECT_THAT(study("bake --sizes 1,10:30:10").get(&OvenSettings::sizes),
              ElementsAre(1, 10, 20, 30));
}

TEST(Flags, ARangeEqualsItsValuesTypedOut) {
  testing::check_property(200, [] {
    const int first = *rc::gen::inRange(-5000, 5000);
    const int step = *rc::gen::inRange(1, 999);
    const int steps = *rc::gen::inRange(0, 30);
    const std::string exponent = "e" + std::to_string(*rc::gen::inRange(-12, 4));
    const auto typed = [&](int digits) { return std::to_string(digits) + exponent; };
    std::vector<double> expected;
    for (int i = 0; i <= steps; ++i) expected.push_back(std::stod(typed(first + i * step)));
    const std::string range = typed(first) + ':' + typed(first + steps * step) + ':' + typed(step);
    RC_ASSERT(study("bake --heat-levels=" + range).get(&OvenSettings::heat_levels) == expected);
  });
}

TEST(Flags, BadUsageIsExplained) {
  for (const auto& [line, message] :
       Cases{{"baek", "\"baek\" is not a command.\n  Did you mean bake?"},
             {"--trials 3 bake", "Options follow the command."},
             {"bake --heat_levels 1", "no option --heat_levels.\n  Did you mean --heat-levels?"},
             {"bake --size=1", "no option --size.\n  Did you mean --sizes?"},
             {"bake --zebra", "See latentsweep bake --help."},
             {"bake --sizes", "--sizes needs a value."},
             {"bake --out --quiet", "--out needs a value."},
             {"bake --out= f.csv", "--out needs a value."},
             {"bake --sizes 1 --sizes 2", "--sizes is given more than once."},
             {"bake f.csv --sizes 4 8", "\"8\" is left over"},
             {"bake --label kind", "--label: it applies to a data file"},
             {"bake --name ../up", "cannot name a study's folder"},
             {"bake --name Report.html", "is kept for the sweep itself"},
             {"completion", "Choose from bash, zsh, fish."},
             {"completion bsh", "\"bsh\" is not one of bash, zsh, fish."},
             {"help baek", "Did you mean bake?"},
             {"run", "run needs a spec."},
             {"run absent.toml", "cannot read absent.toml"},
             {"devices now", "devices takes no file"}}) {
    EXPECT_THAT(refusal([&text = line] { request(text); }), HasSubstr(message)) << line;
  }
}

TEST(Flags, HelpComesFromTheTable) {
  const std::string help = std::get<PrintText>(command("bake --help")).text;
  for (const char* part : {"--heat-levels", "--oven gas|electric", "The oven (default gas)",
                           "--trials N", "--label COLUMN", "latentsweep bake --sizes 1,2"}) {
    EXPECT_THAT(help, HasSubstr(part));
  }
  EXPECT_THAT(std::get<PrintText>(command("--help")).text, HasSubstr("roast [FILE]"));
  EXPECT_EQ(std::get<PrintText>(command("help bake")).text, help);
}

TEST(Sizes, AreInPowersOf1024) {
  EXPECT_EQ(to_bytes("100"), 100);
  EXPECT_EQ(to_bytes("2k"), 2048);
  EXPECT_EQ(to_bytes("1.5 GB"), Index{3} << 29);
  EXPECT_EQ(to_bytes("512MiB"), Index{1} << 29);
  for (const char* bad : {"", "G", "0", "-1G", "1X", "1GG", "99999999999T"}) {
    EXPECT_FALSE(to_bytes(bad)) << bad;
  }
}

TEST_F(Spec, AndFlagsRefuseAValueInTheSameWords) {
  struct Case {
    std::string key, typed, toml, message;
  };
  for (const Case& bad : std::vector<Case>{
           {"sizes", "0", "[0]", "\"0\" is too small.\n  Give a whole number from 1 to 1000000"},
           {"sizes", "2000000", "2000000", "\"2000000\" is too large."},
           {"sizes", "2.5", "2.5", "\"2.5\" is not a whole number."},
           {"sizes", "4,x", "[4, 'x']", "\"x\" is not a number."},
           {"sizes", "4,4", "[4, 4]", "\"4\" is in the list twice."},
           {"sizes", "4,,8", "[4, '', 8]", "a value is empty."},
           {"sizes", "1:1e6:1", "'1:1e6:1'", "1,000,000 values are too many."},
           {"heat_levels", "nan", "nan", "\"nan\" is not a finite number."},
           {"heat_levels", "0:0.1:0.6", "'0:0.1:0.6'", "\"0:0.1:0.6\" steps past its last value."},
           {"heat_levels", "0:1:0", "'0:1:0'", "\"0:1:0\" does not run upward."},
           {"heat_levels", "0:1", "'0:1'", "\"0:1\" is not a range."},
           {"heat_levels", "0:1e300:1", "'0:1e300:1'", "\"0:1e300:1\" has too many digits"},
           {"oven", "electrc", "'electrc'",
            "\"electrc\" is not one of gas, electric.\n  Did you mean electric?"},
           {"trials", "1,2", "[1, 2]", "it takes one value, not a list."},
           {"seed", "1e30", "'1e30'", "\"1e30\" has too many digits."}}) {
    std::string flag = "--" + bad.key;
    std::replace(flag.begin(), flag.end(), '_', '-');
    EXPECT_THAT(refusal([&] { request("bake " + flag + ' ' + bad.typed); }),
                HasSubstr(flag + ": " + bad.message));
    EXPECT_THAT(refusal([&] { read("[[bake]]\n" + bad.key + " = " + bad.toml); }),
                HasSubstr("s.toml, line 2, key \"" + bad.key + "\": " + bad.message));
  }
}

TEST_F(Spec, BadStructureIsExplained) {
  for (const auto& [text, message] :
       Cases{{"", "holds no study."},
             {"[[bake]]\nsizes = [1,", "s.toml, line 2: "},
             {"\n[[bkae]]", "line 2: \"bkae\" is not a kind of study.\n  Did you mean bake?"},
             {"[[bake]]\nsize = 1", "line 2: [[bake]] has no key \"size\".\n  Did you mean sizes?"},
             {"trails = 3\n[[bake]]", "Did you mean trials?"},
             {"sizes = 3\n[[bake]]", "Move it below a line such as [[bake]]."},
             {"[[bake]]\nthreads = 2", "move it above the first study"},
             {"bake = 3", "this is a kind of study"},
             {"[[bake]]\nsizes = []", "the list is empty"},
             {"[[bake]]\nsizes = [[1]]", "a list within a list"},
             {"device = 'gpu'\n[[bake]]", "line 1, key \"device\": \"gpu\" is not a device."},
             {"device = 'cuda:0,0'\n[[bake]]", "is not a device."},
             {"memory = 'lots'\n[[bake]]", "\"lots\" is not a size."},
             {"[[bake]]\n[[roast]]\nname = 'Bake'", "line 2: a second study is called \"Bake\"."},
             {"format = 3\na_new_key = 1", "has format 3, and this program reads up to 2."}}) {
    EXPECT_THAT(refusal([&, &spec = text] { read(spec); }), HasSubstr(message)) << text;
  }
}

TEST_F(Spec, SlipsOfEditorsWindowsAndDecimalCommasGetTheirRemedy) {
  const std::string slashes = "Write / between folders";
  const std::string point = "with a decimal point";
  for (const auto& [line, remedy] : Cases{{"oven = “gas”", "curly quotes"},
                                          {"oven = ‘gas’", "curly quotes"},
                                          {"```", "Remove the lines of ```"},
                                          {"oven\u00A0= 'gas'", "no-break"},
                                          {R"(data = "data\new.csv")", slashes},
                                          {R"(data = "C:\\in\table.csv")", slashes},
                                          {R"(data = """in\raw.csv""")", slashes},
                                          {R"(data = "C:\Users\a.csv")", slashes},
                                          {R"(data = "in\")", slashes},
                                          {R"(data = "in\\a.csv")", slashes},
                                          {R"(data = 'in\a.csv')", slashes},
                                          {"data = 'C:/in/a.csv'", slashes},
                                          {"heat_levels = 0,5", point},
                                          {"heat_levels = [0,25, 1,5]", point},
                                          {"heat_levels = [0, 1,5]", point},
                                          {"heat_levels = [0,2; 1,5]", point},
                                          {"heat_levels = [0,05]", point},
                                          {"heat_levels = '0,05'", point},
                                          {"heat_levels = '0,25, 1,5'", point},
                                          {"heat_levels = ['0,5']", point},
                                          {"sizes = '1,050'", point},
                                          {"sizes = [5,000]", point}}) {
    for (const std::string end : {"\n", "\r\n", "\r"}) {
      const std::string text = fmt::format("# a{0}[[bake]]{0}{1}{0}", end, line);
      const std::string message = refusal([&] { read(text); });
      EXPECT_THAT(message, HasSubstr("s.toml, line 3")) << line;
      EXPECT_THAT(message, HasSubstr(remedy)) << line;
    }
  }
}

TEST_F(Spec, IsUtf8OrHasAMark) {
  const std::string latin = "[[bake]]\r\ndata = 'x'\r\nlabel = 'caf\xE9'\r\n";
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : latin) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& text : {little, big}) {
    EXPECT_EQ(read(text).studies[0].options.get(&ReadSettings::label), "café");
  }
  EXPECT_THAT(testing::refusal([&] { read(latin); }),
              HasSubstr("line 3: this is not text in UTF-8"));
}

TEST_F(Spec, ListsMayBeTypedWithOrWithoutSpaces) {
  for (const char* list : {"[0,1,2]", "[0, 1, 2]", "[0.0,1, 2]", "[0 ,1 ,2]", "'0, 1, 2'"}) {
    const SweepRequest parsed = read(std::string("[[bake]]\nheat_levels = ") + list);
    EXPECT_THAT(parsed.studies[0].options.get(&OvenSettings::heat_levels), ElementsAre(0, 1, 2));
  }
}

TEST_F(Spec, TakesTrueAndFalseForYesAndNo) {
  for (const auto& [typed, meant] : Cases{{"true", "yes"}, {"false", "no"}, {"'no'", "no"}}) {
    const SweepRequest parsed = read("[[bake]]\ndata = 'x.csv'\nheader = " + typed);
    EXPECT_EQ(parsed.studies[0].options.at("header"), Values{meant});
  }
  EXPECT_THAT(refusal([&] { read("[[bake]]\noven = true"); }), HasSubstr("is not one of"));
}

TEST_F(Spec, HowToChangeASweepGoesByWhereItsDataCameFrom) {
  const auto remedy = [&](const std::string& line) {
    const PlannedStudy planned{"bake", {"bake", study(line)}};
    write_plan(folder_ / "out", {.id = "0123456789ab", .studies = {planned}, .device = "cpu"});
    return refusal([&] { stored_sweep(folder_ / "out", {{"trials", {Index{2}}}}); });
  };

  EXPECT_THAT(remedy("bake x.csv --label <data> --sheet -"), HasSubstr("To change it, give"));
  EXPECT_THAT(remedy("bake x.csv --labels -"), HasSubstr("pipe its data in again"));
  EXPECT_THAT(remedy("bake <data>"), HasSubstr("came from Python or C++"));
}

TEST_F(Spec, ADashIsStandardInputWhichIsReadOnce) {
  const SweepRequest parsed = read("out = '-'\n[[bake]]\ndata = '-'");
  EXPECT_EQ(parsed.options.get(&RunSettings::out).value(), folder_ / "-");
  EXPECT_EQ(parsed.studies[0].options.get(&ReadSettings::data).at(0), "-");
  EXPECT_THAT(spec_text(request("bake -")),
              HasSubstr("standard input. latentsweep run DIR resumes without it.\ndata = \"-\"\n"));
  EXPECT_THAT(refusal([] { request("bake - --labels -"); }),
              HasSubstr("only once, and - is given for the data and again for --labels."));
  EXPECT_THAT(refusal([&] { read("[[bake]]\ndata = '-'\n[[roast]]\ndata = '-'"); }),
              ::testing::ContainsRegex("line 1, key \"data\" and again for .*line 3, key"));
}

TEST_F(Spec, FlagsOverrideStudiesWhichOverrideTheTop) {
  const std::string text =
      "\xEF\xBB\xBFseed = 7\r\ntrials = 2\r\n[[roast]]\r\n[[bake]]\r\nseed = 8\r\ntrials = 3\r\n";
  const SweepRequest parsed = read(text, " --trials 9");
  ASSERT_EQ(parsed.studies.size(), 2);
  EXPECT_EQ(parsed.studies[0].kind->name, "roast");
  EXPECT_EQ(parsed.studies[0].options.get(&StudySettings::seed), 7);
  EXPECT_EQ(parsed.studies[1].options.get(&StudySettings::seed), 8);
  EXPECT_EQ(parsed.studies[0].options.get(&StudySettings::trials), 9);
  EXPECT_EQ(parsed.studies[1].options.get(&StudySettings::trials), 9);
}

TEST_F(Spec, PathsAreRelativeToIt) {
  const SweepRequest parsed = read("out = 'here'\n[[bake]]\ndata = 'in/x.csv'\nlabel = 1");
  EXPECT_EQ(parsed.options.get(&RunSettings::out).value(), folder_ / "here");
  EXPECT_EQ(parsed.studies[0].options.get(&ReadSettings::data).at(0), folder_ / "in/x.csv");
  EXPECT_EQ(parsed.studies[0].options.get(&ReadSettings::label), "1");
}

TEST_F(Spec, WhatIsWrittenReadsBackExactly) {
  testing::check_property(50, [this] {
    const std::vector<std::string> pieces = {"a",  ",", "\"", "'",  "\\",
                                             "\n", "#", " ",  "发", "\x01"};
    std::string column = "c";
    for (int i = 0; i < 6; ++i) column += *rc::gen::elementOf(pieces);
    const double heat = std::ldexp(*rc::gen::arbitrary<double>(), *rc::gen::inRange(-300, 300));

    SweepRequest written = request("bake x.csv --sizes 7");
    written.studies[0].options.set(&ReadSettings::drop, column);
    written.studies[0].options.set(&OvenSettings::heat_levels, heat);
    const OptionMap options = read(spec_text(written)).studies.at(0).options;
    RC_ASSERT(options.get(&ReadSettings::drop) == std::vector{column});
    RC_ASSERT(options.get(&OvenSettings::heat_levels) == std::vector{heat});
    RC_ASSERT(options.get(&ReadSettings::data).at(0) ==
              std::filesystem::absolute("x.csv").string());
  });
}

TEST_F(Spec, TextThatItCannotHoldIsRefused) {
  EXPECT_THAT(refusal([] { spec_text(request("bake caf\xE9.csv")); }), HasSubstr("is not UTF-8"));
}

}  // namespace
}  // namespace latentsweep::host
