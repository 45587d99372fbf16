#include "storage/s3/s3_reader.h"

#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>

#include "storage/s3/aws_session.h"
#include "storage/s3/s3_client.h"

namespace gamay {
namespace {

namespace model = Aws::S3::Model;

constexpr int kConnectionsMax = 64;
// A stalled request is given up in time for another within a query's usual deadline.
constexpr std::chrono::milliseconds kStallTimeMax(4000);

// The SDK writes an error's document to the same stream, and reads it back. So this has room for
// one, however short the range.
class RangeStream final : private std::streambuf, public std::iostream {
 public:
  explicit RangeStream(std::span<char> target) : std::iostream(this), target_(target) {}

  size_t size() const { return size_; }

 private:
  static constexpr size_t kKeptBytes = 4096;

  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    const std::string_view more(bytes, count);
    if (size_ < target_.size()) more.copy(target_.data() + size_, target_.size() - size_);
    start_ += more.substr(0, kKeptBytes - start_.size());
    setg(start_.data(), start_.data(), start_.data() + start_.size());
    size_ += more.size();
    return count;
  }

  std::streampos seekoff(std::streamoff /*offset*/, seekdir /*from*/, openmode side) override {
    return (side & out) != 0 ? static_cast<std::streamoff>(size_) : gptr() - eback();
  }

  const std::span<char> target_;
  size_t size_ = 0;
  std::string start_;
};

std::pair<std::string, std::string> bucketAndKeyOf(const std::string& path) {
  const size_t slash = path.find('/');
  return {path.substr(0, slash), slash == std::string::npos ? "" : path.substr(slash + 1)};
}

model::GetObjectRequest requestFor(const std::string& path) {
  const auto [bucket, key] = bucketAndKeyOf(path);
  return model::GetObjectRequest().WithBucket(bucket).WithKey(key);
}

Status statusOf(const auto& outcome, const std::string& path, const AwsSession& session) {
  using Code = Aws::Http::HttpResponseCode;
  if (outcome.IsSuccess()) return {};
  const auto& error = outcome.GetError();
  const Code code = error.GetResponseCode();
  if (code == Code::NOT_FOUND)
    return makeError(ErrorCode::kNotFound, "s3://{} does not exist", path);
  if (code == Code::PRECONDITION_FAILED)
    return makeError(ErrorCode::kIoError, "s3://{} has changed since it was listed", path);
  const bool is_refusal = code >= Code::MULTIPLE_CHOICES && code < Code::INTERNAL_SERVER_ERROR &&
                          code != Code::TOO_MANY_REQUESTS && !error.ShouldRetry();
  return makeError(is_refusal ? ErrorCode::kIoError : ErrorCode::kUnavailable, "s3://{}: {}{}{}",
                   path, error.GetExceptionName(), error.GetExceptionName().empty() ? "" : ": ",
                   session.withoutSecrets(error.GetMessage()));
}

Status cutShort(const std::string& path) {
  return makeError(ErrorCode::kUnavailable, "s3://{}: the download was cut short", path);
}

}  // namespace

Result<std::unique_ptr<S3Reader>> S3Reader::open(S3Settings settings) {
  GAMAY_RETURN_IF_ERROR(initializeS3());
  return std::make_unique<S3Reader>(std::make_shared<const AwsSession>(std::move(settings)));
}

S3Reader::S3Reader(std::shared_ptr<const AwsSession> session) : session_(std::move(session)) {
  const S3Endpoint& endpoint = session_->settings().endpoint;
  Aws::S3::S3ClientConfiguration config(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  session_->configure(config, endpoint);
  config.useVirtualAddressing = endpoint.address.empty();
  config.maxConnections = kConnectionsMax;
  config.connectTimeoutMs = config.requestTimeoutMs = kStallTimeMax.count();
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(/*maxRetries=*/0);
  config.checksumConfig.responseChecksumValidation =
      Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
  client_ = std::make_unique<Aws::S3::S3Client>(session_->credentials(), nullptr, config);
}

S3Reader::~S3Reader() = default;

Status S3Reader::listPage(const std::string& prefix, bool is_recursive, std::string& token,
                          std::vector<Object>& objects) const {
  GAMAY_RETURN_IF_ERROR(session_->checkCredentials());
  const auto [bucket, key] = bucketAndKeyOf(prefix);
  model::ListObjectsV2Request request;
  request.WithBucket(bucket).WithPrefix(key);
  if (!is_recursive) request.SetDelimiter("/");
  if (!token.empty()) request.SetContinuationToken(token);
  const auto outcome = client_->ListObjectsV2(request);
  GAMAY_RETURN_IF_ERROR(statusOf(outcome, prefix, *session_));
  const auto& page = outcome.GetResult();
  // A reply that is cut short or is not S3's would pass for the last page.
  if (page.GetName().empty() || (page.GetIsTruncated() && page.GetNextContinuationToken().empty()))
    return cutShort(prefix);
  for (const model::Object& object : page.GetContents()) {
    objects.push_back({bucket + '/' + object.GetKey(), static_cast<uint64_t>(object.GetSize()),
                       object.GetETag(), object.GetLastModified().Millis()});
  }
  token = page.GetIsTruncated() ? page.GetNextContinuationToken() : "";
  return {};
}

Status S3Reader::readRange(const std::string& path, const std::string& tag, uint64_t offset,
                           std::span<char> target) const {
  if (target.empty()) return {};
  GAMAY_RETURN_IF_ERROR(session_->checkCredentials());
  model::GetObjectRequest request = requestFor(path);
  request.SetRange(fmt::format("bytes={}-{}", offset, offset + target.size() - 1));
  if (!tag.empty()) request.SetIfMatch(tag);
  request.SetResponseStreamFactory([target] { return Aws::New<RangeStream>("gamay", target); });
  const auto outcome = client_->GetObject(request);
  GAMAY_RETURN_IF_ERROR(statusOf(outcome, path, *session_));
  if (std::cmp_not_equal(outcome.GetResult().GetContentLength(), target.size()))
    return makeError(ErrorCode::kCorrupt, "s3://{} is not of the size that is recorded", path);
  const auto& stream = static_cast<const RangeStream&>(outcome.GetResult().GetBody());
  return stream.size() == target.size() ? Status() : cutShort(path);
}

Result<std::string> S3Reader::readWhole(const std::string& path) const {
  GAMAY_RETURN_IF_ERROR(session_->checkCredentials());
  const auto outcome = client_->GetObject(requestFor(path));
  GAMAY_RETURN_IF_ERROR(statusOf(outcome, path, *session_));
  std::string bytes(std::istreambuf_iterator<char>(outcome.GetResult().GetBody()), {});
  if (std::ssize(bytes) < outcome.GetResult().GetContentLength()) return cutShort(path);
  return bytes;
}

}  // namespace gamay
