// One contract for every deep store. tests/e2e/test_s3.py runs its S3 half against MinIO.
#include <arrow/filesystem/s3fs.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <future>
#include <random>

#include "cluster/deep_store_uri.h"
#include "net/http_server.h"
#include "net/socket.h"
#include "storage/s3/s3_client.h"
#include "support/fake_file_system.h"

namespace gamay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

constexpr const char* kAccessKey = "gamay-test";  // As scripts/services sets them.
constexpr const char* kSecretKey = "gamay-test-secret";
constexpr TableId kTable{1};
constexpr TableId kOtherTable{2};
constexpr size_t kThreePartsBytes = (size_t{20} << 20U) + 5;

class S3Environment final : public testing::Environment {
  void TearDown() override { finalizeS3(); }
};
const auto* const kEnvironment = testing::AddGlobalTestEnvironment(new S3Environment());

class TextFile final : public WritableFile {
 public:
  Status append(std::string_view bytes) override {
    text += bytes;
    return failure;
  }
  Status sync() override { return {}; }
  Status close() override { return {}; }

  std::string text;
  Status failure;
};

class DeepStoreTest : public testing::Test {
 public:
  // No setting of the machine's may lead a test to a real bucket.
  DeepStoreTest() {
    for (const char* name : {"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL",
                             "AWS_ENDPOINT_URL_S3", "AWS_SESSION_TOKEN", "AWS_PROFILE"}) {
      ::unsetenv(name);
    }
    ::setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
    ::setenv("AWS_ACCESS_KEY_ID", kAccessKey, 1);
    ::setenv("AWS_SECRET_ACCESS_KEY", kSecretKey, 1);
  }

  void open(const std::string& uri) { store = valueOrFail(openDeepStore(uri, files)); }
  void put(TableId table, const std::string& name, std::string_view bytes) const {
    failIfError(store->put(table, name, bytes));
  }
  Result<std::string> fetch(TableId table, const std::string& name) const {
    TextFile file;
    GAMAY_RETURN_IF_ERROR(store->fetch(table, name, file));
    return file.text;
  }
  std::vector<std::string> list(TableId table) const { return valueOrFail(store->list(table)); }

  // Opens a new prefix of a bucket, or skips the test.
  void openMinio() {
    const char* address = std::getenv("GAMAY_TEST_S3_ADDRESS");
    if (address == nullptr) GTEST_SKIP() << "needs MinIO: run tests/e2e/test_s3.py";
    root = fmt::format("s3://gamay/some prefix/{}", idText(randomId()));
    endpoint = fmt::format("http://{}", address);
    open(fmt::format("{}?endpoint={}", root, endpoint));
    auto options = arrow::fs::S3Options::FromAccessKey(kAccessKey, kSecretKey);
    options.region = "us-east-1";
    options.scheme = "http";
    options.endpoint_override = address;
    options.allow_bucket_creation = true;
    ASSERT_TRUE((*arrow::fs::S3FileSystem::Make(options))->CreateDir("gamay", false).ok());
  }

  FakeFileSystem files;
  std::unique_ptr<DeepStore> store;
  std::string root;
  std::string endpoint;
};

class DeepStoreContract : public DeepStoreTest, public testing::WithParamInterface<std::string> {
  void SetUp() override { GetParam() == "Minio" ? openMinio() : open("/deep"); }
};

INSTANTIATE_TEST_SUITE_P(, DeepStoreContract, testing::Values("Folder", "Minio"),
                         [](const auto& tested) { return tested.param; });

TEST_P(DeepStoreContract, GivesBackFilesOfAnySize) {
  std::mt19937 random(1);
  std::string bytes(kThreePartsBytes, 0);
  for (size_t i = 0; i < bytes.size(); i += 97) bytes[i] = static_cast<char>(random());
  for (const size_t size : {size_t{0}, size_t{1}, size_t{10} << 20U, kThreePartsBytes}) {
    const std::string name = newSegmentFileName("segment");
    put(kTable, name, std::string_view(bytes).substr(0, size));
    EXPECT_EQ(*store->sizeBytes(kTable, name), size);
    EXPECT_TRUE(*fetch(kTable, name) == bytes.substr(0, size)) << size;
  }
}

TEST_P(DeepStoreContract, KeepsNamesAsTheyAre) {
  const std::string name = "caf\u00e9 a+b%20&c=d?#.seg";
  put(kTable, name, "x");
  EXPECT_THAT(list(kTable), ElementsAre(name));
  EXPECT_EQ(*fetch(kTable, name), "x");
}

TEST_P(DeepStoreContract, WhatIsAbsentIsNotFoundAndMayBeRemoved) {
  for (const bool table_exists : {false, true}) {
    if (table_exists) put(kTable, "absent.not", "x");
    EXPECT_EQ(fetch(kTable, "absent").status().code(), ErrorCode::kNotFound);
    EXPECT_EQ(store->sizeBytes(kTable, "absent").status().code(), ErrorCode::kNotFound);
    EXPECT_EQ(store->remove(kTable, "absent").message(), "");
    EXPECT_THAT(list(kOtherTable), IsEmpty());
    EXPECT_EQ(store->removeTable(kOtherTable).message(), "");
  }
}

TEST_P(DeepStoreContract, RemovesOnlyWhatItIsAskedTo) {
  for (const TableId table : {kTable, kOtherTable}) {
    for (const char* name : {"a", "b"}) put(table, name, name);
  }
  ASSERT_TRUE(store->remove(kTable, "a").ok());
  EXPECT_THAT(list(kTable), ElementsAre("b"));
  ASSERT_TRUE(store->removeTable(kTable).ok());
  EXPECT_THAT(list(kTable), IsEmpty());
  EXPECT_THAT(list(kOtherTable), UnorderedElementsAre("a", "b"));
}

TEST_P(DeepStoreContract, FetchingReportsTheTargetsFailure) {
  put(kTable, "a", "x");
  TextFile full;
  full.failure = {ErrorCode::kIoError, "no space"};
  EXPECT_EQ(store->fetch(kTable, "a", full).message(), "no space");
}

// S3 lists and removes 1,000 keys at a time.
TEST_P(DeepStoreContract, TakesManyFilesFromManyThreads) {
  constexpr int kThreadCount = 4;
  constexpr int kFileCount = 1004;
  std::vector<std::future<void>> writers;
  writers.reserve(kThreadCount);
  for (int first = 0; first < kThreadCount; ++first) {
    writers.push_back(std::async(std::launch::async, [this, first] {
      for (int i = first; i < kFileCount; i += kThreadCount) put(kTable, std::to_string(i), "x");
    }));
  }
  for (std::future<void>& writer : writers) writer.get();
  const std::vector<std::string> names = list(kTable);
  EXPECT_EQ(names.size(), kFileCount);
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), kFileCount);
  ASSERT_TRUE(store->removeTable(kTable).ok());
  EXPECT_THAT(list(kTable), IsEmpty());
}

class MinioTest : public DeepStoreTest {
  void SetUp() override { openMinio(); }
};

TEST_F(MinioTest, TakesItsSettingsFromTheEnvironment) {
  put(kTable, "a", "x");
  ::setenv("AWS_ENDPOINT_URL", endpoint.c_str(), 1);
  for (const char* options : {"", "?credentials=sdk"}) {
    open(root + options);
    EXPECT_EQ(*fetch(kTable, "a"), "x");
  }
}

TEST_F(MinioTest, AWrongKeyIsNeverTakenForAnAbsentFile) {
  put(kTable, "a", "x");
  // Both are wrong, since the pinned MinIO stores an upload that has only the wrong secret.
  ::setenv("AWS_ACCESS_KEY_ID", "stranger", 1);
  ::setenv("AWS_SECRET_ACCESS_KEY", "hunter2", 1);
  open(fmt::format("{}?endpoint={}", root, endpoint));
  const std::map<std::string, Status> outcomes = {{"put", store->put(kTable, "b", "x")},
                                                  {"fetch", fetch(kTable, "a").status()},
                                                  {"list", store->list(kTable).status()},
                                                  {"remove", store->remove(kTable, "a")},
                                                  {"removeTable", store->removeTable(kTable)}};
  for (const auto& [operation, status] : outcomes) {
    EXPECT_EQ(status.code(), ErrorCode::kUnavailable) << operation;
    EXPECT_THAT(status.message(), Not(HasSubstr("hunter2")));
  }
}

TEST_F(MinioTest, AMissingBucketIsNamedAndNotMade) {
  open(fmt::format("s3://misspelt?endpoint={}", endpoint));
  const Status status = store->put(kTable, "a", "x");
  EXPECT_EQ(status.code(), ErrorCode::kUnavailable);
  EXPECT_THAT(status.message(), HasSubstr("bucket does not exist"));
}

TEST_F(DeepStoreTest, AFolderHasSeveralSpellings) {
  open("/deep store");
  put(kTable, "a", "x");
  for (const char* uri :
       {"file:///deep%20store", "file:/deep store", "file://localhost/deep store"}) {
    open(uri);
    EXPECT_THAT(list(kTable), ElementsAre("a")) << uri;
  }
}

TEST_F(DeepStoreTest, ABadUriIsRefusedWithoutBeingRepeated) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "a folder"},
      {"gs://hunter2", "a folder"},
      {"s3:/hunter2", "a folder"},
      {"file://hunter2/x", "full path"},
      {"s3://", "bucket's name"},
      {"s3://b/../hunter2", ".."},
      {"s3://key:hunter2@b", "cannot hold keys"},
      {"s3://b?secret_key=hunter2", "only options"},
      {"s3://b/hunter2", "needs a region"},
      {"s3://b?endpoint=hunter2", "http://host:port"},
      {"s3://b?endpoint=http://key:hunter2%40127.0.0.1", "http://host:port"},
      {"s3://b?credentials=hunter2", "keys or sdk"},
      {"s3://b?timeout=0", "seconds"},
      {"s3://b?endpoint=http://127.0.0.1:1", "needs credentials"},
  };
  ::unsetenv("AWS_SECRET_ACCESS_KEY");
  for (const auto& [uri, cause] : cases) {
    const Status status = openDeepStore(uri, files).status();
    EXPECT_EQ(status.code(), ErrorCode::kInvalidArgument) << uri;
    EXPECT_THAT(status.message(), HasSubstr(cause));
    EXPECT_THAT(status.message(), Not(HasSubstr("hunter2")));
  }
}

TEST_F(DeepStoreTest, AFrozenS3TimesOutAndAGoneOneIsUnavailable) {
  std::optional<Listener> frozen = *Listener::open("127.0.0.1", 0);
  const std::string uri = fmt::format("s3://b?endpoint=http://127.0.0.1:{}", frozen->port());
  open(uri + "&timeout=1");
  EXPECT_EQ(store->put(kTable, "a", "x").code(), ErrorCode::kTimeout);
  frozen->shutDown();
  open(uri);
  EXPECT_EQ(fetch(kTable, "a").status().code(), ErrorCode::kUnavailable);
}

// S3 takes the first part of an upload, then refuses all but completing it, quoting the secret.
TEST_F(DeepStoreTest, AFailedUploadIsAbortedOnceItCanBeAndNeverCompleted) {
  std::atomic<bool> is_refusing = true;
  std::atomic<bool> was_completed = false;
  std::counting_semaphore<> refused_aborts(0);
  std::counting_semaphore<> aborts(0);
  const HttpResponse refusal = HttpResponse::text(
      fmt::format("<Error><Code>AccessDenied</Code><Message>not {}</Message></Error>", kSecretKey),
      403);
  HttpRouter router;
  router.add("POST", "/b/{table}/{name}", [&](HttpRequest& request) {
    if (request.queryParameter("uploadId")) was_completed = true;
    return HttpResponse::text(
        "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>");
  });
  router.add("PUT", "/b/{table}/{name}", [&](HttpRequest& request) {
    const bool is_first = request.queryParameter("partNumber").value_or("1") == "1";
    return is_first ? HttpResponse{.headers = {{"ETag", "\"1\""}}} : refusal;
  });
  router.add("DELETE", "/b/{table}/{name}", [&](HttpRequest&) {
    const bool refuses = is_refusing;
    (refuses ? refused_aborts : aborts).release();
    return refuses ? refusal : HttpResponse{.status = 204};
  });
  const auto s3 = *HttpServer::start({}, std::move(router));
  open(fmt::format("s3://b?endpoint=http://127.0.0.1:{}", s3->port()));

  const Status failed = store->put(kTable, "big", std::string(kThreePartsBytes, 'x'));
  EXPECT_EQ(failed.code(), ErrorCode::kUnavailable);
  EXPECT_THAT(failed.message(), HasSubstr("not ***"));
  refused_aborts.acquire();
  is_refusing = false;
  while (!aborts.try_acquire_for(std::chrono::milliseconds(20))) put(kTable, "small", "x");
  store.reset();
  EXPECT_FALSE(was_completed);
}

}  // namespace
}  // namespace gamay
