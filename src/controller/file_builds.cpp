#include "controller/file_builds.h"

#include <absl/cleanup/cleanup.h>

namespace gamay {
namespace {

// A larger upload reaches the minion through the deep store.
constexpr size_t kInlineBytesMax = size_t{8} << 20U;

// The time, but never the same twice.
int64_t uniqueMillis(const Clock& clock) {
  static std::mutex mutex;
  static int64_t last = 0;
  const std::scoped_lock lock(mutex);
  last = std::max(last + 1, clock.nowMillis());
  return last;
}

MinionService& anyMinion(ControllerContext& context, const ClusterState& state) {
  for (const InstanceId& id : state.instancesOf(Role::kMinion)) {
    if (MinionService* minion = context.member.peers().minion(id)) return *minion;
  }
  fail(ErrorCode::kUnavailable, "no minion is running to build the segment");
}

}  // namespace

BuildSegmentReply buildOnMinion(ControllerContext& context, const TableDefinition& table,
                                BuildSegmentRequest build) {
  MinionService& minion = anyMinion(context, *context.editor.read());
  build.schema_json = table.schema.json;
  build.table_config_json = table.config.json;
  build.segment_name_postfix = std::to_string(uniqueMillis(context.clock));
  build.table = table.id;

  const absl::Cleanup discard_input = [&] {
    // Failing that, the janitor does.
    if (!build.stored_input.empty())
      std::ignore = context.deep_store.remove(table.id, build.stored_input);
  };
  if (build.content.size() > kInlineBytesMax) {
    build.stored_input = newSegmentFileName("upload");
    context.janitor.hold(table.id, build.stored_input, build.stored_input);
    failIfError(
        context.deep_store.put(table.id, build.stored_input, std::exchange(build.content, {})));
  }
  return valueOrFail(minion.buildSegment(build));
}

}  // namespace gamay
