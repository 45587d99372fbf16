#include "cluster/s3_deep_store.h"

#include "storage/file_store.h"
#include "storage/s3/s3_reader.h"

namespace gamay {
namespace {

class S3DeepStore final : public DeepStore {
 public:
  S3DeepStore(std::string root, std::unique_ptr<S3Client> client)
      : root_(std::move(root)), client_(std::move(client)) {}

  Status put(TableId table, const std::string& name, std::string_view bytes) override {
    return client_->write(pathOf(table, name),
                          [&](WritableFile& output) { return output.append(bytes); });
  }

  Status fetch(TableId table, const std::string& name, WritableFile& target) override {
    GAMAY_ASSIGN_OR_RETURN(const auto file, client_->openInput(pathOf(table, name)));
    return copyFile(*file, target);
  }

  Status readRange(TableId table, const std::string& name, uint64_t offset,
                   std::span<char> target) override {
    return client_->reader().readRange(pathOf(table, name), /*tag=*/"", offset, target);
  }

  Result<uint64_t> sizeBytes(TableId table, const std::string& name) override {
    GAMAY_ASSIGN_OR_RETURN(const auto file, client_->openInput(pathOf(table, name)));
    return file->size();
  }

  Result<std::vector<std::string>> list(TableId table) override {
    GAMAY_ASSIGN_OR_RETURN(const std::vector<S3Object> objects,
                           client_->list(folderOf(table), /*is_recursive=*/false));
    std::vector<std::string> names;
    names.reserve(objects.size());
    for (const S3Object& object : objects) names.emplace_back(fileNameOf(object.path));
    return names;
  }

  Status remove(TableId table, const std::string& name) override {
    return client_->remove(pathOf(table, name));
  }

  Status removeTable(TableId table) override { return client_->removeFolder(folderOf(table)); }

 private:
  std::string folderOf(TableId table) const { return childLocation(root_, idText(table)); }
  std::string pathOf(TableId table, const std::string& name) const {
    return childLocation(folderOf(table), name);
  }

  const std::string root_;
  const std::unique_ptr<S3Client> client_;
};

}  // namespace

Result<std::unique_ptr<DeepStore>> openS3DeepStore(std::string root, const S3Settings& settings) {
  GAMAY_ASSIGN_OR_RETURN(std::unique_ptr<S3Client> client, S3Client::open(settings));
  return std::make_unique<S3DeepStore>(std::move(root), std::move(client));
}

}  // namespace gamay
