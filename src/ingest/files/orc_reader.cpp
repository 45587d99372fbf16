#include <arrow/adapters/orc/adapter.h>

#include "ingest/files/arrow_rows.h"

namespace gamay {
namespace {

// The adapter does not say where in a stripe each column lies, so the stripe is fetched in pieces,
// as they are touched.
constexpr int64_t kPieceBytes = int64_t{2} << 20;

class OrcFile {
 public:
  explicit OrcFile(const InputFile& file) : input_(std::make_shared<ArrowInput>(file, "ORC")) {
    input_->guard([&] {
      reader_ = input_->require(
          arrow::adapters::orc::ORCFileReader::Open(input_, arrow::system_memory_pool()));
      schema_ = input_->require(reader_->ReadSchema());
    });
  }

  const arrow::Schema& schema() const { return *schema_; }

  std::vector<bool> read(RowWriter& writer, const FlushRows& flush) {
    ArrowRows rows(schema_->field_names(), *input_, writer, flush);
    std::vector<std::string> names;
    for (const size_t position : rows.wanted()) {
      names.push_back(schema_->field(static_cast<int>(position))->name());
    }
    const auto look_ahead = [&] { input_->guard([&] { expectStripeOf(rows.rowCount()); }); };
    look_ahead();
    const auto batches = input_->require(
        input_->guard([&] { return reader_->GetRecordBatchReader(kBatchRows, names); }));
    rows.add(*batches, look_ahead);
    return rows.finish(reader_->NumberOfRows());
  }

 private:
  void expectStripeOf(int64_t row) {
    for (; next_stripe_ < reader_->NumberOfStripes(); ++next_stripe_) {
      const auto stripe = reader_->GetStripeInformation(next_stripe_);
      if (stripe.first_row_id > row) return;
      const int64_t file_bytes = *input_->GetSize();
      if (stripe.offset < 0 || stripe.length < 0 || stripe.length > file_bytes - stripe.offset) {
        input_->failAsUnreadable("a stripe lies past its end");
      }
      std::vector<arrow::io::ReadRange> pieces;
      for (int64_t at = 0; at < stripe.length; at += kPieceBytes) {
        pieces.push_back({stripe.offset + at, std::min(kPieceBytes, stripe.length - at)});
      }
      input_->expect(pieces);
    }
  }

  std::shared_ptr<ArrowInput> input_;
  std::unique_ptr<arrow::adapters::orc::ORCFileReader> reader_;
  std::shared_ptr<arrow::Schema> schema_;
  int64_t next_stripe_ = 0;
};

}  // namespace

std::vector<bool> readOrc(const InputFile& file, RowWriter& rows, const FlushRows& flush) {
  return OrcFile(file).read(rows, flush);
}

std::vector<SurveyedColumn> surveyOrc(const InputFile& file) {
  return surveyArrowSchema(OrcFile(file).schema());
}

}  // namespace gamay
