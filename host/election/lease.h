#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "host/base/clock.h"
#include "host/json/json_view.h"

namespace davit::election {

// The fields of a Lease's spec that an election uses.
struct LeaseRecord {
  std::string holder;
  std::chrono::seconds duration{};
  std::string acquire_time;
  std::string renew_time;
  std::int64_t transitions = 0;

  bool operator==(const LeaseRecord&) const = default;
};

using Annotations = std::map<std::string, std::string>;
using Labels = std::map<std::string, std::string>;

// What `holder` writes to acquire or renew a Lease. `last` is null if there is no Lease.
LeaseRecord ClaimedRecord(const LeaseRecord* last, const std::string& holder,
                          base::Duration duration, const base::Clock& clock);
LeaseRecord ReleasedRecord(const LeaseRecord& last, const base::Clock& clock);

struct LeaseName {
  std::string name;
  std::string name_space;

  bool operator==(const LeaseName&) const = default;
};

// A Lease as the server gave it.
class Lease {
 public:
  // Nothing if `object` has no resourceVersion.
  static std::optional<Lease> From(json::JsonView object);

  // The body that creates a Lease.
  static std::string NewBody(const std::string& name, const LeaseRecord& record,
                             const Annotations& annotations, const Labels& labels);
  // The body of an update that replaces the record, and keeps resourceVersion and all other fields.
  std::string UpdateBody(const LeaseRecord& record) const;
  // The same Lease with other annotations.
  Lease With(const Annotations& annotations) const;

  const std::string& json() const { return json_; }
  std::string name() const;
  Annotations annotations() const;
  const LeaseRecord& record() const { return record_; }
  const std::string& resource_version() const { return resource_version_; }

 private:
  Lease() = default;

  std::string json_;
  LeaseRecord record_;
  std::string resource_version_;
};

}  // namespace davit::election
