#include "host/bench/record.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>

#include "engine/core/errors.hpp"
#include "host/report/tables.hpp"
#include "host/text/files.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;
using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;
constexpr std::string_view kColumns = "{:<12}{:>15}{:>8}{:>11}{:>14}{:>8}{:>13}{:>10}{:>9}{:>9}\n";

std::string processor_name() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name"))
      return std::string(trimmed(line.substr(line.find(':') + 1)));
  }
  return "unknown processor";
}

std::string machine_text(const BenchRecord& record, const std::string& processor) {
  return fmt::format("{} ({}); {} of {}", record.device.name, record.device.detail,
                     counted(record.threads, "thread"), processor);
}

std::string percent(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

// As much of a file as a comparison needs.
struct StoredRecord {
  BenchRecord record;
  std::string processor;

  explicit StoredRecord(const std::filesystem::path& path) {
    const auto refuse = [&](const std::string& cause) {
      return InputError(fmt::format("{} is no record of benchmarks: {}.", path.string(), cause),
                        "Give a file that this version's latentsweep bench --json wrote.");
    };
    try {
      const Json json = Json::parse(read_file(path));
      if (json.at("format") != kFormat) throw refuse("its format is " + json.at("format").dump());
      const Json& hardware = json.at("hardware");
      hardware.at("device").get_to(record.device.name);
      hardware.at("detail").get_to(record.device.detail);
      hardware.at("threads").get_to(record.threads);
      hardware.at("processor").get_to(processor);
      json.at("batch").get_to(record.batch);
      for (const Json& entry : json.at("results")) {
        record.results.push_back({entry.at("kernel"), entry.at("case"), entry.at("trials"),
                                  entry.at("precision"), entry.at("microseconds"),
                                  entry.at("spread")});
        if (record.results.back().microseconds <= 0) throw refuse("a time is not positive");
      }
    } catch (const Json::exception& error) {
      const std::string cause = error.what();  // after its identifier in brackets
      throw refuse(cause.substr(cause.find("] ") + 2));
    }
  }

  const BenchResult* find(const BenchResult& like) const {
    const auto found = std::ranges::find_if(record.results, [&](const BenchResult& result) {
      return result.kernel == like.kernel && result.name == like.name;
    });
    return found == record.results.end() ? nullptr : &*found;
  }
};

std::vector<std::string> compared_row(const BenchResult* a, const BenchResult* b) {
  const BenchResult* either = a != nullptr ? a : b;
  std::vector<std::string> row{either->kernel, either->name};
  for (const BenchResult* result : {a, b}) {
    if (result == nullptr) {
      row.insert(row.end(), 3, "-");
      continue;
    }
    row.insert(row.end(), {fmt::format("{} {}", result->trials, result->precision),
                           fmt::format("{:.3f}", result->microseconds), percent(result->spread)});
  }
  const bool both = a != nullptr && b != nullptr;
  row.push_back(both ? fmt::format("{:.2f}x", a->microseconds / b->microseconds) : "-");
  return row;
}

}  // namespace

std::string record_heading(const BenchRecord& record) {
  return fmt::format(
             "Device: {}.\nPeak: {:.1f} GFLOP/s in float32, {:.1f} in float64; {:.1f} GB/s.\n\n",
             machine_text(record, processor_name()), record.float32_gflops, record.float64_gflops,
             record.gbytes_per_second) +
         fmt::format(kColumns, "kernel", "case", "trials", "precision", "microseconds", "spread",
                     "per second", "GFLOP/s", "GB/s", "of peak");
}

std::string result_line(const BenchResult& result) {
  return fmt::format(kColumns, result.kernel, result.name, result.trials, result.precision,
                     fmt::format("{:.3f}", result.microseconds), percent(result.spread),
                     fmt::format("{:.1f}", 1e6 / result.microseconds),
                     fmt::format("{:.1f}", result.gflops),
                     fmt::format("{:.2f}", result.gbytes_per_second), percent(result.peak_share));
}

std::string record_json(const BenchRecord& record) {
  Json results = Json::array();
  for (const BenchResult& result : record.results) {
    results.push_back({{"kernel", result.kernel},
                       {"case", result.name},
                       {"trials", result.trials},
                       {"precision", result.precision},
                       {"microseconds", result.microseconds},
                       {"spread", result.spread},
                       {"gflops", result.gflops},
                       {"gbytes_per_second", result.gbytes_per_second},
                       {"peak_share", result.peak_share}});
  }
  const Json json = {{"format", kFormat},
                     {"hardware",
                      {{"device", record.device.name},
                       {"detail", record.device.detail},
                       {"processor", processor_name()},
                       {"threads", record.threads}}},
                     {"build",
                      {{"version", LATENTSWEEP_VERSION},
                       {"compiler", LATENTSWEEP_COMPILER},
                       {"type", LATENTSWEEP_BUILD_TYPE}}},
                     {"peaks",
                      {{"float32_gflops", record.float32_gflops},
                       {"float64_gflops", record.float64_gflops},
                       {"gbytes_per_second", record.gbytes_per_second}}},
                     {"batch", record.batch},
                     {"results", results}};
  return json.dump(1) + '\n';
}

std::string compare_records(const std::filesystem::path& first,
                            const std::filesystem::path& second) {
  const StoredRecord a(first);
  const StoredRecord b(second);
  if (a.record.batch != b.record.batch) {
    throw InputError(fmt::format("{} was timed with --batch {}, and {} with --batch {}.",
                                 first.string(), a.record.batch, second.string(), b.record.batch),
                     "Time both with the same.");
  }
  TextRows rows{{"kernel", "case", "A trials", "microseconds", "spread", "B trials", "microseconds",
                 "spread", "speed of B"}};
  for (const BenchResult& result : a.record.results) {
    rows.push_back(compared_row(&result, b.find(result)));
  }
  for (const BenchResult& result : b.record.results) {
    if (a.find(result) == nullptr) rows.push_back(compared_row(nullptr, &result));
  }
  return fmt::format("A: {}, on {}.\nB: {}, on {}.\n\n{}", first.string(),
                     machine_text(a.record, a.processor), second.string(),
                     machine_text(b.record, b.processor), aligned(rows));
}

}  // namespace latentsweep::host
