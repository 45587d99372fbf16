#include "lake/catalogs/lake_source.h"

namespace gamay {
namespace {

class ExternalTable final : public LakeSource {
 public:
  explicit ExternalTable(const LakeConfig& config) : format_(config.format), uri_(config.uri) {}

  SharedSnapshot read(const SnapshotRequest& request, std::string_view /*name*/) override {
    const std::string location = LakeStore::locationOf(uri_);
    switch (format_) {
      case LakeFormat::kIceberg:
        return readIceberg(request, location);
      case LakeFormat::kDelta:
        return readDelta(request, location);
      case LakeFormat::kHudi:
        return readHudi(request, location);
      default:
        return readFolder(request, location,
                          format_ == LakeFormat::kOrc ? FileLayout::kOrc : FileLayout::kParquet);
    }
  }

 private:
  const LakeFormat format_;
  const std::string uri_;
};

}  // namespace

std::unique_ptr<LakeSource> LakeSource::open(const LakeConfig& config) {
  if (config.catalog == CatalogKind::kIcebergRest) return openRestCatalog(config);
  if (config.catalog == CatalogKind::kHive) return openHiveCatalog(config);
  return std::make_unique<ExternalTable>(config);
}

}  // namespace gamay
