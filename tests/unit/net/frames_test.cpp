#include "net/frames.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "common/status.h"

namespace gamay {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string written(std::vector<Message> messages) {
  FrameWriter writer;
  for (Message& message : messages) writer.add(std::move(message));
  std::string bytes;
  writer.fill(bytes, SIZE_MAX);
  return bytes;
}

Status statusOfReading(std::string_view bytes, size_t message_bytes_max = 1 << 20) {
  return catchFailure([&] { FrameReader(message_bytes_max).read(bytes, [](const Message&) {}); });
}

TEST(FramesTest, VersionOneKeepsItsBytes) {
  EXPECT_EQ(written({{0x0102, MessageKind::kReply, "hi"}}),
            "\x89GAMAY\1\0"
            "\2\0\0\0\7\1\2\1\0\0\0\0\0\0hi"s);
}

TEST(FramesTest, AShortMessagePassesAnotherCallsLongOneButNotItsOwn) {
  const std::string long_text(3 * kFrameBytesMax + 1, 'x');
  const std::string bytes = written({{1, MessageKind::kItem, long_text},
                                     {1, MessageKind::kReply, ""},
                                     {2, MessageKind::kReply, "short"}});
  for (const size_t piece : {size_t{1}, size_t{1000}, bytes.size()}) {
    FrameReader reader(long_text.size());
    std::vector<std::string> received;
    for (size_t offset = 0; offset < bytes.size(); offset += piece) {
      reader.read(std::string_view(bytes).substr(offset, piece),
                  [&](Message message) { received.push_back(std::move(message.bytes)); });
    }
    EXPECT_TRUE(received == (std::vector<std::string>{"short", long_text, ""})) << piece;
  }
}

TEST(FramesTest, RefusesAnotherVersionOrProtocol) {
  EXPECT_THAT(statusOfReading("\x89GAMAY\2\0"s).message(), HasSubstr("RPC version 2"));
  EXPECT_THAT(statusOfReading("HTTP/1.1 400").message(), HasSubstr("does not speak"));
}

TEST(FramesTest, RefusesWhatPassesABound) {
  EXPECT_THAT(statusOfReading(written({}) + std::string(14, '\xff')).message(),
              HasSubstr("oversized frame"));
  const std::string text(2 * kFrameBytesMax, 'x');
  EXPECT_THAT(statusOfReading(written({{1, MessageKind::kItem, text}}), text.size() - 1).message(),
              HasSubstr("oversized message"));
  std::vector<Message> many;
  for (uint64_t call = 1; call <= 5; ++call) many.push_back({call, MessageKind::kItem, text});
  EXPECT_THAT(statusOfReading(written(many), text.size()).message(), HasSubstr("unfinished"));
}

TEST(FramesTest, DamagedInputIsReadOrRefused) {
  const std::string sound = written({{1, MessageKind::kOpen, "header"},
                                     {1, MessageKind::kRequest, "body"},
                                     {2, MessageKind::kCancel, ""}});
  std::mt19937 random(1);
  std::set<ErrorCode> codes;
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = sound;
    for (int i = 0; i < 2; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    codes.insert(statusOfReading(bytes).code());
  }
  // The last is for a version that reads as a greeting's.
  EXPECT_EQ(codes, (std::set{ErrorCode::kOk, ErrorCode::kCorrupt, ErrorCode::kUnsupported,
                             ErrorCode::kAccessDenied}));
}

}  // namespace
}  // namespace gamay
