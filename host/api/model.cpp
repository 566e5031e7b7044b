#include <latentsweep/model.hpp>

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include "engine/core/cells.hpp"
#include "engine/core/errors.hpp"
#include "host/api/boundary.hpp"
#include "host/api/listening.hpp"
#include "host/sweep/machine.hpp"
#include "host/sweep/single_fit.hpp"
#include "host/sweep/stored_model.hpp"
#include "host/sweep/transform.hpp"
#include "host/text/files.hpp"

namespace latentsweep {
namespace {

void refuse_options_of_sweeps(const Options& given) {
  for (const host::Option& option : host::sweep_options()) {
    const std::string& key = option.key;
    if (!given.contains(key) || key == "seed" || key == "accept" || key == "device" ||
        key == "threads" || key == "memory") {
      continue;
    }
    throw engine::InputError(
        fmt::format("{} is for a sweep, and this is a single model.", host::flag_name(key)),
        "Leave it out, or run a sweep.");
  }
}

// `options` may hold `threads`.
void run_monitored(const engine::Options& options, const Monitor& monitor,
                   const std::function<void(const host::SweepListener&)>& work) {
  api::Listening listening(monitor);
  const host::SweepListener listener = listening.listener();
  const bool whole = tbb::task_arena(host::thread_count(options)).execute([&] {
    return host::run_until(listener.stop, [&] { work(listener); });
  });
  if (listening.error()) std::rethrow_exception(listening.error());
  if (!whole) throw Cancelled();
}

// A column with any text is all text.
Table table_of(const engine::CellTable& table) {
  Table result;
  for (std::size_t i = 0; i < table.header.size(); ++i) {
    Column& column = result.columns.emplace_back(Column{table.header[i]});
    const bool is_text = std::ranges::any_of(
        table.rows, [i](const auto& row) { return std::holds_alternative<std::string>(row[i]); });
    for (const std::vector<engine::Cell>& row : table.rows) {
      if (is_text) {
        column.texts.push_back(engine::cell_text(row[i]));
      } else if (const auto* const integer = std::get_if<std::int64_t>(&row[i])) {
        column.numbers.push_back(static_cast<double>(*integer));
      } else {
        const auto* const real = std::get_if<double>(&row[i]);
        column.numbers.push_back(real != nullptr ? *real : NAN);
      }
    }
  }
  return result;
}

Table place(const host::FittedModel& model, const Options& given, const Monitor& monitor,
            const host::NewRowsReader& read) {
  host::OptionTable table = host::new_rows_options();
  table.push_back(*host::find_option(host::sweep_options(), "threads"));
  const engine::Options options = api::checked_options(given, table, "transform");
  Table placed;
  run_monitored(options, monitor, [&](const host::SweepListener& listener) {
    placed =
        table_of(host::transform(model, engine::study_kinds(), options, read, listener.starting));
  });
  return placed;
}

}  // namespace

struct Model::Contents : host::FittedModel {};

Model::Model(Contents contents)
    : contents_(std::make_shared<const Contents>(std::move(contents))) {}

Model Model::fit(const Study& study, const Monitor& monitor) {
  return api::guarded([&] {
    refuse_options_of_sweeps(study.options);
    const host::SweepRequest request = api::request_of({&study, 1}, {});
    host::FittedModel model;
    try {
      run_monitored(request.options, monitor, [&](const host::SweepListener& listener) {
        model = host::fit_model(request, listener);
      });
    } catch (const host::FitFailed& failure) {
      throw Error(failure.what());
    }
    return Model(Contents{std::move(model)});
  });
}

Model Model::from_sweep(const std::filesystem::path& folder, const std::string& trial,
                        const std::string& study, const std::string& sweep) {
  return api::guarded([&] {
    return Model(
        Contents{host::stored_model({folder, "", study, trial, {}, sweep}, engine::study_kinds())});
  });
}

Model Model::load(const std::filesystem::path& file) {
  return api::guarded(
      [&] { return Model(Contents{host::parse_model(host::read_file(file), file.string())}); });
}

Model Model::from_bytes(std::string_view bytes) {
  return api::guarded([&] { return Model(Contents{host::parse_model(bytes, "the input")}); });
}

void Model::save(const std::filesystem::path& file) const {
  api::guarded([&] { host::write_file(std::filesystem::absolute(file), to_bytes()); });
}

std::string Model::to_bytes() const {
  return api::guarded([&] { return host::model_bytes(*contents_); });
}

Table Model::transform(const Table& rows, const Options& options, const Monitor& monitor) const {
  return api::guarded([&] {
    Table placed =
        place(*contents_, options, monitor, [&](host::ReadSettings trained, const auto&... rest) {
          trained.transpose = false;
          return host::read_new_rows("<data>", trained, rest..., {{"<data>", &rows}});
        });
    if (rows.row_names.size() == placed.rows()) placed.row_names = rows.row_names;
    return placed;
  });
}

Table Model::transform(const std::filesystem::path& file, const Options& options,
                       const Monitor& monitor) const {
  return api::guarded([&] {
    std::vector<std::string> names;
    Table placed = place(*contents_, options, monitor, [&](const auto&... as_trained) {
      host::Input input = host::read_new_rows(file.string(), as_trained...);
      names = input.all_row_names();
      return input;
    });
    placed.row_names = std::move(names);
    return placed;
  });
}

std::string Model::kind() const {
  return contents_->recipe.kind;
}

Options Model::options() const {
  Options options;
  for (const auto& [key, values] : contents_->recipe.options) {
    std::vector<Value> items;
    for (const engine::OptionValue& value : values) {
      items.push_back(std::visit([](const auto& item) { return Value(item); }, value));
    }
    options[key] = items.size() == 1 ? items[0] : Value(items);
  }
  return options;
}

std::vector<std::string> Model::features() const {
  const host::ColumnLayout& layout = contents_->recipe.layout;
  std::vector<std::string> names;
  if (layout.unnamed_columns > 0) return names;
  for (const host::NamedColumn& column : layout.features) names.push_back(column.name);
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
