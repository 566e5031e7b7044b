// Plants faults in kernels and their arguments, and shows that the emulator or a sanitizer catches
// each.
#include "kernels/cuda/libraries.hpp"
#include "tests/emulator/planted.hpp"

#ifdef __SANITIZE_THREAD__
extern "C" const char* __tsan_default_options() {
  return "halt_on_error=1";
}
#endif

namespace latentsweep::kernels::cuda {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;

constexpr int kThreads = kBlock;

// Each thread passes a number to the next warp, twice. `omitted` names a barrier to leave out.
__global__ void pass_along(int* out, int omitted) {
  int* shared = shared_memory<int>();
  int value = threadIdx.x;
  for (int turn = 0; turn < 2; ++turn) {
    shared[threadIdx.x] = value;
    if (omitted != 1) __syncthreads();
    value = shared[(threadIdx.x + kWarp) % kThreads];
    if (omitted != 2) __syncthreads();
  }
  out[threadIdx.x] = value;
}

__global__ void sum_after_return(double* out, unsigned staying) {
  if (threadIdx.x >= staying) return;
  const double sum = block_sum(threadIdx.x);
  if (threadIdx.x == 0) *out = sum;
}

__global__ void store(float* out, Index at) {
  if (threadIdx.x == 0) out[at] = 1;
}

__global__ void store_through(Matrices<float> out) {
  if (threadIdx.x == 0) *out.data = 1;
}

__global__ void copy_shared(float* out, Index at) {
  if (threadIdx.x != 0) return;
  *out = shared_memory<float>()[0];
  shared_memory<float>()[at] = *out;
}

// Fresh memory is NaN by default, and this hides that.
__global__ void take_largest(float* out, const float* values, int count) {
  if (threadIdx.x != 0) return;
  shared_memory<float>()[0] = values[0];
  *out = std::fmax(values[count - 1], shared_memory<float>()[count / 3]);
}

template <class Offset>
__global__ void mark_rows(std::uint8_t* matrix, Offset columns) {
  const Offset offset = blockIdx.x * columns;
  if (threadIdx.x == 0) matrix[offset] = blockIdx.x + 1;
}

class Emulator : public ::testing::Test {
 protected:
  // A child of a plain fork would count the fibers as lost threads, and report no race.
  Emulator() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  std::vector<int> passed_along(int omitted) const {
    const DeviceArray<int> out(stream_, kThreads);
    launch(stream_, pass_along, {dim3(1), kThreads, kThreads * sizeof(int)}, out.data(), omitted);
    return out.download();
  }

  template <class... Parameters>
  void run(void (*kernel)(Parameters...), const LaunchShape& shape,
           std::type_identity_t<Parameters>... arguments) const {
    launch(stream_, kernel, shape, arguments...);
    stream_.synchronise();
  }

  // What the emulator prints when the queued work fails.
  std::string fault() const {
    ::testing::internal::CaptureStderr();
    EXPECT_THROW(stream_.synchronise(), DeviceError);
    return ::testing::internal::GetCapturedStderr();
  }

  emulator::ScopedSetup setup_{{.cards = {{emulator::Architecture::t4}}}};
  Stream stream_{Card::open(0)};
  DeviceArray<float> floats_{stream_, 4};
  DeviceArray<double> doubles_{stream_, 1};
};
using EmulatorDeathTest = Emulator;

#ifdef __SANITIZE_THREAD__
using SanitizerDeathTest = Emulator;

__global__ void pass_to_next_lane(int* out, bool wait) {
  shared_memory<int>()[threadIdx.x] = 1;
  if (wait) __syncwarp();
  out[threadIdx.x] = shared_memory<int>()[threadIdx.x ^ 1];
}

TEST_F(SanitizerDeathTest, AMissingBarrierIsARace) {
  passed_along(0);
  EXPECT_DEATH(passed_along(1), "data race.*pass_along") << "read before write";
  EXPECT_DEATH(passed_along(2), "data race.*pass_along") << "write before read";
}

TEST_F(SanitizerDeathTest, LanesOfAWarpAreNotInStep) {
  const DeviceArray<int> out(stream_, kWarp);
  const LaunchShape shape{dim3(1), kWarp, kWarp * sizeof(int)};
  run(pass_to_next_lane, shape, out.data(), true);
  EXPECT_DEATH(run(pass_to_next_lane, shape, out.data(), false), "data race");
}

TEST_F(SanitizerDeathTest, BlocksThatWriteOnePlaceRace) {
  for (int turn = 0; turn < 2; ++turn) run(store, {dim3(1)}, floats_.data(), 0);
  EXPECT_DEATH(run(store, {dim3(2)}, floats_.data(), 0), "data race");
}
#else
TEST_F(Emulator, AMissingBarrierChangesTheResult) {
  std::vector<int> expected(kThreads);
  for (int i = 0; i < kThreads; ++i) expected[i] = (i + 2 * kWarp) % kThreads;
  EXPECT_EQ(passed_along(0), expected);
  EXPECT_NE(passed_along(1), expected) << "read before write";
  EXPECT_NE(passed_along(2), expected) << "write before read";
}
#endif

#ifdef __SANITIZE_ADDRESS__
using SanitizerDeathTest = Emulator;

__global__ void copy_four(float* out, const float* values, Index at) {
  *reinterpret_cast<float4*>(out) = *reinterpret_cast<const float4*>(values + at);
}

__global__ void read_shared(float* out, Index at) {
  *out = shared_memory<float>()[at];
}

// None of these reaches a protected page.
TEST_F(SanitizerDeathTest, AnOverrunOfOneNumberIsReported) {
  const DeviceArray<float> odd(stream_, 7);
  run(store, {}, odd.data(), 6);
  EXPECT_DEATH(run(store, {}, odd.data(), 7), "AddressSanitizer");
  EXPECT_DEATH(run(store, {}, odd.data(), -1), "AddressSanitizer");
  EXPECT_DEATH(run(copy_four, {}, floats_.data(), odd.data(), 4), "AddressSanitizer");
  const LaunchShape three_floats{dim3(1), kWarp, 12};
  run(read_shared, three_floats, floats_.data(), 2);
  EXPECT_DEATH(run(read_shared, three_floats, floats_.data(), 3), "AddressSanitizer");
  EXPECT_DEATH(run(read_shared, three_floats, floats_.data(), -1), "AddressSanitizer");
}

TEST_F(SanitizerDeathTest, AMisalignedFloat4IsReported) {
  const DeviceArray<float> values(stream_, 8);
  run(copy_four, {}, floats_.data(), values.data(), 4);
  EXPECT_DEATH(run(copy_four, {}, floats_.data(), values.data(), 2), "misaligned address");
}

TEST_F(SanitizerDeathTest, ASignedOverflowIsReported) {
  const auto overflow = +[](float* out, int rows) { *out = static_cast<float>(rows * rows); };
  run(overflow, {}, floats_.data(), 46340);
  EXPECT_DEATH(run(overflow, {}, floats_.data(), 46341), "signed integer overflow");
}
#else
TEST_F(Emulator, SharedMemoryIsFenced) {
  run(copy_shared, {dim3(1), kWarp, 16}, floats_.data(), 3);
  launch(stream_, copy_shared, {dim3(1), kWarp, 16}, floats_.data(), 4);
  EXPECT_THAT(fault(), HasSubstr("past the end of shared memory"));
}
#endif

TEST_F(Emulator, ABarrierAfterAnEarlyReturnIsADeadlock) {
  const LaunchShape shape{dim3(1), kThreads, kBlockSumBytes};
  launch(stream_, sum_after_return, shape, doubles_.data(), kThreads);
  EXPECT_THAT(doubles_.download(), ElementsAre(kThreads * (kThreads - 1) / 2));
  launch(stream_, sum_after_return, shape, doubles_.data(), kWarp);
  EXPECT_THAT(fault(), HasSubstr("not every thread reaches the barrier"));
}

TEST_F(Emulator, AShuffleAfterAnEarlyReturnIsADeadlock) {
  launch(stream_, sum_after_return, {dim3(1), kWarp, kBlockSumBytes}, doubles_.data(), 5);
  EXPECT_THAT(fault(), HasSubstr("different shuffles"));
}

TEST(LaunchLimits, AreThoseOfEachArchitecture) {
  using enum emulator::Architecture;
  for (const auto& [architecture, kib] :
       {std::pair{t4, 64}, {a100, 163}, {rtx4090, 99}, {h100, 227}}) {
    const Rig rig({.cards = {{architecture}}});
    const DeviceArray<float> out(rig.stream, 1);
    const auto run = [&](const LaunchShape& shape) {
      launch(rig.stream, copy_shared, shape, out.data(), 0);
      rig.stream.synchronise();
    };
    EXPECT_EQ(emulator::launch(copy_shared, dim3(1), kWarp, 48 * 1024 + 1, rig.stream.handle(),
                               out.data(), 0),
              cudaErrorInvalidValue)
        << "without asking for more shared memory";
    const Index most = kib * Index{1024};
    for (const LaunchShape& shape : {LaunchShape{dim3(0), kWarp, 4},
                                     {dim3(1, 0), kWarp, 4},
                                     {dim3(1, 65536), kWarp, 4},
                                     {dim3(1, 1, 65536), kWarp, 4},
                                     {dim3(1), 1024 + kWarp, 4},
                                     {dim3(1), kWarp, most + 1}}) {
      EXPECT_THROW(run(shape), DeviceError);
    }
    EXPECT_NO_THROW(run({dim3(1), kWarp, most}));
  }
}

TEST_F(Emulator, HostMemoryIsRefusedWhereDeviceMemoryBelongs) {
  std::vector<float> host(4);
  const auto refused = fails_with("address on the host");
  EXPECT_THAT([&] { launch(stream_, store, {}, host.data(), 0); }, refused);
#if __has_builtin(__builtin_clear_padding)
  EXPECT_THAT([&] { launch(stream_, store_through, {}, {host.data()}); }, refused);
#endif
  EXPECT_NO_THROW(launch(stream_, store_through, {}, {floats_.data()}));
  EXPECT_THROW(stream_.copy(host.data(), floats_.data(), 4, cudaMemcpyHostToDevice), DeviceError);
  EXPECT_THROW(floats_.upload(host, 1), DeviceError) << "past the end";
}

TEST_F(EmulatorDeathTest, TheHostCannotTouchDeviceMemory) {
  EXPECT_DEATH(*static_cast<volatile float*>(floats_.data()) = 1, "");
}

TEST_F(EmulatorDeathTest, AKernelCannotRunOffAnArray) {
  run(store, {}, floats_.data(), 3);
  EXPECT_DEATH(run(store, {}, floats_.data(), 4), "");
}

TEST(UninitialisedMemory, IsNan) {
  const Rig rig({.allow_unwritten_reads = true});
  DeviceArray<float> floats(rig.stream, 4);
  EXPECT_THAT(floats.download(), Each(IsNan()));
  floats.zero();
  launch(rig.stream, copy_shared, {dim3(1), kWarp, 16}, floats.data(), 3);
  EXPECT_THAT(floats.download(), ElementsAre(IsNan(), 0, 0, 0));
}

#ifdef LATENTSWEEP_TRACKS_WRITES
using UnwrittenMemory = Emulator;

// No result depends on the last number that it loads.
__global__ void sum_loading_ahead(float* out, const float* values, int count) {
  if (threadIdx.x != 0) return;
  float sum = 0;
  float next = values[0];
  for (int i = 0; i < count; ++i) sum += std::exchange(next, values[i + 1]);
  *out = sum;
}

struct Padded {
  char flag;
  double first;
  double second;
};

__global__ void store_padded(Padded* out, const Padded* from) {
  if (threadIdx.x != 0) return;
  if (from != nullptr) {
    *out = *from;
    return;
  }
  out->flag = 1;
  out->first = out->second = 2;
}

TEST_F(UnwrittenMemory, IsAFaultEvenWhereAKernelDiscardsIt) {
  DeviceArray<float> values(stream_, 4);
  values.upload(std::vector{1.0F, 2.0F, 3.0F});
  run(sum_loading_ahead, {}, floats_.data(), values.data(), 2);
  EXPECT_THAT(stream_.download(floats_.data(), 1), ElementsAre(3));
  launch(stream_, sum_loading_ahead, {}, floats_.data(), values.data(), 3);
  EXPECT_THAT(fault(), HasSubstr("a kernel reads 4 bytes, of which byte 0 was never written"));
}

TEST_F(UnwrittenMemory, IsAFaultInThePaddingOfADownload) {
  const DeviceArray<Padded> cleared(stream_, 1);
  run(store_padded, {}, cleared.data(), nullptr);
  EXPECT_EQ(cleared.download()[0].second, 2);

  const DeviceArray<double> raw(stream_, 3);
  run(store_padded, {}, reinterpret_cast<Padded*>(raw.data()), nullptr);
  Padded copy{};
  stream_.copy(&copy, raw.data(), sizeof copy, cudaMemcpyDeviceToHost);
  EXPECT_THAT(fault(), HasSubstr("a copy reads 24 bytes, of which byte 1 was never written"));
}

TEST_F(UnwrittenMemory, StaysSoWhereAWholeStructIsStored) {
  const DeviceArray<Padded> cleared(stream_, 1);
  const DeviceArray<double> raw(stream_, 3);
  run(store_padded, {}, reinterpret_cast<Padded*>(raw.data()), cleared.data());
  Padded copy{};
  stream_.copy(&copy, raw.data(), sizeof copy, cudaMemcpyDeviceToHost);
  EXPECT_THAT(fault(), HasSubstr("never written"));
}

TEST_F(UnwrittenMemory, StaysSoWhereOnlyALibraryWrites) {
  const DeviceArray<float> a(stream_, {1, 2, 3, 4});
  const Blas blas(stream_);
  blas.multiply<float>({2, 2, 2, 1}, {a.data(), 2, 4}, {a.data(), 2, 4}, {floats_.data(), 2, 4});
  launch(stream_, sum_loading_ahead, {}, a.data(), floats_.data(), 1);
  EXPECT_THAT(fault(), HasSubstr("a kernel reads"));
}

TEST_F(UnwrittenMemory, IsAFaultInALibrarysOperand) {
  DeviceArray<float> a(stream_, 4);
  a.upload(std::vector{1.0F, 2.0F, 3.0F});
  const Blas blas(stream_);
  blas.multiply<float>({2, 2, 2, 1}, {a.data(), 2, 4}, {a.data(), 2, 4}, {floats_.data(), 2, 4});
  EXPECT_THAT(fault(), HasSubstr("a library reads"));
}
#endif

TEST(UninitialisedMemory, ShowsBetweenTwoFiniteFillsWhereNanHides) {
  const auto largest = [](std::uint8_t fill, Index written, int read) {
    const Rig rig({.fill = fill, .allow_unwritten_reads = true});
    DeviceArray<float> values(rig.stream, 3);
    const DeviceArray<float> out(rig.stream, 1);
    values.upload(std::vector(written, 0.5F));
    launch(rig.stream, take_largest, {dim3(1), kWarp, 8}, out.data(), values.data(), read);
    return out.download()[0];
  };
  const auto [one, other] = kFiniteFills;
  EXPECT_EQ(largest(one, 2, 2), largest(other, 2, 2));
  EXPECT_NE(largest(one, 1, 2), largest(other, 1, 2)) << "global memory";
  EXPECT_NE(largest(one, 3, 3), largest(other, 3, 3)) << "shared memory";
  EXPECT_EQ(largest(0xFF, 1, 2), 0.5F);
  EXPECT_EQ(largest(0xFF, 3, 3), 0.5F);
}

TEST(Offsets, Of32BitsWrapInAnArrayOfOver4GiB) {
  constexpr Index kColumns = Index{1} << 31;
  const Rig rig({.cards = {{.memory_bytes = 3 * kColumns}}, .allow_unwritten_reads = true});
  const auto marks = [&]<class Offset>(Offset columns) {
    const DeviceArray<std::uint8_t> matrix(rig.stream, 2 * kColumns + 1);
    launch(rig.stream, mark_rows<Offset>, {dim3(3), kWarp}, matrix.data(), columns);
    return rig.stream.download(matrix.data() + 2 * kColumns, 1)[0];
  };
  EXPECT_EQ(marks(kColumns), 3);
#ifndef __SANITIZE_THREAD__  // which may see the race of rows 0 and 2 instead
  EXPECT_NE(marks(static_cast<unsigned>(kColumns)), 3);
#endif
}

TEST_F(Emulator, ProductsAreColumnMajorAndCheckTheirArguments) {
  const Blas blas(stream_);
  const DeviceArray<float> a(stream_, {1, 2, 3, 4, 5, 6});
  const auto square = [&](Index leading, Index count) {
    blas.multiply<float>({2, 2, 3, count}, {a.data(), leading, 6, Transpose::yes}, {a.data(), 3, 6},
                         {floats_.data(), 2, 4});
  };
  floats_.zero();
  square(3, 1);
  EXPECT_THAT(floats_.download(), ElementsAre(14, 32, 32, 77));
  EXPECT_THROW(square(2, 1), DeviceError) << "the leading dimension of the other transpose";
  square(3, 2);
  EXPECT_THAT(fault(), HasSubstr("not in device memory"));
}

TEST_F(Emulator, CholeskyDestroysTheOtherTriangleAndReportsEachFailure) {
  const DeviceArray<double> matrices(stream_, {4, 2, 2, 10, 1, 2, 2, 1});
  const MatrixPointers pointers(stream_, std::vector{matrices.data(), matrices.data() + 4});
  const DeviceArray<int> failures(stream_, {-1, -1});
  Cholesky(stream_).factorise(pointers, 2, 2, failures.data());
  EXPECT_THAT(stream_.download(matrices.data(), 4), ElementsAre(2, 1, IsNan(), 3));
  EXPECT_THAT(failures.download(), ElementsAre(0, 2));
}

}  // namespace
}  // namespace latentsweep::kernels::cuda
