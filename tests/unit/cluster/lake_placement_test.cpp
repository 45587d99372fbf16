#include "cluster/lake_placement.h"

#include <gtest/gtest.h>

#include <random>

namespace gamay {
namespace {

std::vector<std::shared_ptr<const LakeFile>> filesOfUnevenSizes(size_t count) {
  std::mt19937_64 random(1);
  std::vector<std::shared_ptr<const LakeFile>> files;
  while (files.size() < count) {
    const std::string location = fmt::format("/lake/part-{}.parquet", files.size());
    files.push_back(
        std::make_shared<const LakeFile>(LakeFile{{location, uint64_t{1000} << random() % 8}}));
  }
  return files;
}

std::vector<InstanceId> serversNumbered(size_t count) {
  std::vector<InstanceId> servers;
  while (servers.size() < count) servers.push_back(fmt::format("server-{}", servers.size()));
  return servers;
}

TEST(LakePlacement, BalancesBytesAndNamesAnotherServerAsTheSpare) {
  const auto files = filesOfUnevenSizes(300);
  for (const size_t count : {1, 2, 3, 7, 16}) {
    const auto places = placeLakeFiles(files, serversNumbered(count));
    std::map<InstanceId, uint64_t> loads;
    uint64_t total = 0;
    for (size_t i = 0; i < files.size(); ++i) {
      ASSERT_EQ(std::set(places[i].begin(), places[i].end()).size(), std::min<size_t>(count, 2));
      loads[places[i][0]] += files[i]->stored.size_bytes;
      total += files[i]->stored.size_bytes;
    }
    for (const auto& [server, load] : loads) EXPECT_LE(100 * load * count, 115 * total) << count;
  }
  EXPECT_EQ(placeLakeFiles(files, {}), std::vector<std::vector<InstanceId>>(files.size()));
}

TEST(LakePlacement, AnAddedServerMovesLittleMoreThanItsShare) {
  const auto files = filesOfUnevenSizes(2000);
  for (const size_t count : {3, 9}) {
    const auto before = placeLakeFiles(files, serversNumbered(count));
    const auto after = placeLakeFiles(files, serversNumbered(count + 1));
    size_t moved = 0;
    for (size_t i = 0; i < files.size(); ++i) moved += before[i][0] == after[i][0] ? 0 : 1;
    EXPECT_LE(moved, 2 * files.size() / (count + 1)) << count;
  }
}

TEST(LakePlacement, TheOrderOfServersDoesNotMatter) {
  std::mt19937_64 random(1);
  std::vector<InstanceId> servers = serversNumbered(7);
  // With so few files, some are larger than any server's share.
  for (const size_t count : {5, 300}) {
    const auto files = filesOfUnevenSizes(count);
    const auto places = placeLakeFiles(files, servers);
    std::ranges::shuffle(servers, random);
    EXPECT_EQ(placeLakeFiles(files, servers), places);
  }
}

}  // namespace
}  // namespace gamay
