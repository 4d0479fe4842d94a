#include "host/election/edit_watch.h"

#include "host/os/thread.h"

namespace davit::election {

using namespace std::chrono_literals;

EditWatch::EditWatch(LeaseClient client, Elector& elector)
    : client_(std::move(client)),
      elector_(elector),
      thread_(os::StartThread("lease-edits", [this](const std::stop_token& stop) { Run(stop); })) {}

void EditWatch::Run(const std::stop_token& stop) {
  constexpr std::chrono::seconds kSpan = 1min;
  const std::stop_callback on_stop(stop, [this] { elected_.Signal(); });
  while (!stop.stop_requested()) {
    const std::optional<Lease> held = elector_.held();
    if (!held) {
      elected_.Wait();
      continue;
    }
    LeaseRecord last = held->record();
    const auto on_change = [&](const Lease& lease) {
      // Every renewal changes the record, so any other write is an edit.
      if (std::exchange(last, lease.record()) == lease.record()) elector_.RenewNow();
      return last.holder == held->record().holder;
    };
    const bool clean =
        client_.Watch(*held, kSpan, {.timeout = kSpan + 15s, .cancel = stop}, on_change);
    base::SystemClock().SleepFor(clean ? 500ms : 10s, stop);
  }
}

}  // namespace davit::election
