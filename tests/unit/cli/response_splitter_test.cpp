#include "cli/response_splitter.h"

#include <gtest/gtest.h>

namespace gamay {
namespace {

TEST(ResponseSplitterTest, FindsTheSameRowsWhereverTheTextIsCut) {
  const std::string head = R"({"resultTable":{"dataSchema":{"columnNames":["]\"["]},"rows":[)";
  const std::string rows = R"([1,"a\\"],[[2,3],"]}\"["],[])";
  const std::string tail = R"(]},"stageStats":{"children":[[4]]}})";
  const std::string text = head + rows + tail;
  for (size_t cut = 0; cut <= text.size(); ++cut) {
    ResponseSplitter splitter;
    std::string found;
    for (const std::string& part : {text.substr(0, cut), text.substr(cut)}) {
      splitter.add(part);
      const std::string array = splitter.takeRows();
      if (array != "[]") found += array.substr(1, array.size() - 2) + ",";
    }
    EXPECT_EQ(found, rows + ",") << cut;
    EXPECT_EQ(splitter.envelope(), head + tail) << cut;
    EXPECT_EQ(splitter.closingText(), "") << cut;
  }
}

}  // namespace
}  // namespace gamay
