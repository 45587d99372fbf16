#include "query/shortcut_checks.h"

#include "query/routed_views.h"

namespace gamay {

void pinFiles(const Shortcuts& shortcuts, const RoutingSnapshot& routing, WorkerChoice& choice) {
  for (const std::string& name : shortcuts.pinned_tables) {
    const NamedRoute& named = routing.routeOf(name);
    if (!named.status.ok()) continue;  // Then it is not read.
    const TableState& table = named.route->state();
    for (WorkerShare& worker : choice.workers) {
      for (TableRead& read : worker.reads) {
        if (read.route->table != table.definition->id || !read.checksums.empty()) continue;
        for (const std::string& segment : read.route->sealed_segments) {
          read.checksums.push_back(table.findSegment(segment)->record.file.value().checksum);
        }
      }
    }
  }
}

bool doubtOutdatedParts(const Shortcuts& shortcuts, const RoutingSnapshot& routing,
                        const ClusterMember& member) {
  bool has_found = false;
  for (const Shortcuts::View& view : shortcuts.views) {
    if (!view.is_used) continue;
    const RoutedView& routed = *routing.materializedViews().find(view.name)->routed;
    const std::vector<const ViewPart*> outdated = routed.findOutdatedParts(member);
    routed.doubt(outdated);
    has_found |= !outdated.empty();
  }
  return has_found;
}

}  // namespace gamay
