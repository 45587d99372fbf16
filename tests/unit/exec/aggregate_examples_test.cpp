#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include <cmath>

#include "common/value_text.h"
#include "expr/aggregate.h"
#include "unit/exec/test_engine.h"

namespace gamay {
namespace {

const SegmentSpec kSpec{{{columnIdFor("t"), "t", TypeId::kInt},
                         {columnIdFor("x"), "x", TypeId::kInt},
                         {columnIdFor("y"), "y", TypeId::kDouble},
                         {columnIdFor("s"), "s", TypeId::kString}}};

// Puts each row on a server of its own, so that every example merges states.
std::vector<std::vector<PinnedSegment>> exampleServers() {
  const std::vector<std::string_view> lines =
      absl::StrSplit(kAggregateExampleRows, '\n', absl::SkipEmpty());
  std::vector<std::vector<PinnedSegment>> servers;
  for (const std::string_view line : std::span(lines).subspan(2)) {
    const std::vector<std::string_view> cells =
        absl::StrSplit(line, absl::ByAnyChar("| '"), absl::SkipEmpty());
    Batch row;
    row.row_count = 1;
    for (size_t i = 0; i < cells.size(); ++i) {
      const Type type = kSpec.columns[i].type;
      row.columns.emplace_back(type).pushValue(valueOrFail(parseValue(type, cells[i])));
    }
    servers.push_back({PinnedSegment::whole(consumingSegmentOf(row, kSpec))});
  }
  return servers;
}

TEST(AggregateExamples, GiveWhatTheySay) {
  TestEngine engine(kSpec);
  const auto servers = exampleServers();
  for (const AggregateFunction& function : aggregateFunctions()) {
    const auto [call, result] = function.example;
    const bool is_array = result.starts_with('[');
    const auto rows = engine.query(is_array ? fmt::format("SELECT {} FROM t", call)
                                            : fmt::format("SELECT ({})::STRING FROM t", call),
                                   servers);
    ASSERT_TRUE(rows.ok()) << call << ": " << rows.status().message();
    if (is_array) {
      EXPECT_EQ(rows->at(0), absl::StrReplaceAll(result, {{".0", ""}, {", ", ";"}, {"]", ";]"}}));
    } else if (result.find('.') != std::string_view::npos) {
      // The order of merging decides the last digit of a DOUBLE.
      EXPECT_NEAR(parseDouble(rows->at(0)).value(), parseDouble(result).value(), 1e-12) << call;
    } else {
      EXPECT_EQ(rows->at(0), result) << call;
    }
  }
}

// A window reads states between additions, and merges them in pieces, as nothing else does.
TEST(AggregateExamples, GiveTheSameOverAFrameAsOverItsRows) {
  TestEngine engine(kSpec);
  std::vector<std::vector<PinnedSegment>> server(1);
  for (const auto& segments : exampleServers()) server[0].push_back(segments[0]);
  const auto ask = [&](const std::string& sql) { return valueOrFail(engine.query(sql, server)); };
  for (const AggregateFunction& function : aggregateFunctions()) {
    std::string_view call = function.example.call;
    if (!absl::StartsWithIgnoreCase(call, function.name)) {
      // The example passes the aggregate's result to a function, which OVER cannot follow.
      call = call.substr(call.find('(') + 1);
      call.remove_suffix(1);
    }
    for (const auto& [start, rows_back] : {std::pair("UNBOUNDED", 9), {"2", 2}}) {
      const auto framed = ask(fmt::format(
          "SELECT {} OVER (ORDER BY t ROWS {} PRECEDING) FROM t ORDER BY t", call, start));
      for (int t = 1; t <= 4; ++t) {
        const std::string plain = ask(
            fmt::format("SELECT {} FROM t WHERE t BETWEEN {} AND {}", call, t - rows_back, t))[0];
        if (framed[t - 1] == plain) continue;
        EXPECT_NEAR(parseDouble(framed[t - 1]).value_or(NAN), parseDouble(plain).value_or(NAN),
                    1e-12)
            << call << " at " << t << ": " << framed[t - 1] << " against " << plain;
      }
    }
  }
}

}  // namespace
}  // namespace gamay
