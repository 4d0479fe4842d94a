// Writes formatted log lines to standard error. One thread writes them, in order, so that no other
// is blocked by a full pipe or a stopped terminal. All of this is thread-safe.
#pragma once

#include <cstdint>
#include <string>

namespace davit::observe {

// Never waits. If too much is unwritten, the oldest lines are dropped.
void QueueLogLine(std::string line);

// Waits briefly for the lines queued so far, so that they survive a sudden end of the process. Once
// such a wait has timed out, there is no other until the queue has emptied.
void AwaitLogLines();

// Waits up to a second for the queue to empty. exit() does it too. Safe in a signal handler.
void FlushLog();

// Lines that were dropped, or that standard error refused.
std::uint64_t LostLogLines();

}  // namespace davit::observe
