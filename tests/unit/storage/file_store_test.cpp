#include "storage/file_store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "storage/scratch_file.h"
#include "storage/temporary_directory.h"

namespace gamay {
namespace {

using testing::HasSubstr;

class FileStoreTest : public testing::Test {
 protected:
  std::string write(const Path& name, std::string_view content) {
    failIfError(store.write(root / name, [&](WritableFile& file) { return file.append(content); }));
    return root / name;
  }

  const TemporaryDirectory folder = valueOrFail(TemporaryDirectory::create());
  const Path root = valueOrFail(resolveLocation(folder.path().string()));
  FileStore store;
};

TEST_F(FileStoreTest, ALocationSurvivesBeingWrittenAsAUri) {
  for (const std::string& location : {write("a b%20é/?#.csv", ""), std::string("s3://b/a b%20+")}) {
    EXPECT_EQ(*resolveLocation(uriOfLocation(location)), location);
  }
  EXPECT_EQ(*resolveLocation("file://localhost" + root.string()), root);
  EXPECT_EQ(*resolveLocation("s3a://b//key/"), "s3://b/key");
  EXPECT_THAT(resolveLocation("gs://b").status().message(), HasSubstr("'gs' is not supported"));
}

TEST_F(FileStoreTest, AFileThatGrowsWhileItIsReadIsNoticed) {
  const auto file = valueOrFail(store.open(write("a", "1\n")));
  EXPECT_TRUE(file->checkUnchanged().ok());
  write("a", "1\n2\n");
  EXPECT_EQ(file->checkUnchanged().code(), ErrorCode::kUnavailable);
}

TEST_F(FileStoreTest, ANodeReadsOnlyWhereItIsAllowedTo) {
  const std::string inside = write("open/a", "");
  const std::string beside = write("opener/a", "");
  const std::string own = write("open/data/a", "");
  const std::string granted = write("open/data/inbox/a", "");
  std::filesystem::create_symlink(beside, root / "open/link");
  const ReadPermissions permissions{
      .allowed = {root / "open", root / "open/data/inbox", "http://127.0.0.1:1/files"},
      .denied = {root / "open/data"}};
  FileStore guarded({}, &permissions);
  for (const std::string& location : {inside, granted}) EXPECT_TRUE(guarded.open(location).ok());
  for (const std::string& location : {beside, own, (root / "open/link").string()}) {
    EXPECT_THAT(guarded.open(location).status().message(), HasSubstr("--file-root")) << location;
  }
  EXPECT_FALSE(guarded.list({.location = root}).ok());
  EXPECT_TRUE(permissions.check("http://127.0.0.1:1/files/a.csv").ok());
  for (const char* url : {"http://127.0.0.1:12/files/a", "http://127.0.0.1:1/files/%2e%2e/a"}) {
    EXPECT_FALSE(permissions.check(url).ok()) << url;
  }
  const ReadPermissions local_node{.is_open = true, .denied = permissions.denied};
  EXPECT_TRUE(local_node.check(beside).ok());
  EXPECT_FALSE(local_node.check(own).ok());
  EXPECT_FALSE(local_node.check("http://127.0.0.1:1/files/a.csv").ok());
}

TEST_F(FileStoreTest, AListingEntersNoFolderThatTheNodeMayNotRead) {
  const std::string inside = write("open/a", "");
  write("open/data/a", "");
  write("closed/a", "");
  const ReadPermissions permissions{.allowed = {root / "open"}, .denied = {root / "open/data"}};
  FileStore guarded({}, &permissions);
  const FileListing listing{.location = root / "open", .is_recursive = true};
  EXPECT_THAT(valueOrFail(guarded.list(listing)),
              testing::ElementsAre(testing::Field(&ListedFile::location, inside)));
  std::filesystem::create_directory_symlink(root / "closed", root / "open/link");
  EXPECT_THAT(guarded.list(listing).status().message(),
              testing::ContainsRegex("link: .*--file-root"));
}

TEST(ScratchFile, GivesBackWhatFitsInMemoryAndWhatDoesNot) {
  for (const size_t piece_count : {0, 1, 9}) {
    ScratchFile file;
    std::string expected;
    for (size_t i = 0; i < piece_count; ++i) {
      const std::string piece(1'500'001, static_cast<char>('a' + i));
      expected += piece;
      ASSERT_TRUE(file.append(piece).ok());
    }
    EXPECT_TRUE(*file.bytes() == expected) << piece_count;
  }
}

TEST(S3Settings, AWrongOneIsNamedWithoutItsValue) {
  const S3Properties good = {{"region", "r"}, {"accessKey", "a"}, {"secretKey", "s"}};
  EXPECT_TRUE(parseS3Settings(good).ok());
  for (const char* name : {"serverSideEncryption", "ssekmsKeyId", "disableAcl", "credentials"}) {
    S3Properties properties = good;
    properties[name] = "hunter2";
    EXPECT_THAT(parseS3Settings(properties).status().message(),
                testing::AllOf(HasSubstr(name), testing::Not(HasSubstr("hunter2"))));
  }
}

}  // namespace
}  // namespace gamay
