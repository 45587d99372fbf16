#include "storage/s3/s3_client.h"

#include <arrow/buffer.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/io_util.h>
#include <arrow/util/key_value_metadata.h>

#include <cerrno>
#include <future>
#include <mutex>

#include "common/worker_pool.h"
#include "storage/s3/s3_reader.h"
#include "storage/s3/s3_writer.h"

namespace gamay {
namespace {

constexpr size_t kPartsMax = 10'000;  // S3's own limit.
constexpr size_t kRunningStepsMax = 32;
constexpr size_t kQueuedStepsMax = 256;

class ArrowBackoff final : public arrow::fs::S3RetryStrategy {
 public:
  explicit ArrowBackoff(std::shared_ptr<const AwsSession> session) : session_(std::move(session)) {}

  bool ShouldRetry(const AWSErrorDetail& error, int64_t retries) override {
    return error.should_retry && session_->mayRetry(retries);
  }
  int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& /*error*/, int64_t retries) override {
    return AwsSession::retryDelayMs(retries);
  }

 private:
  const std::shared_ptr<const AwsSession> session_;  // Arrow's threads may outlast the client.
};

// Arrow's S3 may be initialized once in a process, and the calls that do so must not overlap.
std::mutex& sdkMutex() {
  static std::mutex mutex;
  return mutex;
}

arrow::fs::S3Options optionsOf(const std::shared_ptr<const AwsSession>& session) {
  const S3Settings& settings = session->settings();
  arrow::fs::S3Options options;
  options.credentials_provider = session->credentials();
  options.credentials_kind = arrow::fs::S3CredentialsKind::Explicit;
  options.region = settings.region;
  options.endpoint_override = settings.endpoint.address;
  options.scheme = settings.endpoint.uses_tls ? "https" : "http";
  options.connect_timeout = static_cast<double>(AwsSession::kConnectTimeMax.count());
  options.request_timeout = static_cast<double>(session->stallTimeMax().count());
  options.retry_strategy = std::make_shared<ArrowBackoff>(session);
  return options;
}

Status fromArrow(const arrow::Status& status) {
  if (status.ok()) return {};
  const bool is_absent = arrow::internal::ErrnoFromStatus(status) == ENOENT;
  return {is_absent ? ErrorCode::kNotFound : ErrorCode::kUnavailable, status.message()};
}

template <typename T>
Result<T> fromArrow(arrow::Result<T> result) {
  if (!result.ok()) return fromArrow(result.status());
  return *std::move(result);
}

Status statusOf(const Status& status) { return status; }
template <typename T>
Status statusOf(const Result<T>& result) {
  return result.status();
}

Status ignoreAbsence(Status status) {
  return status.code() == ErrorCode::kNotFound ? Status() : std::move(status);
}

S3Object objectOf(const arrow::fs::FileInfo& info) {
  return {info.path(), static_cast<uint64_t>(info.size()),
          std::chrono::floor<std::chrono::seconds>(info.mtime()).time_since_epoch().count()};
}

// The libraries promise no time limit, so their calls run on other threads.
class Steps {
 public:
  explicit Steps(const AwsSession& session) : session_(session) {}

  // `work` may go on after this has returned, and so must own what it uses.
  template <typename Work, typename Outcome = std::invoke_result_t<Work>>
  Outcome run(const std::string& path, Work work) {
    const std::chrono::seconds time_max = session_.settings().step_time_max;
    const auto deadline = std::chrono::steady_clock::now() + time_max;
    const auto promise = std::make_shared<std::promise<Outcome>>();
    std::future<Outcome> future = promise->get_future();
    const bool posted = pool_.tryPost([this, promise, deadline, work = std::move(work)] {
      if (std::chrono::steady_clock::now() >= deadline) return;
      const Status is_known = session_.checkCredentials();
      promise->set_value(is_known.ok() ? work()
                                       : Status(ErrorCode::kUnavailable, is_known.message()));
    });
    if (!posted) return makeError(ErrorCode::kUnavailable, "s3://{}: too many requests wait", path);
    if (future.wait_until(deadline) != std::future_status::ready) {
      return makeError(ErrorCode::kTimeout, "s3://{}: no answer within {} s", path,
                       time_max.count());
    }
    Outcome outcome = future.get();
    const Status status = statusOf(outcome);
    if (status.ok()) return outcome;
    if (status.code() == ErrorCode::kNotFound) {
      return makeError(ErrorCode::kNotFound, "s3://{} does not exist", path);
    }
    return makeError(status.code(), "s3://{}: {}", path, session_.withoutSecrets(status.message()));
  }

  void start(std::function<void()> work) { pool_.tryPost(std::move(work)); }

 private:
  const AwsSession& session_;
  WorkerPool pool_{kRunningStepsMax, kQueuedStepsMax};
};

class ObjectInput final : public S3InputFile {
 public:
  ObjectInput(Steps& steps, std::string path, std::shared_ptr<arrow::io::RandomAccessFile> file)
      : steps_(steps), path_(std::move(path)), file_(std::move(file)) {}

  // These two came with the opening.
  uint64_t size() const override { return file_->GetSize().ValueOrDie(); }
  std::string tag() const override {
    const auto metadata = file_->ReadMetadata().ValueOr(nullptr);
    return metadata ? metadata->Get("ETag").ValueOr("") : "";
  }

  Status read(uint64_t offset, std::span<char> target) const override {
    while (!target.empty()) {
      const auto wanted = static_cast<int64_t>(std::min(target.size(), S3Client::kPartBytes));
      GAMAY_ASSIGN_OR_RETURN(const auto part, steps_.run(path_, [file = file_, offset, wanted] {
        return fromArrow(file->ReadAt(static_cast<int64_t>(offset), wanted));
      }));
      if (part->size() != wanted) {
        return makeError(ErrorCode::kUnavailable, "s3://{}: the download was cut short", path_);
      }
      std::string_view(*part).copy(target.data(), wanted);
      target = target.subspan(wanted);
      offset += wanted;
    }
    return {};
  }

 private:
  Steps& steps_;
  const std::string path_;
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
};

// A file of one part takes one request. Only finish() makes the object.
class ObjectOutput final : public WritableFile {
 public:
  ObjectOutput(Steps& steps, S3Writer& writer, std::string path)
      : steps_(steps), writer_(writer), path_(std::move(path)) {}
  ObjectOutput(const ObjectOutput&) = delete;
  ~ObjectOutput() override {
    if (upload_) writer_.abandon(*std::move(upload_));
    if (writer_.hasAbandoned()) steps_.start([&writer = writer_] { writer.abortAbandoned(); });
  }

  Status append(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (part_.size() == S3Client::kPartBytes) GAMAY_RETURN_IF_ERROR(sendPart());
      const std::string_view taken = bytes.substr(0, S3Client::kPartBytes - part_.size());
      part_ += taken;
      bytes.remove_prefix(taken.size());
    }
    return {};
  }
  Status sync() override { return {}; }
  Status close() override { return {}; }

  Status finish() {
    if (!upload_) {
      return steps_.run(path_, [&writer = writer_, path = path_, bytes = std::move(part_)] {
        return writer.put(path, bytes);
      });
    }
    GAMAY_RETURN_IF_ERROR(sendPart());
    GAMAY_RETURN_IF_ERROR(steps_.run(
        path_, [&writer = writer_, upload = *upload_] { return writer.complete(upload); }));
    upload_.reset();
    return {};
  }

 private:
  Status sendPart() {
    if (!upload_) {
      GAMAY_ASSIGN_OR_RETURN(upload_, steps_.run(path_, [&writer = writer_, path = path_] {
        return writer.begin(path);
      }));
    }
    if (upload_->part_tags.size() == kPartsMax) {
      return makeError(ErrorCode::kResourceLimit, "s3://{} is too large: the limit is {} bytes",
                       path_, S3Client::kPartBytes * kPartsMax);
    }
    auto send = [&writer = writer_, upload = *upload_, bytes = std::exchange(part_, {})] {
      return writer.putPart(upload, bytes);
    };
    GAMAY_ASSIGN_OR_RETURN(std::string tag, steps_.run(path_, std::move(send)));
    upload_->part_tags.push_back(std::move(tag));
    return {};
  }

  Steps& steps_;
  S3Writer& writer_;
  const std::string path_;
  std::string part_;
  std::optional<S3Writer::Upload> upload_;
};

class Client final : public S3Client {
 public:
  Client(std::shared_ptr<AwsSession> session, std::shared_ptr<arrow::fs::FileSystem> files)
      : session_(std::move(session)), files_(std::move(files)) {}
  ~Client() override { session_->stopRetrying(); }

  Result<std::vector<S3Object>> list(const std::string& folder, bool is_recursive) override {
    arrow::fs::FileSelector selector;
    selector.base_dir = folder;
    selector.allow_not_found = true;
    selector.recursive = is_recursive;
    GAMAY_ASSIGN_OR_RETURN(const auto entries, steps_.run(folder, [this, selector] {
      return fromArrow(files_->GetFileInfo(selector));
    }));
    std::vector<S3Object> objects;
    for (const arrow::fs::FileInfo& entry : entries) {
      if (entry.IsFile()) objects.push_back(objectOf(entry));
    }
    return objects;
  }

  Result<S3Object> stat(const std::string& path) override {
    return steps_.run(path, [this, path]() -> Result<S3Object> {
      GAMAY_ASSIGN_OR_RETURN(const auto info, fromArrow(files_->GetFileInfo(path)));
      if (!info.IsFile()) return Status(ErrorCode::kNotFound, "");
      return objectOf(info);
    });
  }

  Result<std::unique_ptr<S3InputFile>> openInput(const std::string& path) override {
    GAMAY_ASSIGN_OR_RETURN(auto file, steps_.run(path, [this, path] {
      return fromArrow(files_->OpenInputFile(path));
    }));
    return std::make_unique<ObjectInput>(steps_, path, std::move(file));
  }

  const S3Reader& reader() override {
    std::call_once(making_reader_, [this] { reader_.emplace(session_); });
    return *reader_;
  }

  Status write(const std::string& path,
               const std::function<Status(WritableFile&)>& write) override {
    ObjectOutput output(steps_, writer_, path);
    GAMAY_RETURN_IF_ERROR(write(output));
    return output.finish();
  }

  Status remove(const std::string& path) override {
    return ignoreAbsence(
        steps_.run(path, [this, path] { return fromArrow(files_->DeleteFile(path)); }));
  }

  Status removeFolder(const std::string& folder) override {
    return ignoreAbsence(
        steps_.run(folder, [this, folder] { return fromArrow(files_->DeleteDir(folder)); }));
  }

 private:
  const std::shared_ptr<AwsSession> session_;
  const std::shared_ptr<arrow::fs::FileSystem> files_;
  S3Writer writer_{*session_};
  std::once_flag making_reader_;
  std::optional<S3Reader> reader_;
  Steps steps_{*session_};  // Last, since its threads use the rest.
};

}  // namespace

Result<std::unique_ptr<S3Client>> S3Client::open(const S3Settings& settings) {
  constexpr std::string_view kContext = "cannot set up an S3 client";
  GAMAY_RETURN_IF_ERROR(initializeS3().withContext(kContext));
  auto session = std::make_shared<AwsSession>(settings);
  auto files = fromArrow(arrow::fs::S3FileSystem::Make(optionsOf(session)));
  GAMAY_RETURN_IF_ERROR(files.status().withContext(kContext));
  return std::make_unique<Client>(std::move(session), *std::move(files));
}

Status initializeS3() {
  const std::scoped_lock lock(sdkMutex());
  if (arrow::fs::IsS3Initialized()) return {};
  // The SDK's log would show signed headers.
  return fromArrow(arrow::fs::InitializeS3({.log_level = arrow::fs::S3LogLevel::Off}));
}

void finalizeS3() {
  const std::scoped_lock lock(sdkMutex());
  if (arrow::fs::IsS3Initialized()) std::ignore = arrow::fs::FinalizeS3();
}

}  // namespace gamay
