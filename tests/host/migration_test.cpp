// One release's folders and specs under another, whose study has other options.
#include "tests/host/gain_sweep.hpp"

namespace latentsweep::host {
namespace {

using ::testing::HasSubstr;
using testing::refusal;

class OtherRelease : public GainSweep {
 protected:
  using enum GainSettings::Law;

  // Runs a sweep in a release without --law, and then adds that.
  void add_law_after_a_sweep(const char* by_default) {
    Option law = kind_.options.back();
    kind_.options.pop_back();
    EXPECT_EQ(computed(""), 6);
    kind_.options.push_back(law.by_default({by_default}));
  }
};

TEST_F(OtherRelease, AnAddedOptionKeepsTheStoredTrials) {
  add_law_after_a_sweep("linear");
  kind_.migrations = {{.key = "law", .earlier = "linear", .added = true}};
  EXPECT_EQ(computed_from_store(), 0);
  EXPECT_EQ(computed(""), 0);
  EXPECT_EQ(computed("law = 'linear'\ntrials = 4"), 2);
  EXPECT_EQ(computed("law = 'square'"), 6);
}

TEST_F(OtherRelease, WithoutItsMigrationAnAddedOptionMakesOtherTrials) {
  add_law_after_a_sweep("linear");
  EXPECT_EQ(computed(""), 6);
}

TEST_F(OtherRelease, AStoredSweepKeepsTheEarlierValueUnderANewDefault) {
  add_law_after_a_sweep("square");
  kind_.migrations = {{.key = "law", .earlier = "linear", .added = true}};
  EXPECT_EQ(computed_from_store(), 0);
  EXPECT_EQ(script_.settings.law, linear);
  EXPECT_EQ(computed(""), 6);
  EXPECT_EQ(script_.settings.law, square);
  EXPECT_EQ(computed("law = 'linear'"), 0);
}

TEST_F(OtherRelease, ASpecTakesTheDefaultOfItsFormat) {
  kind_.options.back().by_default({"square"});
  kind_.migrations = {{.key = "law", .earlier = "linear", .last_format = 1}};
  const auto law_of = [&](const char* keys, const char* top) {
    sweep(keys, top);
    return script_.settings.law;
  };
  EXPECT_EQ(law_of("", "format = 1"), linear);
  EXPECT_EQ(law_of("law = 'square'", "format = 1"), square);
  EXPECT_EQ(law_of("", "format = 2"), square);
  EXPECT_EQ(law_of("", ""), square);
}

TEST_F(OtherRelease, AnUnknownStoredChoiceOrKindIsRefused) {
  sweep("law = 'square'");
  const auto expect_refusal = [&](const char* message) {
    EXPECT_THAT(refusal([&] { computed_from_store(); }), HasSubstr(message));
    EXPECT_THAT(refusal([&] { report(); }), HasSubstr(message));
    EXPECT_THAT(place("x,y\n1,2\n"), HasSubstr(message));
  };
  kind_.options.back().choices = {"linear", "cubic"};
  expect_refusal("the stored --law: \"square\" is not one of linear, cubic.");
  kind_.name = "other";
  expect_refusal("unknown kind \"gain\".\n  Open it with a newer latentsweep.");
}

}  // namespace
}  // namespace latentsweep::host
