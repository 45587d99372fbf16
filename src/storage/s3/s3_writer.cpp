#include "storage/s3/s3_writer.h"

#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

namespace gamay {
namespace {

namespace model = Aws::S3::Model;

constexpr size_t kAbandonedMax = 1000;

// The SDK only reads it.
class BytesStream final : private Aws::Utils::Stream::PreallocatedStreamBuf, public std::iostream {
 public:
  explicit BytesStream(std::string_view bytes)
      : PreallocatedStreamBuf(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
                              bytes.size()),
        std::iostream(this) {}
};

template <typename Request>
Request requestFor(const std::string& path) {
  const size_t slash = path.find('/');
  Request request;
  request.SetBucket(path.substr(0, slash));
  request.SetKey(path.substr(slash + 1));
  return request;
}

template <typename Request>
Request newObjectRequest(const std::string& path, const S3WriteSettings& settings) {
  auto request = requestFor<Request>(path);
  request.SetContentType("application/octet-stream");
  if (!settings.encryption.empty()) {
    request.SetServerSideEncryption(
        model::ServerSideEncryptionMapper::GetServerSideEncryptionForName(settings.encryption));
  }
  if (!settings.kms_key_id.empty()) request.SetSSEKMSKeyId(settings.kms_key_id);
  if (!settings.kms_context.empty()) request.SetSSEKMSEncryptionContext(settings.kms_context);
  if (!settings.storage_class.empty()) {
    request.SetStorageClass(
        model::StorageClassMapper::GetStorageClassForName(settings.storage_class));
  }
  if (settings.grants_owner_control) {
    request.SetACL(model::ObjectCannedACL::bucket_owner_full_control);
  }
  return request;
}

void setBody(auto& request, std::string_view bytes) {
  request.SetBody(std::make_shared<BytesStream>(bytes));
  request.SetContentLength(static_cast<int64_t>(bytes.size()));
}

Status statusOf(const auto& outcome) {
  if (outcome.IsSuccess()) return {};
  const auto& error = outcome.GetError();
  return makeError(ErrorCode::kUnavailable, "cannot write: {}{}{}", error.GetExceptionName(),
                   error.GetExceptionName().empty() ? "" : ": ", error.GetMessage());
}

}  // namespace

S3Writer::S3Writer(const AwsSession& session) : settings_(session.settings().writes) {
  const S3Endpoint& endpoint = session.settings().endpoint;
  Aws::S3::S3ClientConfiguration config(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  session.configure(config, endpoint);
  config.useVirtualAddressing = endpoint.address.empty();
  client_ = std::make_unique<Aws::S3::S3Client>(session.credentials(), nullptr, config);
}

S3Writer::~S3Writer() = default;

Status S3Writer::put(const std::string& path, std::string_view bytes) const {
  auto request = newObjectRequest<model::PutObjectRequest>(path, settings_);
  setBody(request, bytes);
  return statusOf(client_->PutObject(request));
}

Result<S3Writer::Upload> S3Writer::begin(const std::string& path) const {
  const auto outcome = client_->CreateMultipartUpload(
      newObjectRequest<model::CreateMultipartUploadRequest>(path, settings_));
  GAMAY_RETURN_IF_ERROR(statusOf(outcome));
  return Upload{path, outcome.GetResult().GetUploadId()};
}

Result<std::string> S3Writer::putPart(const Upload& upload, std::string_view bytes) const {
  auto request = requestFor<model::UploadPartRequest>(upload.path);
  request.WithUploadId(upload.id).SetPartNumber(static_cast<int>(upload.part_tags.size()) + 1);
  setBody(request, bytes);
  const auto outcome = client_->UploadPart(request);
  GAMAY_RETURN_IF_ERROR(statusOf(outcome));
  return outcome.GetResult().GetETag();
}

Status S3Writer::complete(const Upload& upload) const {
  model::CompletedMultipartUpload parts;
  for (int number = 1; const std::string& tag : upload.part_tags) {
    parts.AddParts(model::CompletedPart().WithPartNumber(number++).WithETag(tag));
  }
  auto request = requestFor<model::CompleteMultipartUploadRequest>(upload.path);
  request.WithUploadId(upload.id).SetMultipartUpload(std::move(parts));
  return statusOf(client_->CompleteMultipartUpload(request));
}

void S3Writer::abandon(Upload upload) {
  upload.part_tags = {};
  const std::scoped_lock lock(mutex_);
  if (abandoned_.size() < kAbandonedMax) abandoned_.push_back(std::move(upload));
}

bool S3Writer::hasAbandoned() const {
  const std::scoped_lock lock(mutex_);
  return !abandoned_.empty();
}

void S3Writer::abortAbandoned() {
  std::unique_lock lock(mutex_);
  std::vector<Upload> uploads = std::exchange(abandoned_, {});
  lock.unlock();
  for (Upload& upload : uploads) {
    const auto outcome = client_->AbortMultipartUpload(
        requestFor<model::AbortMultipartUploadRequest>(upload.path).WithUploadId(upload.id));
    const bool is_gone = outcome.IsSuccess() ||
                         outcome.GetError().GetErrorType() == Aws::S3::S3Errors::NO_SUCH_UPLOAD;
    if (!is_gone) abandon(std::move(upload));
  }
}

}  // namespace gamay
