#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/checksum.h"
#include "common/limits.h"
#include "ingest/gzip.h"
#include "ingest/job/ingestion_job.h"
#include "ingest/segment_archive.h"
#include "net/http_server.h"
#include "segment/sealed_segment.h"
#include "storage/scratch_file.h"
#include "storage/string_file.h"
#include "storage/temporary_directory.h"
#include "unit/ingest/test_table.h"

namespace gamay {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::MatchesRegex;
using testing::Pair;

constexpr std::string_view kSpec = R"(
jobType: ${type}
inputDirURI: file://${root}/${input}
includeFileNamePattern: 'glob:**/*.{csv,txt}'
outputDirURI: ${root}/out
recordReaderSpec: {dataFormat: csv}
tableSpec: {tableName: t, schemaURI: 'http://127.0.0.1:1/tables/t/schema'}
pushJobSpec: {pushAttempts: 2, pushRetryIntervalMillis: 0}
)";

class JobTest : public testing::Test {
 protected:
  HttpRouter routes() {
    HttpRouter router;
    router.add("GET", "/tables/t", [this](HttpRequest& /*request*/) {
      return HttpResponse::json(fmt::format(R"({{"OFFLINE": {}}})", table.config.json));
    });
    router.add("GET", "/tables/t/schema",
               [this](HttpRequest& /*request*/) { return HttpResponse::json(table.schema.json); });
    router.add("POST", "/v2/segments", [this](HttpRequest& request) { return takePush(request); });
    router.add("POST", "/segments/t_OFFLINE/commitLoad", [this](HttpRequest& request) {
      const std::scoped_lock lock(mutex);
      for (ConfigDocument body(request.body);
           const ConfigNode& receipt : body.root()["receipts"].items()) {
        rows_by_segment[receipt.text()] = staged.at(receipt.text());
      }
      return HttpResponse::json(R"({"segmentsAdded": 0, "segmentsReplaced": 0})");
    });
    return router;
  }

  HttpResponse takePush(const HttpRequest& request) {
    if (refusals-- > 0) return HttpResponse::error(503, "not yet");
    EXPECT_EQ(request.queryParameter("tableName"), "t");
    ScratchFile scratch;
    const SegmentUpload upload = valueOrFail(extractSegment(request.body, scratch));
    const SegmentInfo info = valueOrFail(SealedSegment::open(upload.bytes, nullptr))->info();
    const std::scoped_lock lock(mutex);
    if (staged.size() == staged_max) return HttpResponse::error(400, "no more");
    staged[info.name] = info.row_count;
    sources[info.name] =
        upload.source ? *upload.source : *parseSegmentSource(*request.queryParameter("source"));
    return HttpResponse::json(fmt::format(R"({{"receipt": "{}"}})", info.name));
  }

  void write(const Path& name, std::string_view content) {
    failIfError(
        FileStore().write(root / name, [&](WritableFile& file) { return file.append(content); }));
  }

  // The error's message, or "".
  std::string run(std::string_view more_yaml = "", std::string input = "in",
                  std::string type = "SegmentCreationAndTarPush") {
    const JobSpec job = valueOrFail(
        parseJobSpec(fmt::format("{}{}", kSpec, more_yaml),
                     {{{"root", root}, {"input", std::move(input)}, {"type", std::move(type)}},
                      fmt::format("http://127.0.0.1:{}", controller->port())}));
    const JobListener listener{[](std::string_view) {},
                               [&](std::string_view text) { warnings.emplace_back(text); }};
    return runIngestionJob(job, clock, listener).message();
  }

  std::map<std::string, uint32_t> pushed() {
    const std::scoped_lock lock(mutex);
    return rows_by_segment;
  }

  TestTable table = TestTable::of({"id INT"});
  const TemporaryDirectory folder = valueOrFail(TemporaryDirectory::create());
  const Path root = valueOrFail(resolveLocation(folder.path().string()));
  ManualClock clock{kTestClock.now()};
  Rows warnings;
  std::atomic<int> refusals = 0;
  std::mutex mutex;
  size_t staged_max = SIZE_MAX;
  std::map<std::string, uint32_t> staged;
  std::map<std::string, SegmentSource> sources;
  std::map<std::string, uint32_t> rows_by_segment;
  std::unique_ptr<HttpServer> controller = valueOrFail(HttpServer::start({}, routes()));
};

TEST_F(JobTest, EachFileKeepsASegmentOfItsOwnHoweverOftenJobsRun) {
  write("in/b/data.csv", "id\n1\n");
  write("in/c/data.csv", "id\n1\n");
  write("in/notes.md", "not data");
  EXPECT_EQ(run(), "");
  EXPECT_EQ(run(), "");
  EXPECT_EQ(pushed().size(), 2);
  write("in/a.txt", "id\n1\n");
  write("elsewhere/b/data.csv", "id\n1\n");
  EXPECT_EQ(run(), "");
  EXPECT_EQ(run("", "elsewhere"), "");
  EXPECT_EQ(pushed().size(), 4);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(JobTest, OneBadFileLeavesNothingBehind) {
  write("in/a.csv", "id\n1\n");
  write("in/b.csv", "id\n2\nx\n");
  EXPECT_THAT(run(), HasSubstr("/in/b.csv: line 3: column id"));
  EXPECT_THAT(pushed(), IsEmpty());
  EXPECT_FALSE(localFileSystem().exists(root / "out"));
}

TEST_F(JobTest, APushThatFailsHalfwayCommitsNothing) {
  write("in/a.csv", "id\n1\n");
  write("in/b.csv", "id\n2\n");
  staged_max = 1;
  EXPECT_THAT(run(), HasSubstr("no more"));
  EXPECT_EQ(staged.size(), 1);
  EXPECT_THAT(pushed(), IsEmpty());
}

TEST_F(JobTest, NamesHoldTheTimeRangeUnlessLoadsReplaceEachOther) {
  write("in/a.csv", "day\n7\n3\n");
  const std::string_view schema = R"("dateTimeFieldSpecs": [
      {"name": "day", "dataType": "INT", "format": "EPOCH|DAYS", "granularity": "DAYS"}])";
  table = TestTable::fromJson(schema, R"("segmentsConfig": {"timeColumnName": "day"})");
  EXPECT_EQ(run("segmentNameGeneratorSpec: {configs: {segment.name.postfix: p}}"), "");
  table = TestTable::fromJson(
      schema, R"("segmentsConfig": {"timeColumnName": "day", "segmentPushType": "REFRESH"})");
  EXPECT_EQ(run(), "");
  EXPECT_THAT(pushed(), ElementsAre(Pair("t_OFFLINE_0", 2),
                                    Key(MatchesRegex("t_OFFLINE_3_7_p_[0-9a-f]{16}"))));
}

TEST_F(JobTest, RowsThatTakeTheirTimeFromTheClockAreNotDoubledByALaterRun) {
  write("in/a.csv", "id,day\n1,2020-01-01\n2,\n");
  table = TestTable::fromJson(dimensionsJson({"id INT", "day DATE"}),
                              R"("segmentsConfig": {"timeColumnName": "day"})");
  EXPECT_EQ(run("overwriteOutput: true"), "");
  clock.advance(std::chrono::days(2));
  EXPECT_EQ(run("overwriteOutput: true"), "");
  EXPECT_EQ(pushed().size(), 1);
  EXPECT_THAT(warnings.at(0), HasSubstr("rows without a time"));
}

TEST_F(JobTest, OtherGeneratorsStillReplaceTheSimpleName) {
  table = TestTable::fromJson(dimensionsJson({"day DATE"}),
                              R"("segmentsConfig": {"timeColumnName": "day"})");
  write("in/eu/a.csv", "day\n1970-01-02\n1970-02-01\n");
  EXPECT_EQ(run("segmentNameGeneratorSpec: {type: normalizedDate}"), "");
  EXPECT_EQ(run(R"(segmentNameGeneratorSpec: {type: inputFile, configs: {
      file.path.pattern: '.+/(.+)/(.+)\.csv',
      segment.name.template: '\${filePathPattern:\2}_in_\${filePathPattern:\1}'}})"),
            "");
  EXPECT_THAT(pushed(),
              ElementsAre(Key("a_in_eu"),
                          Key(MatchesRegex("t_OFFLINE_1970-01-02_1970-02-01_[0-9a-f]{16}"))));
  for (const auto& [name, source] : sources) {
    EXPECT_THAT(source.whole_name, MatchesRegex("t_OFFLINE_1_31_[0-9a-f]{16}"));
  }
}

TEST_F(JobTest, ALargeFileBecomesPartsThatKnowItsNameAsOneSegment) {
  constexpr int kRowCount = 400'000;
  table = TestTable::fromJson(R"("dateTimeFieldSpecs": [
      {"name": "ts", "dataType": "LONG", "format": "EPOCH|MILLISECONDS", "granularity": "DAYS"}])",
                              R"("segmentsConfig": {"timeColumnName": "ts"})");
  std::string csv = "ts\n";
  for (int i = 0; i < kRowCount; ++i) csv += fmt::format("{}\n", 1'700'000'000'000 + i);
  write("in/a.csv", csv);
  EXPECT_EQ(run("segmentPartMegabytes: 1", "in", "SegmentCreation"), "");
  EXPECT_EQ(run("", "in", "SegmentTarPush"), "");
  ASSERT_GT(pushed().size(), 1);
  uint32_t row_count = 0;
  for (const auto& [name, rows] : pushed()) row_count += rows;
  EXPECT_EQ(row_count, kRowCount);
  const SegmentSource& last = sources.rbegin()->second;
  EXPECT_EQ(last.part_count, sources.size());
  EXPECT_EQ(last.fingerprint, checksumOf(csv));
  EXPECT_EQ(last.whole_name, fmt::format("t_OFFLINE_1700000000000_1700000399999_{:016x}",
                                         checksumOf((root / "in/a.csv").native())));
}

TEST_F(JobTest, RefusesToGiveTwoFilesOneName) {
  write("in/a.csv", "id\n1\n");
  write("in/b.csv", "id\n2\n");
  EXPECT_THAT(run("segmentNameGeneratorSpec: {type: fixed, configs: {segment.name: one}}"),
              HasSubstr("would both become the segment one"));
  EXPECT_THAT(pushed(), IsEmpty());
}

TEST_F(JobTest, BuildsAndPushesInSeparateJobsAndRetriesAPush) {
  write("in/a.csv", "id\n1\n");
  EXPECT_EQ(run("", "in", "SegmentCreation"), "");
  refusals = 2;
  EXPECT_THAT(run("", "in", "SegmentTarPush"), HasSubstr("503: not yet"));
  EXPECT_THAT(pushed(), IsEmpty());
  refusals = 1;
  EXPECT_EQ(run("", "in", "SegmentTarPush"), "");
  EXPECT_EQ(pushed().size(), 1);
}

TEST_F(JobTest, ReplacesAnOlderArchiveOnlyIfAsked) {
  write("in/a.csv", "id\n1\n");
  EXPECT_EQ(run(), "");
  write("in/a.csv", "id\n1\n2\n");
  EXPECT_EQ(run(), "");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("overwriteOutput")));
  EXPECT_EQ(run("overwriteOutput: true"), "");
  EXPECT_THAT(pushed(), ElementsAre(Pair(testing::_, 2)));
}

TEST(JobSpec, ErrorsNameTheKeyOrTheFeature) {
  const auto error = [](const TemplateValues& values, std::string_view more_yaml = "") {
    return parseJobSpec(fmt::format("{}{}", kSpec, more_yaml), {values, "http://127.0.0.1:1"})
        .status()
        .message();
  };
  const TemplateValues good = {{"root", "/r"}, {"type", "SegmentCreation"}, {"input", "a: #b"}};
  EXPECT_EQ(error(good, "# ${unused}"), "");
  EXPECT_THAT(error({{"root", "/r"}, {"type", "SegmentCreation"}}),
              AllOf(HasSubstr("line 3"), HasSubstr("-values input=")));
  EXPECT_THAT(error({{"root", "/r"}, {"type", "SegmentFtpPush"}, {"input", ""}}),
              HasSubstr("SegmentUriPush"));
  EXPECT_THAT(error(good,
                    "segmentNameGeneratorSpec: {type: inputFile, configs: {file.path.pattern: a, "
                    R"(segment.name.template: '\${filePathPattern:\1}'}})"),
              HasSubstr("does not suit file.path.pattern"));
  EXPECT_THAT(error(good, "executionFrameworkSpec: {name: spark}"), HasSubstr("spark"));
  EXPECT_THAT(error(good, "excludeFileNamePattern: '*.tmp'"), HasSubstr("glob:"));
  EXPECT_THAT(error(good, "a: [b"), HasSubstr("not valid YAML"));
  EXPECT_THAT(error(good, "a: &loop [*loop]"), HasSubstr("nested"));
}

TEST(PathPattern, MatchesTheWholePath) {
  const auto matches = [](std::string_view pattern, std::string_view path) {
    return PathPattern::parse(pattern)->matches(path);
  };
  EXPECT_TRUE(matches("glob:**/*.csv", "/a/b (1)/é.csv"));
  EXPECT_FALSE(matches("glob:*.csv", "/a/b.csv"));
  EXPECT_FALSE(matches("glob:**/*.csv", "/a/b_csv"));
  EXPECT_TRUE(matches("glob:**/é-[0-4]?.csv", "/a/é-31.csv"));
  EXPECT_FALSE(matches("glob:**/[!a]*", "/x/ab"));
  EXPECT_TRUE(matches("regex:.*[.]csv", "/a/b.csv"));
}

TEST(SegmentArchive, GivesBackTheSegmentOrAnError) {
  const auto extract = [](std::string_view upload) {
    ScratchFile scratch;
    const Result<SegmentUpload> segment = extractSegment(upload, scratch);
    return segment.ok() ? std::string(segment->bytes) : segment.status().message();
  };
  StringFile archive;
  ASSERT_TRUE(writeSegmentArchive({"bytes"}, archive).ok());
  EXPECT_EQ(extract(archive.bytes()), "bytes");
  EXPECT_EQ(extract("bytes"), "bytes");
  EXPECT_THAT(extract(archive.bytes().substr(0, 30)), HasSubstr("damaged"));

  StringFile tar;
  ASSERT_TRUE(gunzip(archive.bytes(), limits::archive_size, tar).ok());
  const std::string entry = tar.bytes().substr(0, 1024);
  StringFile two_files;
  ASSERT_TRUE(writeGzip(std::array<std::string_view, 2>{entry, entry}, two_files).ok());
  EXPECT_THAT(extract(two_files.bytes()), HasSubstr("built by Pinot"));
}

TEST(SegmentArchive, CarriesASourceOfAnyLengthAndText) {
  for (size_t length = 880; length < 910; ++length) {
    const SegmentSource source{
        "/a b&\n\xff" + std::string(length, 'x'), "l", 1, UINT64_MAX, 2, 3, "w"};
    StringFile archive;
    ASSERT_TRUE(writeSegmentArchive({"bytes", source}, archive).ok());
    ScratchFile scratch;
    const SegmentUpload upload = valueOrFail(extractSegment(archive.bytes(), scratch));
    EXPECT_EQ(upload.bytes, "bytes");
    EXPECT_EQ(upload.source, source);
  }
}

}  // namespace
}  // namespace gamay
