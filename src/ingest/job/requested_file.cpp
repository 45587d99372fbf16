#include "ingest/job/requested_file.h"

#include "ingest/job/controller_client.h"

namespace gamay {
namespace {

class Download final : public InputFile {
 public:
  explicit Download(HttpResponse response) : response_(std::move(response)) {}

  uint64_t size() const override { return response_.content().size(); }
  Status read(uint64_t offset, std::span<char> target) const override {
    return inputOfBytes(response_.content())->read(offset, target);
  }

 private:
  const HttpResponse response_;
};

}  // namespace

Result<std::unique_ptr<InputFile>> openRequestedFile(std::string_view uri, FileStore& store,
                                                     const ReadPermissions& permissions) {
  if (!uri.starts_with("http://")) {
    GAMAY_ASSIGN_OR_RETURN(const std::string location, resolveLocation(uri));
    GAMAY_ASSIGN_OR_RETURN(std::unique_ptr<SourceFile> file, store.open(location));
    return std::unique_ptr<InputFile>(std::move(file));
  }
  GAMAY_RETURN_IF_ERROR(permissions.check(uri.substr(0, uri.find('?'))));
  const UrlParts url = splitUrl(uri);
  GAMAY_ASSIGN_OR_RETURN(const HttpClient server, HttpClient::forUrl(url.origin));
  GAMAY_ASSIGN_OR_RETURN(
      HttpResponse response,
      server.download({.path = url.target.empty() ? "/" : std::string(url.target)}));
  if (response.status != 200) {
    return makeError(response.status >= 500 ? ErrorCode::kUnavailable : ErrorCode::kNotFound,
                     "{} answered {}", server.url(), response.status);
  }
  return std::make_unique<Download>(std::move(response));
}

}  // namespace gamay
