#include <tbb/task_arena.h>

#include <exception>
#include <filesystem>
#include <map>
#include <string_view>
#include <variant>

#include <latentsweep/model.hpp>

#include "host/api/boundary.hpp"
#include "host/sweep/machine.hpp"
#include "host/sweep/models.hpp"
#include "host/text/files.hpp"

namespace latentsweep {
namespace {

using namespace host;

void refuse_options_of_sweeps(const Options& given) {
  const OptionTable allowed = {option_of(&StudySettings::seed), option_of(&ReadSettings::accept),
                               option_of(&RunSettings::device), option_of(&RunSettings::threads),
                               option_of(&RunSettings::memory)};
  for (const Option& option : sweep_options()) {
    if (!given.contains(option.key) || find_option(allowed, option.key) != nullptr) continue;
    throw InputError(flag_name(option.key) + " is for a sweep, and this is a single model.",
                     "Leave it out, or run a sweep.");
  }
}

// `options` may hold `threads`.
void run_monitored(const OptionMap& options, const Monitor& monitor,
                   const std::function<void(Listener&)>& work) {
  Listener listener(monitor);
  const bool whole = tbb::task_arena(thread_count(options.get(&RunSettings::threads))).execute([&] {
    return run_until(listener.stop_request(), [&] { work(listener); });
  });
  if (listener.error()) std::rethrow_exception(listener.error());
  if (!whole) throw Cancelled();
}

Table place_with(const FittedModel& model, const std::string& file, const MemoryTables& tables,
                 const Options& given, const Monitor& monitor) {
  return guarded([&] {
    OptionTable table = new_rows_options();
    table.insert(table.end(),
                 {option_of(&RunSettings::threads), option_of(&TransformSettings::device)});
    const OptionMap options = checked_options(given, table, "transform");
    Table placed;
    run_monitored(options, monitor, [&](Listener& listener) {
      placed = host::transform(model, file, tables, options, listener);
    });
    return placed;
  });
}

}  // namespace

struct Model::Contents : FittedModel {};

Model::Model(Contents contents)
    : contents_(std::make_shared<const Contents>(std::move(contents))) {}

Model Model::fit(const Study& study, const Monitor& monitor) {
  return guarded([&] {
    refuse_options_of_sweeps(study.options);
    const SweepRequest request = request_of({&study, 1}, {});
    FittedModel model;
    run_monitored(request.options, monitor,
                  [&](Listener& listener) { model = fit_model(request, listener); });
    return Model(Contents{std::move(model)});
  });
}

Model Model::from_sweep(const std::filesystem::path& folder, const std::string& trial,
                        const std::string& study, const std::string& sweep) {
  return guarded([&] { return Model(Contents{stored_model(folder, {trial, study}, sweep)}); });
}

Model Model::load(const std::filesystem::path& file) {
  return guarded([&] { return Model(Contents{parse_model(read_file(file), file.string())}); });
}

Model Model::from_bytes(std::string_view bytes) {
  return guarded([&] { return Model(Contents{parse_model(bytes, "the input")}); });
}

void Model::save(const std::filesystem::path& file) const {
  guarded([&] { write_file(std::filesystem::absolute(file), to_bytes()); });
}

std::string Model::to_bytes() const {
  return guarded([&] { return model_bytes(*contents_); });
}

Table Model::transform(const Table& rows, const Options& options, const Monitor& monitor) const {
  const std::string source = memory_source(option_of(&ReadSettings::data));
  Table placed = place_with(*contents_, source, {{source, &rows}}, options, monitor);
  placed.row_names =
      rows.row_names.size() == placed.rows() ? rows.row_names : std::vector<std::string>();
  return placed;
}

Table Model::transform(const std::filesystem::path& file, const Options& options,
                       const Monitor& monitor) const {
  return place_with(*contents_, file, {}, options, monitor);
}

std::string Model::kind() const {
  return contents_->recipe.kind;
}

Options Model::options() const {
  return public_options(contents_->recipe.options);
}

std::vector<std::string> Model::features() const {
  const ColumnLayout& layout = contents_->recipe.layout;
  std::vector<std::string> names;
  if (layout.unnamed_columns > 0) return names;
  for (const NamedColumn& column : layout.features) names.push_back(column.name);
  return names;
}

std::map<std::string, double> Model::scores() const {
  return contents_->scores;
}

std::map<std::string, Array<double>> Model::arrays() const {
  std::map<std::string, Array<double>> arrays;
  for (const auto& [name, kept] : contents_->arrays) {
    Array<double>& array = arrays[name];
    array.shape.assign(kept.shape.begin(), kept.shape.end());
    std::visit([&array](const auto& values) { array.values.assign(values.begin(), values.end()); },
               kept.values);
  }
  return arrays;
}

std::string Model::device() const {
  return contents_->device;
}

std::string Model::warning() const {
  return contents_->message;
}

}  // namespace latentsweep
