#include "host/api/generator.hpp"

#include <fmt/format.h>

#include <bit>
#include <memory>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/noise/noise_study.hpp"
#include "engine/width/width_study.hpp"
#include "host/api/draws.hpp"
#include "host/text/files.hpp"

namespace latentsweep::api {
namespace {

using engine::kGeneratorKey;
using engine::UserGenerator;

// Numbers count to 24 bits, so that shards agree on machines whose libraries round differently.
void add(host::Checksum& sum, const engine::Matrix& x) {
  constexpr int kDropped = 29;
  sum.add(fmt::format("\n{} {}\n", x.rows, x.columns));
  for (const double value : x.values) {
    const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);
    const std::uint64_t rounded = (bits + (std::uint64_t{1} << (kDropped - 1))) >> kDropped;
    sum.add({reinterpret_cast<const char*>(&rounded), sizeof rounded});
  }
}

// Part of the stored format: if this changes, old sweeps no longer resume.
std::string checksum_of(const UserGenerator& generator) {
  const engine::Draw& draw = generator.example();
  host::Checksum sum;
  for (const auto* x : {&draw.x, &draw.aux, &draw.sources, &generator.unmixed_example()}) {
    add(sum, *x);
  }
  sum.add(draw.aux_has_text ? "text" : "numbers");
  for (const std::int32_t label : draw.labels.classes) sum.add('\n' + draw.labels.names[label]);
  return sum.text();
}

void check_is_only_source(const engine::Options& options,
                          const std::optional<engine::Table>& data) {
  if (!data && !options.has("generate")) return;
  throw engine::InputError(
      fmt::format("Both a generator and {} were given.",
                  data ? data->source : "--generate " + options.get<std::string>("generate")),
      "Give one of them: a study has one source of data.");
}

// Draws the example twice, to see that it follows from the seed, and records its checksum.
std::shared_ptr<const UserGenerator> identified(const Generator& generator, Index example_rows,
                                                engine::Options& options) {
  if (!generator.draw) {
    throw engine::InputError("The generator has no function to draw with.", "Set its `draw`.");
  }
  const UserGenerator::DrawRows draw = std::bind_front(checked_draw, generator);
  UserGenerator::UnmixRows unmix;
  if (generator.unmix) unmix = std::bind_front(checked_unmixing, generator);

  const std::string first = checksum_of({draw, unmix, example_rows});
  auto checked = std::make_shared<const UserGenerator>(draw, unmix, example_rows);
  if (checksum_of(*checked) != first) {
    throw engine::InputError(
        fmt::format("The generator gave two different answers to seed {} and {} rows.",
                    UserGenerator::seed_of({}), example_rows),
        "Make all its random numbers from the seed, in a stream of each call's own.");
  }
  if (options.has(kGeneratorKey) && options.get<std::string>(kGeneratorKey) != first) {
    throw engine::InputError(
        fmt::format("This is not the generator that the sweep had: its answer to seed {} has "
                    "checksum {}, and not {}.",
                    UserGenerator::seed_of({}), first, options.get<std::string>(kGeneratorKey)),
        "Give the same generator and unmixing function, or run a new sweep with this one.");
  }
  options.set(kGeneratorKey, {first});
  return checked;
}

}  // namespace

engine::StudyKind with_generator(const engine::StudyKind& kind, const Generator& generator) {
  engine::StudyKind drawing = kind;
  drawing.options.push_back(
      {.key = kGeneratorKey, .help = "The checksum of the generator, which is filled in"});
  drawing.create = [generator, width = kind.name == "width"](
                       engine::Options options, const std::optional<engine::Table>& data) {
    check_is_only_source(options, data);
    if (width) {
      auto checked = identified(generator, engine::kWidthExampleRows, options);
      return engine::width_study(std::move(options), std::move(checked));
    }
    auto checked = identified({generator.draw}, engine::noise_example_rows(options), options);
    return engine::noise_study(std::move(options), std::move(checked));
  };
  return drawing;
}

}  // namespace latentsweep::api
