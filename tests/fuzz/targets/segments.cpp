// A sealed segment with one section, or its footer, replaced. The checksums are made right again,
// as in an upload that means harm. What opens is then queried.
#include "common/bytes.h"
#include "common/checksum.h"
#include "fuzz/fuzz_target.h"
#include "fuzz/sample_table.h"
#include "segment/segment_file.h"
#include "segment/table_spec.h"
#include "storage/string_file.h"
#include "unit/exec/test_engine.h"
#include "unit/ingest/test_table.h"

namespace gamay::fuzz {
namespace {

constexpr size_t kTrailerBytes = 24;

// Beside those that any column gets, the filters that use its indexes.
const std::map<std::string, std::string_view> kFilters = {
    {"i", "i IN (1, 3)"},
    {"l", "l BETWEEN 5 AND 9000000 OR l = 1000003"},
    {"f", "f > 3"},
    {"d", "d < 3"},
    {"s", "REGEXP_LIKE(s, '^w1')"},
    {"note", R"(TEXT_MATCH(note, '"failed on" AND ho*'))"},
    {"raw", "raw LIKE '%page/1%'"},
    {"j", R"(JSON_MATCH(j, '"$.p[*].c" = ''w1''') OR jsonExtractScalar(j, '$.k', 'INT', 0) = 2)"},
    {"bytes", "stDistance(bytes, stPoint(3, 3, 1)) < 300000"},
    {"ints", "ints = 3"},
    {"floats", "VECTOR_SIMILARITY(floats, ARRAY[3.1, 2.0], 2)"},
    {"tags", "tags = 'w1'"},
    {"ts", "ts > 1700010000000"},
};

struct Original {
  struct Place {
    size_t column = 0;  // Past the last for a section of the whole segment.
    std::string_view bytes;
  };

  Original() {
    ConsumingSegment rows(spec);
    valueOrFail(
        readDataFile(*inputOfBytes(sampleRows(300)), valueOrFail(parseReaderOptions("json", {})),
                     sampleSchema(), sampleConfig(), kTestClock,
                     [&](const BatchView& batch, const ReadProgress&) { rows.append(batch); }));
    bytes = sealToBytes(rows, rows.rowCount(), spec).bytes;
    contents = readSegmentFile(bytes);
    const size_t column_count = contents.columns.size();
    for (size_t column = 0; column < column_count; ++column) {
      for (const auto& entry : contents.columns[column].sections)
        places.push_back({column, entry.second});
    }
    for (const auto& entry : contents.sections) places.push_back({column_count, entry.second});
    const size_t tail_bytes = SegmentFooter::bytesNeeded(bytes);
    footer = std::string_view(bytes).substr(bytes.size() - tail_bytes, tail_bytes - kTrailerBytes);
  }

  std::string withSection(const Place& place, std::string_view replacement) const {
    const auto copy = [&](std::string_view section) {
      return std::string(section.data() == place.bytes.data() ? replacement : section);
    };
    StringFile file;
    SegmentFileWriter writer(file);
    for (size_t i = 0; i < contents.columns.size(); ++i) {
      std::map<SectionKind, std::string> sections;
      for (const auto& [kind, section] : contents.columns[i].sections)
        sections[kind] = copy(section);
      writer.addColumn(contents.info.columns[i], contents.columns[i].encoding, std::move(sections));
    }
    for (const auto& [kind, section] : contents.sections) writer.addSection(kind, copy(section));
    writer.finish(contents.info);
    return file.take();
  }

  std::string withFooter(std::string_view replacement) const {
    ByteWriter file;
    file.putRaw({bytes.data(), footer.data()});
    file.putRaw(replacement);
    file.put(static_cast<uint32_t>(replacement.size()));
    file.put(checksumOf(replacement));
    file.put(kSegmentFormatVersion);
    file.putRaw(kSegmentMagic);
    return file.take();
  }

  const SegmentSpec spec = segmentSpecFor(sampleSchema(), sampleConfig());
  std::string bytes;
  SegmentContents contents;
  std::vector<Place> places;
  std::string_view footer;
};

const Original& original() {
  static const Original kOriginal;
  return kOriginal;
}

std::vector<std::string> queriesOf(const ColumnInfo& column) {
  if (column.name.starts_with('$'))
    return {"SELECT dateTrunc('DAY', ts), COUNT(*) FROM t GROUP BY 1"};
  std::vector<std::string> queries = {fmt::format("SELECT {} FROM t", column.name)};
  if (!column.type.is_array) {
    queries.push_back(fmt::format("SELECT {}, COUNT(*) FROM t GROUP BY 1", column.name));
    queries.push_back(fmt::format("SELECT {} FROM t ORDER BY 1 DESC LIMIT 2", column.name));
    queries.push_back(fmt::format("SELECT COUNT(DISTINCT {0}), COUNT({0}) FROM t", column.name));
  }
  if (const auto filter = kFilters.find(column.name); filter != kFilters.end())
    queries.push_back(fmt::format("SELECT MAX(f) FROM t WHERE {}", filter->second));
  return queries;
}

void parse(std::string_view input) {
  const Original& source = original();
  static auto* const kEngine = new TestEngine(source.spec);
  const size_t choice = takeChoice(input, source.places.size() + 1);
  const bool is_footer = choice == source.places.size();
  const auto segment = valueOrFail(openBytes(
      is_footer ? source.withFooter(input) : source.withSection(source.places[choice], input)));

  // A server reads a column only as the type that the schema gives it.
  for (const ColumnSpec& column : source.spec.columns) {
    const Column* found = segment->findColumn(column.id);
    ByteReader::require(found != nullptr && found->type() == column.type, "another schema");
  }
  const auto ask = [&](std::string_view sql) {
    valueOrFail(kEngine->query(sql, {{PinnedSegment::whole(segment)}}));
  };
  const std::vector<ColumnInfo>& columns = source.contents.info.columns;
  if (is_footer) {
    ask("SELECT * FROM t WHERE i = 1 AND ts > 5");
  } else if (const size_t column = source.places[choice].column; column < columns.size()) {
    for (const std::string& sql : queriesOf(columns[column])) ask(sql);
  } else {
    ask("SELECT s, COUNT(*), SUM(l), DISTINCTCOUNTHLL(l) FROM t WHERE i > 1 GROUP BY s");
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> seeds;
  for (const auto& place : original().places)
    seeds.push_back(withChoice(seeds.size(), place.bytes));
  seeds.push_back(withChoice(seeds.size(), original().footer));
  return seeds;
}

}  // namespace

const FuzzTarget kSegments{"segments", parse, seeds};

}  // namespace gamay::fuzz
