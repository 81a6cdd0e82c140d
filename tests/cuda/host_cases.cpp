// The parts of cuda.hpp that need no driver. test_cuda.py runs them where none can be loaded.
#include <gtest/gtest.h>

#include <pushpop/cuda.hpp>

namespace {

namespace pc = pushpop::cuda;

static_assert(!std::is_copy_constructible_v<pc::ContextGuard> &&
              !std::is_move_constructible_v<pc::ContextGuard> &&
              !std::is_copy_assignable_v<pc::ContextGuard> &&
              !std::is_move_assignable_v<pc::ContextGuard>);

TEST(NoDriver, EveryPointerIsHostMemory) {
  int local = 0;
  EXPECT_TRUE(pc::is_host_memory(&local));
  EXPECT_TRUE(pc::is_host_memory(nullptr));
}

TEST(NoDriver, OtherQuestionsSayWhatIsMissing) {
  int local = 0;
  EXPECT_THROW((void)pc::device_ordinal(&local), pc::Error);
  EXPECT_THROW((void)pc::allocation_of(&local), pc::Error);
  EXPECT_THROW(pc::ContextGuard(nullptr), pc::Error);
  try {
    (void)pc::primary_context(0);
    FAIL();
  } catch (const pc::Error& error) {
    EXPECT_STREQ(error.name(), "CUDA_ERROR_SHARED_OBJECT_INIT_FAILED");
    EXPECT_NE(std::string(error.what()).find("libcuda.so.1"), std::string::npos);
  }
}

TEST(Conversions, SizesFitUpToTheLargestSignedValue) {
  constexpr auto largest = static_cast<std::size_t>(INT64_MAX);
  EXPECT_EQ(pc::to_off_t(0), 0);
  EXPECT_EQ(pc::to_off_t(largest), INT64_MAX);
  EXPECT_EQ(pc::to_ssize_t(largest), INT64_MAX);
  EXPECT_THROW((void)pc::to_off_t(largest + 1), std::out_of_range);
  EXPECT_THROW((void)pc::to_ssize_t(largest + 1), std::out_of_range);
}

TEST(Conversions, IntegersKeepTheirValueOrThrow) {
  static_assert(pc::to_int64(std::int8_t{-128}) == -128 && pc::to_int64(true) == 1);
  static_assert(pc::to_int64(UINT32_MAX) == 4294967295 && pc::to_int64(INT64_MIN) == INT64_MIN);
  static_assert(pc::to_int64(std::uint64_t{INT64_MAX}) == INT64_MAX);
  static_assert(pc::to_int64(__int128_t{-5}) == -5);
  EXPECT_THROW((void)pc::to_int64(std::uint64_t{INT64_MAX} + 1), std::out_of_range);
  EXPECT_THROW((void)pc::to_int64(__int128_t{INT64_MIN} - 1), std::out_of_range);
  EXPECT_THROW((void)pc::to_int64(__uint128_t{1} << 64), std::out_of_range);
  EXPECT_THROW((void)pc::to_int64(~__uint128_t{0}), std::out_of_range);
}

TEST(Conversions, APointerKeepsItsAddress) {
  const int local = 0;
  EXPECT_EQ(reinterpret_cast<const int*>(pc::to_device_pointer(&local)), &local);
}

TEST(Host, ThePageSizeIsTheKernels) {
  EXPECT_EQ(pc::page_size(), static_cast<std::size_t>(getpagesize()));
}

TEST(Host, AFutureIsDoneOnceGetWouldNotWait) {
  std::promise<int> promise;
  auto future = promise.get_future();
  EXPECT_FALSE(pc::is_future_done(future));
  promise.set_value(1);
  EXPECT_TRUE(pc::is_future_done(future));
  EXPECT_TRUE(pc::is_future_done(future.share()));
  EXPECT_TRUE(pc::is_future_done(std::async(std::launch::deferred, [] {})));
  EXPECT_THROW((void)pc::is_future_done(std::future<int>()), std::future_error);
}

}  // namespace
