#include "host/os/thread.h"

#include <pthread.h>

#include <system_error>

#include "host/base/thread_state.h"
#include "host/observe/log.h"

namespace davit::os {

std::jthread StartThread(std::string name, std::function<void(const std::stop_token&)> body) {
  return std::jthread(
      [name = std::move(name), body = std::move(body)](const std::stop_token& stop) {
        constexpr size_t kKernelNameLimit = 15;
        pthread_setname_np(pthread_self(), name.substr(0, kKernelNameLimit).c_str());
        const base::HostThreadState state;
        try {
          body(stop);
        } catch (const std::exception& error) {
          observe::Logger().Fatal("exception in a host thread",
                                  {{"thread", name}, {"error", error.what()}});
        } catch (...) {
          observe::Logger().Fatal("exception in a host thread", {{"thread", name}});
        }
      });
}

base::Result<std::jthread> TryStartThread(std::string name,
                                          std::function<void(const std::stop_token&)> body) {
  try {
    return StartThread(std::move(name), std::move(body));
  } catch (const std::system_error& error) {
    return base::Failed("cannot start a thread: " + error.code().message());
  }
}

}  // namespace davit::os
