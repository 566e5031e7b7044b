#include "host/store/model.hpp"

#include <fmt/format.h>

#include <charconv>

#include "host/store/json.hpp"

namespace latentsweep::host {

void fields(auto field, FittedModel& model) {
  fields(field, model.recipe);
  field("device", model.device);
  field("message", model.message);
  field("scores", model.scores);
}

namespace {

// Rises only when an older program would misread a model. Readers ignore keys that they don't know.
constexpr Index kModelFormat = 1;
constexpr std::string_view kSignature = "latentsweep model ";

std::string first_line(Index format, std::string_view rest) {
  return fmt::format("{}{} {}", kSignature, format, checksum(rest));
}

std::string_view take_line(std::string_view& bytes) {
  const std::size_t end = bytes.find('\n');
  if (end == std::string_view::npos) throw Malformed("it is cut short");
  const std::string_view line = bytes.substr(0, end);
  bytes.remove_prefix(end + 1);
  return line;
}

template <class T>
engine::Array take_array(const std::vector<Index>& shape, std::string_view& bytes) {
  double size = 1;  // cannot overflow
  for (const Index extent : shape) {
    if (extent < 0) throw Malformed("an array has no valid shape");
    size *= static_cast<double>(extent);
  }
  if (!(size * sizeof(T) <= static_cast<double>(bytes.size()))) {
    throw Malformed("its numbers do not match its index");
  }
  std::vector<T> values(static_cast<std::size_t>(size));
  bytes.remove_prefix(
      bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T)));
  return {shape, std::move(values)};
}

FittedModel parse_checked(std::string_view bytes) {
  const Json json = Json::parse(take_line(bytes));
  auto model = decoded<FittedModel>(json);
  for (const Json& array : json.at("arrays")) {
    const auto shape = array.at("shape").get<std::vector<Index>>();
    model.arrays[decoded<std::string>(array.at("name"))] =
        decoded<std::string>(array.at("type")) == "<f8" ? take_array<double>(shape, bytes)
                                                        : take_array<float>(shape, bytes);
  }
  if (!bytes.empty()) throw Malformed("its numbers do not match its index");
  return model;
}

InputError damaged_model(const std::string& source, const std::string& cause) {
  return {fmt::format("{} is a damaged model: {}.", source, cause),
          "Restore it from a copy, or fit the model again."};
}

}  // namespace

std::string model_bytes(const FittedModel& model) {
  Json json = encoded(model);
  json["version"] = LATENTSWEEP_VERSION;

  json["arrays"] = Json::array();
  std::string numbers;
  for (const auto& [name, array] : model.arrays) {
    const bool wide = std::holds_alternative<std::vector<double>>(array.values);
    json["arrays"].push_back(
        {{"name", name}, {"type", wide ? "<f8" : "<f4"}, {"shape", array.shape}});
    const auto append = [&numbers](const auto& values) { numbers += bytes_of(values); };
    std::visit(append, array.values);
  }
  const std::string rest = json.dump() + '\n' + numbers;
  return first_line(kModelFormat, rest) + '\n' + rest;
}

FittedModel parse_model(std::string_view bytes, const std::string& source) {
  if (!bytes.starts_with(kSignature)) {
    throw InputError(source + " is not a saved model.", "Give what a model's save wrote.");
  }
  try {
    const std::string_view line = take_line(bytes);
    Index format = 0;
    std::from_chars(line.data() + kSignature.size(), line.data() + line.size(), format);
    if (format > kModelFormat) {  // first, since a newer format explains anything else
      throw InputError(fmt::format("{} is a model of format {}, and this program reads up to {}.",
                                   source, format, kModelFormat),
                       "Open it with a newer latentsweep.");
    }
    if (line != first_line(kModelFormat, bytes)) throw Malformed("it does not match its checksum");
    return parse_checked(bytes);
  } catch (const Malformed& error) {
    throw damaged_model(source, error.what());
  } catch (const Json::exception&) {
    throw damaged_model(source, "it is not the JSON that was written");
  }
}

}  // namespace latentsweep::host
