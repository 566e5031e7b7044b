// Between options' values, the members of a struct, and the points of a grid.
#include "host/options/binding.hpp"

#include "host/options/grid.hpp"
#include "host/options/option.hpp"
#include "tests/host/support.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::host {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

enum class Grain { rye, spelt, oat };

// A member of every type that an option may have.
struct Loaf {
  bool sliced = false;
  Index count = 3;
  double weight = 0.5;
  std::string shape = "tin";
  Grain grain = Grain::spelt;
  std::optional<Index> age = {};
  std::optional<double> salt = {};
  std::optional<Grain> crust = {};
  std::vector<Index> cuts = {};
  std::vector<std::string> seeds = {};
  std::vector<Grain> mix = {};

  bool operator==(const Loaf&) const = default;
};

OptionTable declared(Of<Loaf>) {
  const std::vector<std::string> grains = {"rye", "spelt", "oat"};
  return {declare("sliced", &Loaf::sliced, ""),
          declare("counts", &Loaf::count, "").swept(Option::Axis::always, "count"),
          declare("weight", &Loaf::weight, "").swept(),
          declare("shape", &Loaf::shape, ""),
          declare("grain", &Loaf::grain, "", grains).swept(),
          declare("age", &Loaf::age, ""),
          declare("salt_share", &Loaf::salt, ""),
          declare("crust", &Loaf::crust, "", grains).or_auto(),
          declare("cuts", &Loaf::cuts, ""),
          declare("seeds", &Loaf::seeds, ""),
          declare("mix", &Loaf::mix, "", grains)};
}

Loaf random_loaf() {
  namespace gen = rc::gen;
  const auto grain = gen::element(Grain::rye, Grain::spelt, Grain::oat);
  const auto word = gen::nonEmpty(gen::container<std::string>(gen::inRange('a', 'z')));
  const auto maybe = [](auto value) {
    return *gen::arbitrary<bool>() ? std::optional(value) : std::nullopt;
  };
  return {*gen::arbitrary<bool>(),
          *gen::arbitrary<Index>(),
          std::ldexp(*gen::arbitrary<double>(), *gen::inRange(-300, 300)),
          *word,
          *grain,
          maybe(*gen::arbitrary<Index>()),
          maybe(*gen::arbitrary<double>()),
          maybe(*grain),
          *gen::unique<std::vector<Index>>(gen::arbitrary<Index>()),
          *gen::unique<std::vector<std::string>>(word),
          *gen::unique<std::vector<Grain>>(testing::draw_up_to(3) - 1, grain)};
}

OptionMap options_for(const Loaf& loaf) {
  OptionMap options;
  const auto set = [&](auto... members) { (options.set(members, loaf.*members), ...); };
  set(&Loaf::sliced, &Loaf::count, &Loaf::weight, &Loaf::shape, &Loaf::grain, &Loaf::age,
      &Loaf::salt, &Loaf::crust, &Loaf::cuts, &Loaf::seeds, &Loaf::mix);
  return options;
}

TEST(Binding, AnyStructComesBackFromItsValuesAndTheirTexts) {
  testing::check_property(200, [] {
    const Loaf loaf = random_loaf();
    const OptionMap options = options_for(loaf);
    RC_ASSERT(options.as<Loaf>() == loaf);
    RC_ASSERT(options.has(&Loaf::crust) == loaf.crust.has_value());
    RC_ASSERT(options.has(&Loaf::cuts) == !loaf.cuts.empty());
    for (const auto& [key, values] : options) {
      const Option& option = *find_option(options_of<Loaf>(), key);
      if (option.type == OptionType::flag) continue;
      for (const OptionValue& value : values)
        RC_ASSERT(parse_text(option, option_text(value), key) == Values{value});
    }
  });
}

TEST(Binding, TakesTypesAndDefaultsFromTheMembers) {
  EXPECT_TRUE(OptionMap().as<Loaf>() == Loaf());
  OptionMap defaults;
  for (const Option& option : options_of<Loaf>()) defaults.fall_back(option);
  const OptionMap expected = {
      {"counts", {Index{3}}}, {"weight", {0.5}}, {"shape", {"tin"}}, {"grain", {"spelt"}}};
  EXPECT_EQ(defaults, expected);
  EXPECT_EQ(option_of(&Loaf::sliced).type, OptionType::flag);
  EXPECT_EQ(option_of(&Loaf::age).type, OptionType::integer);
  EXPECT_EQ(option_of(&Loaf::salt).type, OptionType::real);
  EXPECT_TRUE(option_of(&Loaf::mix).list);
  EXPECT_EQ(flag_name(option_of(&Loaf::salt).key), "--salt-share");
}

TEST(Binding, ChoicesGoByTheirOrderAndAutoIsNone) {
  OptionMap options = {{"grain", {"oat", "rye"}}, {"crust", {"auto"}}};
  EXPECT_EQ(options.get(&Loaf::grain), Grain::oat);
  EXPECT_THAT(options.list(&Loaf::grain), ElementsAre(Grain::oat, Grain::rye));
  EXPECT_EQ(options.get(&Loaf::crust), std::nullopt);
  EXPECT_TRUE(options.set_default(&Loaf::crust, Grain::rye));
  EXPECT_FALSE(options.set_default(&Loaf::crust, Grain::oat));
  EXPECT_EQ(options.at("crust"), Values{"rye"});
  EXPECT_EQ(choice_of(&Loaf::crust, Grain::oat), "oat");
}

TEST(Grid, HasEveryCombinationWithTheFirstAxisSlowest) {
  const Grid grid(options_of<Loaf>(), {{"grain", {"oat", "rye", "spelt"}},
                                       {"counts", {8, 4}},
                                       {"weight", {2.0}},
                                       {"cuts", {1, 2}}});
  std::vector<Loaf> expected;
  for (const Index count : {8, 4}) {
    for (const Grain grain : {Grain::oat, Grain::rye, Grain::spelt})
      expected.push_back({.count = count, .weight = 2, .grain = grain, .cuts = {1, 2}});
  }
  EXPECT_TRUE(grid.settings<Loaf>() == expected);
  EXPECT_THAT(grid.names(), ElementsAre("count", "grain"));
  EXPECT_EQ(grid.values(4), (Values{Index{4}, "rye"}));
  EXPECT_EQ(grid.describe(4, {}), "count 4, grain rye");
  EXPECT_EQ(grid.describe(4, {"count"}), "grain rye");
}

TEST(Grid, ShowsASingleValueOnlyOfAnAxisThatIsAlwaysShown) {
  const Grid grid(options_of<Loaf>(), {{"counts", {8}}, {"weight", {2.0}}});
  EXPECT_EQ(grid.size(), 1);
  EXPECT_THAT(grid.names(), ElementsAre("count"));
  EXPECT_EQ(grid.describe(0, {}), "");
  EXPECT_EQ(Grid(options_of<Loaf>(), {}).size(), 1);
}

TEST(Grid, RefusesTooManyTrialsHoweverMany) {
  const auto with = [](Index trials) {
    return testing::refusal([&] {
      return Grid(options_of<Loaf>(), {{"counts", {1, 2}}, {"trials", {trials}}});
    });
  };
  EXPECT_EQ(with(500'000), "(it was accepted)");
  EXPECT_THAT(with(500'001), HasSubstr("limit of 1,000,000"));
  EXPECT_THAT(with(Index{1} << 62), HasSubstr("limit of 1,000,000"));
}

}  // namespace
}  // namespace latentsweep::host
