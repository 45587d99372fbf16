// Where in a nested record each flat field is found. A name such as a.b.c may stand for a member of
// a member of `a`, for a member of a field named a.b, or for a field of that whole name.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "table/ingestion_config.h"

namespace gamay {

struct FlatteningPlan {
  struct Path {
    // The paths inside it, by the rest of their names. A key may hold the delimiter itself.
    std::map<std::string, size_t, std::less<>> members;
    bool is_parsed = false;  // A record's field of this name is read as text, which may be JSON.
    bool is_unnested = false;
    bool is_output = false;
  };
  struct Output {
    Field field;
    std::vector<size_t> paths;  // The first that has a value gives it.
    bool is_top_level = false;  // It is simply the record's field of its one path.
  };

  std::vector<Path> paths;
  std::vector<Field> record_fields;  // By path.
  std::vector<size_t> unnested;      // Each before those inside it.
  std::vector<Output> outputs;
  ListsAsJson lists_as_json = ListsAsJson::kNonPrimitive;
};

FlatteningPlan planFlattening(const ComplexTypeConfig& config, const std::vector<Field>& fields);

// "a.b.c" gives "a", "a.b" and "a.b.c".
std::vector<std::string> pathsLeadingTo(std::string_view name, std::string_view delimiter);

}  // namespace gamay
