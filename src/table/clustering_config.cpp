#include "table/clustering_config.h"

#include "common/value_text.h"
#include "table/config_document.h"
#include "table/period.h"
#include "table/placement_config.h"
#include "table/required_column.h"

namespace gamay {
namespace {

using Layout = ClusteringConfig::Layout;

constexpr int64_t kRowsPerSegmentDefault = 1'000'000;
constexpr int64_t kRowsPerSegmentMax = 10'000'000;

bool hasTierByAge(const TableConfig& config) {
  return config.placement && std::ranges::any_of(config.placement->tiers, [](const Tier& tier) {
           return tier.age.has_value();
         });
}
constexpr auto kLayouts =
    std::to_array<std::pair<std::string_view, Layout>>({{"HASH", Layout::kHash},
                                                        {"RANGE", Layout::kRange},
                                                        {"ZORDER", Layout::kZOrder},
                                                        {"HILBERT", Layout::kHilbert}});

void requireMovableRows(const ConfigNode& node, const TableConfig& config) {
  if (config.type != TableType::kOffline) node.reject("only an OFFLINE table can be clustered");
  if (config.is_dimension_table) node.reject("the rows of a dimension table must keep their order");
  if (config.is_refresh)
    node.reject("a REFRESH table's segments are replaced by name, so they must stay");
  if (config.task_settings.contains("MergeRollupTask"))
    node.reject("MergeRollupTask would undo it; keep one of them");
}

}  // namespace

void readClusteringConfig(const ConfigNode& table, TableConfig& config) {
  const ConfigNode node = table["clustering"];
  if (!node.isSet()) return;
  requireMovableRows(node, config);
  ClusteringConfig clustering{node["layout"].choice(kLayouts)};
  for (const ConfigNode& column : node["columns"].items())
    clustering.columns.push_back({column.text(), column.key()});
  if (clustering.columns.empty() || clustering.columns.size() > ClusteringConfig::kColumnsMax)
    node["columns"].reject(fmt::format("list 1 to {} columns", ClusteringConfig::kColumnsMax));
  clustering.rows_per_segment =
      node["rowsPerSegment"].integer(10, kRowsPerSegmentMax, kRowsPerSegmentDefault);

  const ConfigNode bucket = node["bucketTimePeriod"];
  if (bucket) {
    clustering.bucket = parsePeriod(bucket.text());
    if (!clustering.bucket || clustering.bucket->count() <= 0)
      bucket.reject("write a period, such as 1d");
    if (config.time_column.empty()) bucket.reject("it needs segmentsConfig.timeColumnName");
  } else if (config.retention.rows || hasTierByAge(config)) {
    bucket.reject(
        "retention and tiers go by a segment's age, so give a period that none may span, such as "
        "1d");
  }
  config.clustering = std::make_shared<const ClusteringConfig>(std::move(clustering));
}

void checkClusteringFits(const ClusteringConfig& clustering, const Schema& schema) {
  for (const ColumnReference& column : clustering.columns) {
    if (!requireColumn(schema, column).type.is_array) continue;
    fail(ErrorCode::kInvalidArgument, "{}: {} is multi-value; cluster by single-value columns",
         column.key, quoteForMessage(column.name));
  }
}

}  // namespace gamay
