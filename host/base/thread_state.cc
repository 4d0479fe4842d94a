#include "host/base/thread_state.h"

namespace davit::base {
namespace {

locale_t ClassicLocale() {
  static const locale_t classic = newlocale(LC_ALL_MASK, "C", nullptr);
  return classic;
}

}  // namespace

HostThreadState::HostThreadState() : locale_(uselocale(ClassicLocale())) {
  fegetmode(&mode_);
  fesetmode(FE_DFL_MODE);
}

HostThreadState::~HostThreadState() {
  fesetmode(&mode_);
  // On x87, a flag that was raised meanwhile would trap at the next instruction.
  if (const int traps = fegetexcept(); traps > 0) feclearexcept(traps);
  uselocale(locale_);
}

PluginThreadState::PluginThreadState() {
  pthread_sigmask(SIG_SETMASK, nullptr, &mask_);
  uselocale(LC_GLOBAL_LOCALE);
}

PluginThreadState::~PluginThreadState() { pthread_sigmask(SIG_SETMASK, &mask_, nullptr); }

}  // namespace davit::base
