#include "host/shards/own_lease.h"

namespace davit::shards {
namespace {

constexpr int kNotFound = 404;
constexpr int kConflict = 409;

election::Annotations Merged(election::Annotations changes, election::Annotations others = {}) {
  changes.merge(others);
  std::erase_if(changes, [](const auto& entry) { return entry.second.empty(); });
  return changes;
}

}  // namespace

base::Status OwnLease::Claim(const net::CallOptions& options,
                             const election::Annotations& annotations) {
  const auto write = [&] {
    const election::LeaseRecord record =
        ClaimedRecord(lease_ ? &lease_->record() : nullptr, cluster_.identity,
                      cluster_.settings.lease_duration, cluster_.clock);
    if (!lease_) return Keep(client_.Create(record, Merged(annotations), options, labels_));
    return Keep(
        client_.Update(lease_->With(Merged(annotations, lease_->annotations())), record, options));
  };
  return Write(write, options);
}

base::Status OwnLease::Release(const net::CallOptions& options,
                               const election::Annotations& annotations) {
  const auto write = [&]() -> base::Status {
    if (!lease_) return base::Ok{};
    return Keep(client_.Update(lease_->With(Merged(annotations, lease_->annotations())),
                               ReleasedRecord(lease_->record(), cluster_.clock), options));
  };
  return Write(write, options);
}

base::Status OwnLease::Delete(const net::CallOptions& options) {
  base::Status deleted =
      Write([&] { return lease_ ? client_.Delete(*lease_, options) : base::Ok{}; }, options);
  if (deleted) lease_.reset();
  return deleted;
}

base::Status OwnLease::Write(const std::function<base::Status()>& write,
                             const net::CallOptions& options) {
  base::Status written = write();
  if (written || (written.error().code != kConflict && written.error().code != kNotFound)) {
    return written;
  }
  const bool was_own = lease_ && lease_->record().holder == cluster_.identity;
  auto current = client_.Get(options);
  if (current && current->record().holder == cluster_.identity) {
    lease_ = std::move(*current);
  } else if (!current && current.error().code != kNotFound) {
    return current.error();
  } else if (!current && was_own) {
    lease_.reset();
  } else {
    return written;
  }
  return write();
}

base::Status OwnLease::Keep(election::LeaseResult written) {
  if (!written) return written.error();
  lease_ = std::move(*written);
  return base::Ok{};
}

}  // namespace davit::shards
