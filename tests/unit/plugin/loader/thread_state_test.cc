// What a plugin sets on its thread, or for the process, does not reach the host's code.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <langinfo.h>

#include <cfenv>
#include <clocale>
#include <csignal>
#include <locale>

#include "host/observe/metrics.h"
#include "host/os/thread.h"
#include "host/plugin/loader/local_runner.h"

namespace davit::plugin {
namespace {

bool IsUtf8() { return std::string_view(nl_langinfo(CODESET)) == "UTF-8"; }
bool IsPlain() { return !IsUtf8() && std::fegetround() == FE_TONEAREST; }

locale_t Utf8() {
  static const locale_t utf8 = newlocale(LC_ALL_MASK, "C.UTF-8", nullptr);
  return utf8;
}

davit_status ChangeStateAndCallTheHost(davit_call* call) {
  uselocale(Utf8());
  std::fesetround(FE_UPWARD);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  const davit_status status = call->host->invoke(call->handle, DAVIT_OP_LOG, {}, nullptr);
  EXPECT_TRUE(IsUtf8());
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  return status;
}

struct PlainStateCheck final : OperationSink {
  davit_status Invoke(std::uint32_t /*operation*/, std::string_view /*request*/,
                      std::string& /*reply*/) override {
    return IsPlain() ? DAVIT_OK : DAVIT_ERROR;
  }
};

TEST(ThreadStateTest, APluginsThreadStateAppliesOnlyToItsOwnCode) {
  LocalRunner runner({ChangeStateAndCallTheHost}, {}, "p", nullptr);
  PlainStateCheck check;

  EXPECT_EQ(runner.Call({DAVIT_HOOK_RECONCILE, "", "{}"}, check).status, DAVIT_OK);

  EXPECT_TRUE(IsPlain());
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  EXPECT_EQ(sigismember(&mask, SIGSEGV), 0);
}

TEST(ThreadStateTest, AHostThreadInheritsNeitherLocaleNorRounding) {
  ASSERT_NE(std::setlocale(LC_ALL, "C.UTF-8"), nullptr);
  std::fesetround(FE_UPWARD);
  os::StartThread("plain", [](const std::stop_token&) { EXPECT_TRUE(IsPlain()); }).join();
  std::fesetround(FE_TONEAREST);
  static_cast<void>(std::setlocale(LC_ALL, "C"));
}

struct GermanNumbers final : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

TEST(ThreadStateTest, TheMetricsTextIgnoresTheGlobalLocale) {
  const auto metrics = std::make_shared<observe::MetricSet>();
  auto& histogram = metrics->Histogram("h", "", {0.5});
  for (int i = 0; i < 1001; ++i) histogram.Observe(1.5);
  const std::string plain = observe::RenderMetrics({metrics});

  const std::locale before = std::locale::global(std::locale(std::locale(), new GermanNumbers));
  EXPECT_EQ(observe::RenderMetrics({metrics}), plain);
  std::locale::global(before);
}

}  // namespace
}  // namespace davit::plugin
