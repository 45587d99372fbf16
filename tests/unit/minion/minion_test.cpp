#include "minion/minion.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cluster/folder_deep_store.h"
#include "segment/sealed_segment.h"
#include "support/fake_file_system.h"

namespace gamay {
namespace {

Result<BuildSegmentReply> buildFrom(std::string_view csv) {
  const SystemClock clock;
  FakeFileSystem files;
  FolderDeepStore deep_store(files, "/deep");
  return Minion(deep_store, clock)
      .buildSegment({
          .schema_json =
              R"({"schemaName": "t", "dimensionFieldSpecs": [{"name": "id", "dataType": "INT"},
          {"name": "city", "dataType": "STRING"}]})",
          .table_config_json = R"({"tableName": "t", "tableType": "OFFLINE"})",
          .batch_config = {{"inputFormat", "csv"}, {"recordReader.prop.header", "id"}},
          .file_name = "ids.csv",
          .content = csv,
          .segment_name_postfix = "42",
      });
}

TEST(Minion, BuildsASegmentFromAnUpload) {
  const BuildSegmentReply reply = valueOrFail(buildFrom("1\n2\n"));
  const SegmentInfo info = valueOrFail(SealedSegment::open(reply.bytes, nullptr))->info();
  EXPECT_EQ(info.name, "t_OFFLINE_42");
  EXPECT_EQ(info.row_count, 2);
  EXPECT_THAT(reply.warnings, testing::ElementsAre(testing::EndsWith(": city")));
}

TEST(Minion, NamesTheFileLineAndColumnOfABadRow) {
  EXPECT_THAT(buildFrom("1\nx\n").status().message(),
              testing::StartsWith("ids.csv: line 2: column id"));
}

}  // namespace
}  // namespace gamay
