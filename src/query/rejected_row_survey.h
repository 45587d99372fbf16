// Gathers what a real-time table's segments keep of bad messages.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "cluster/member.h"

namespace gamay {

struct RejectedRowFilter {
  size_t limit = 0;
  std::optional<std::string_view> topic;
  std::optional<int64_t> partition;
};

struct SurveyedRejection {
  std::string topic;  // Empty for a local stream.
  int32_t partition = 0;
  std::string segment;
  RejectedRow row;
  std::string shown_text;  // In hex if the message is binary.
  bool is_binary = false;
};

struct RejectedRowSurvey {
  std::vector<SurveyedRejection> rows;             // Newest first.
  std::map<std::string, std::string> unavailable;  // The segments that could not be asked, and why.
};

RejectedRowSurvey surveyRejectedRows(ClusterMember& member, const TableState& table,
                                     const RejectedRowFilter& filter);

}  // namespace gamay
