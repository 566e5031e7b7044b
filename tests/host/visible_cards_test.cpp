// The CUDA runtime applies CUDA_VISIBLE_DEVICES, so the emulator is set up as it would leave
// things.
#include "host/sweep/machine.hpp"
#include "kernels/devices.hpp"
#include "tests/emulator/control.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {
namespace {

using enum kernels::Arithmetic;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class VisibleCards : public ::testing::Test {
 protected:
  VisibleCards() {
    if (const char* value = std::getenv(kVariable)) before_ = value;
  }
  ~VisibleCards() override {
    before_ ? ::setenv(kVariable, before_->c_str(), 1) : ::unsetenv(kVariable);
  }

  static constexpr const char* kVariable = "CUDA_VISIBLE_DEVICES";
  std::optional<std::string> before_;
};

TEST_F(VisibleCards, AreNumberedFromZero) {
  ::setenv(kVariable, "3", 1);
  const emulator::ScopedSetup one_card(emulator::Setup{});
  const OpenDevices open = open_devices("cuda", float32);
  EXPECT_EQ(open.devices.size(), 1);
  EXPECT_THAT(open.description, HasSubstr("cuda:0"));
  EXPECT_STREQ(std::getenv(kVariable), "3");
  EXPECT_THAT([] { open_devices("cuda:3", float32); },
              ThrowsMessage<kernels::DeviceError>(AllOf(
                  HasSubstr("there is no cuda:3"), HasSubstr("CUDA_VISIBLE_DEVICES is \"3\""))));
}

TEST_F(VisibleCards, MayBeNone) {
  ::setenv(kVariable, "", 1);
  const emulator::ScopedSetup no_card({.cards = {}});
  EXPECT_EQ(open_devices("auto", float32).option, "cpu");
  EXPECT_THAT([] { open_devices("cuda", float32); },
              ThrowsMessage<kernels::DeviceError>(HasSubstr(kVariable)));
}

}  // namespace
}  // namespace latentsweep::host
