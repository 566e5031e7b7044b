#include "host/store/withdrawals.hpp"

#include "host/store/json.hpp"

namespace latentsweep::host {

namespace fs = std::filesystem;

fs::path withdrawals_path(const fs::path& folder) {
  return folder / "store" / "withdrawn";
}

Withdrawal read_withdrawal(const fs::path& path) {
  return blaming(path, "remove it and give --recompute again", [&] {
    const Json json = read_sealed(path);
    return Withdrawal{json.at("attempt").get<Index>(),
                      json.at("trials").get<decltype(Withdrawal::trials)>()};
  });
}

void write_withdrawal(const fs::path& folder, const Withdrawal& withdrawal) {
  const std::string text =
      sealed({{"attempt", withdrawal.attempt}, {"trials", withdrawal.trials}}, -1);
  write_file(withdrawals_path(folder) / (checksum(text) + ".json"), text);
}

}  // namespace latentsweep::host
