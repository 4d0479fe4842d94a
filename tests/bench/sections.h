// The parts of the benchmark. Each starts the servers that it needs, and throws if it cannot
// measure. A missed target is a figure like any other.
#pragma once

#include "tests/bench/report.h"

namespace davit::bench {

struct Plan {
  bool quick = false;
  bool keep = false;  // MeasurePods stays up at its end, for profiling.

  // The size for a full run, or a tenth of it.
  int Scaled(int full) const { return quick ? full / 10 : full; }
  int Rounds(int full) const { return quick ? 1 : full; }
};

// Against kube-controller-manager.
void MeasurePods(const Plan& plan, Figures& figures);
void MeasurePeaks(const Plan& plan, Figures& figures);
void MeasureEmptyCluster(const Plan& plan, Figures& figures);
void MeasureReconciles(const Plan& plan, Figures& figures);
void MeasureHandover(const Plan& plan, Figures& figures);

// Against a loopback server that replays Pods.
void MeasureReplay(const Plan& plan, Figures& figures);
void MeasureScaling(const Plan& plan, Figures& figures);

// What the history of `davit explain` costs. The second is a part of the first.
void MeasureHistory(const Plan& plan, Figures& figures);
void MeasureHistoryMemory(const Plan& plan, Figures& figures);

// Watches that are added at run time, and one over many namespaces.
void MeasureWatches(const Plan& plan, Figures& figures);

// Reviews of a Pod, one at a time and many at once.
void MeasureWebhooks(const Plan& plan, Figures& figures);

// More replicas with shards, and moving shards between them.
void MeasureShards(const Plan& plan, Figures& figures);

// Rebuilding a new project after an edit.
void MeasureEditLoop(const Plan& plan, Figures& figures);

// Bounds on reacting: to changes on a busy host, and to faults that take long to play out.
void MeasureReactions(const Plan& plan, Figures& figures);
void MeasureFaults(const Plan& plan, Figures& figures);

}  // namespace davit::bench
