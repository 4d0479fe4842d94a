// The cluster that the benchmarks measure against. The same number always gives the same object.
#pragma once

#include <functional>
#include <string>

#include "davit/json.h"
#include "davit/testing/api_client.h"

namespace davit::bench {

inline constexpr int kPodTemplates = 50;

// A running Pod of a ReplicaSet, with its status. Consecutive numbers have different templates.
Json FixturePod(int number);
// The same, but no two have a template in common.
Json UnlikePod(int number);

// Writes the Pods from 0 to `count` as a ReplicaSet's controller and a kubelet would, each under
// its own field manager, after the Nodes and Namespaces that they name.
void LoadPods(testing::ApiClient& client, int count, Json (*pod_of)(int) = FixturePod);

// Runs work(0) to work(count - 1) on a few threads, and rethrows a failure.
void ForEachInParallel(int count, const std::function<void(int)>& work);

// The body of a successful reply. Any other throws.
std::string BodyOf(testing::HttpReply reply);

}  // namespace davit::bench
