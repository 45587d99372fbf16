// What the segments of a data file are called. The same file always gives the same names.
#pragma once

#include <string>

#include "ingest/segment_from_file.h"
#include "ingest/segment_source.h"

namespace gamay {

struct SegmentNameSpec {
  enum class Kind : uint8_t { kSimple, kNormalizedDate, kFixed, kInputFile };

  Kind kind = Kind::kSimple;
  std::string prefix;  // Empty for the table's name.
  std::string postfix;
  bool with_file_id = true;
  // The whole name. For kInputFile, ${filePathPattern:\1} in it is a group of `path_pattern`.
  std::string name;
  std::string path_pattern;

  // As SegmentSource has it.
  std::string label() const;
};

// For kInputFile: kInvalidArgument unless the pattern is sound and has the groups that are used.
Status checkNameTemplate(const SegmentNameSpec& spec);

struct NamedFile {
  std::string location;
  uint64_t stamp = 0;
  uint64_t fingerprint = 0;
  // A load of a REFRESH table replaces the last wherever its files are, so they are known by this
  // number and have no times in their names. Other files are known by their locations.
  std::optional<size_t> position;
  std::string run_stamp;  // Ends each name.
};

struct NamedPart {
  std::string name;
  SegmentSource source;
};

// Names the parts of one file, in order. Its arguments must outlive it.
class SegmentNamer {
 public:
  SegmentNamer(const SegmentNameSpec& spec, const Schema& schema, const TableConfig& config,
               NamedFile file)
      : spec_(spec), schema_(schema), config_(config), file_(std::move(file)) {}

  Result<NamedPart> name(const FilePart& part);

 private:
  std::string nameOf(SegmentNameSpec::Kind kind, const FilePart& rows) const;
  std::string timeText(SegmentNameSpec::Kind kind, const Value& time) const;

  const SegmentNameSpec& spec_;
  const Schema& schema_;
  const TableConfig& config_;
  const NamedFile file_;
  FilePart whole_;  // The times of all parts so far.
};

}  // namespace gamay
