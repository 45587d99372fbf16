// A data file, in each format whose reader is our own.
#include "fuzz/avro_samples.h"
#include "fuzz/fuzz_target.h"
#include "fuzz/sample_table.h"
#include "unit/ingest/test_table.h"

namespace gamay::fuzz {
namespace {

constexpr std::array kFormats = {"csv", "json", "avro"};

void parse(std::string_view input) {
  const std::string_view format = kFormats[takeChoice(input, kFormats.size())];
  valueOrFail(readDataFile(*inputOfBytes(input), valueOrFail(parseReaderOptions(format, {})),
                           sampleSchema(), sampleConfig(), kTestClock,
                           [](const BatchView& rows, const ReadProgress&) { rowsOf(rows); }));
}

std::vector<std::string> seeds() {
  return {
      withChoice(0, "\xef\xbb\xbfi,s,tags,d,ts\r\n1,\"a\n\"\"b\",x;y,-1e3,1700000000000\n,,,,5\n"),
      withChoice(1, sampleRows(2)), withChoice(1, "[" + sampleRows(1) + "]"),
      withChoice(2, avroFileOf(kSampleAvroSchema, sampleAvroRecord()))};
}

}  // namespace

const FuzzTarget kFiles{"files", parse, seeds};

}  // namespace gamay::fuzz
