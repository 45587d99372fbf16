// Builds the segments of a file that a request brings or names, away from the roles that answer
// queries.
#pragma once

#include <semaphore>

#include "cluster/deep_store.h"
#include "cluster/rpc.h"
#include "common/clock.h"
#include "storage/read_permissions.h"

namespace gamay {

// Safe to call from any thread. Work runs on the caller's.
class Minion final : public MinionService {
 public:
  // A build holds up to two segments' rows in memory, so further ones wait their turn.
  static constexpr ptrdiff_t kBuildsAtOnceMax = 2;

  // `deep_store` and `clock` must outlive the minion.
  Minion(DeepStore& deep_store, const Clock& clock, ReadPermissions permissions = {})
      : deep_store_(deep_store), clock_(clock), permissions_(std::move(permissions)) {}

  Result<BuildSegmentReply> buildSegment(const BuildSegmentRequest& request) override;

 private:
  DeepStore& deep_store_;
  const Clock& clock_;
  const ReadPermissions permissions_;
  std::counting_semaphore<kBuildsAtOnceMax> build_slots_{kBuildsAtOnceMax};
};

}  // namespace gamay
