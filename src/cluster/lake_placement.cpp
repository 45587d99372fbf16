#include "cluster/lake_placement.h"

#include <algorithm>
#include <numeric>

#include "common/hash.h"

namespace gamay {
namespace {

// No server takes more than this many times its share of the bytes, if that can be helped.
constexpr double kLoadFactor = 1.1;

}  // namespace

// By rendezvous hashing: each file ranks the servers, and takes the first that has room.
std::vector<std::vector<InstanceId>> placeLakeFiles(
    std::span<const std::shared_ptr<const LakeFile>> files, std::span<const InstanceId> servers) {
  std::vector<std::vector<InstanceId>> places(files.size());
  if (servers.empty()) return places;
  const auto size_of = [&](size_t file) {
    return static_cast<double>(files[file]->stored.size_bytes);
  };
  std::vector<size_t> largest_first(files.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(largest_first, std::greater(), size_of);
  double load_max = 0;
  for (const size_t file : largest_first)
    load_max += size_of(file) * kLoadFactor / static_cast<double>(servers.size());

  struct Candidate {
    const InstanceId* id = nullptr;
    uint64_t seed = 0;
    double load = 0;
  };
  std::vector<Candidate> ranked;
  for (const InstanceId& server : servers) ranked.push_back({&server, checksumOf(server)});
  for (const size_t file : largest_first) {
    const uint64_t hash = checksumOf(files[file]->stored.location);
    std::ranges::sort(ranked, {},
                      [&](const Candidate& server) { return mixBits(server.seed + hash); });
    auto chosen = std::ranges::find_if(
        ranked, [&](const Candidate& server) { return server.load + size_of(file) <= load_max; });
    if (chosen == ranked.end()) chosen = std::ranges::min_element(ranked, {}, &Candidate::load);
    chosen->load += size_of(file);
    places[file] = {*chosen->id};
    if (ranked.size() > 1) places[file].push_back(*ranked[chosen == ranked.begin() ? 1 : 0].id);
  }
  return places;
}

}  // namespace gamay
