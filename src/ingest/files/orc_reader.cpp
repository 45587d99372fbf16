// ORC's own library is used without Arrow's adapter, which ends the process on some damaged files
// and cannot read a time after 2262.
#include <orc/OrcFile.hh>

#include <list>

#include "ingest/files/arrow_input.h"
#include "ingest/files/file_reader.h"
#include "ingest/files/orc_column.h"
#include "ingest/files/orc_input.h"

namespace gamay {
namespace {

// Each column is several short streams, so a stripe is fetched in pieces, as they are touched.
constexpr uint64_t kPieceBytes = uint64_t{2} << 20;

class OrcFile {
 public:
  explicit OrcFile(const InputFile& file) : opened_(file) {
    if (reader_.getType().getKind() != orc::STRUCT)
      input_.failAsUnreadable("its rows have no columns");
  }

  std::vector<bool> read(RowWriter& rows, const FlushRows& flush) {
    std::vector<std::string> names;
    names.reserve(columnCount());
    for (uint64_t i = 0; i < columnCount(); ++i) names.push_back(reader_.getType().getFieldName(i));
    const WantedColumns wanted(names, rows);
    const auto batches = input_.guard([&] {
      return reader_.createRowReader(orc::RowReaderOptions().include(
          std::list<uint64_t>(wanted.positions.begin(), wanted.positions.end())));
    });
    const auto batch = input_.guard([&] { return batches->createRowBatch(kBatchRows); });
    const orc::Type& type = batches->getSelectedType();

    uint64_t rows_read = 0;
    const auto read_batch = [&] {
      expectStripeOf(rows_read);
      return batches->next(*batch);
    };
    while (input_.guard(read_batch)) {
      const size_t count = batch->numElements;
      if (type.getSubtypeCount() != wanted.positions.size() || batch->hasNulls ||
          !isSoundOrcBatch(type, *batch, count)) {
        input_.failAsUnreadable(fmt::format("it is damaged after row {}", rows_read));
      }
      const auto add = [&](size_t i, ColumnWriter& column) {
        const std::optional<size_t> field = wanted.index_of_column[i];
        if (!field) return addNullRows(column, count);
        addOrcColumn(*type.getSubtype(*field),
                     *static_cast<orc::StructVectorBatch&>(*batch).fields[*field], count, column);
      };
      addByColumn(rows, add,
                  [&](size_t row) { return fmt::format("row {}", rows_read + row + 1); });
      rows_read += count;
      flush();
    }
    input_.requireRowCount(reader_.getNumberOfRows(), rows_read);
    return wanted.present();
  }

  std::vector<SurveyedColumn> survey() const {
    std::vector<SurveyedColumn> columns;
    columns.reserve(columnCount());
    for (uint64_t i = 0; i < columnCount(); ++i) {
      const orc::Type& type = *reader_.getType().getSubtype(i);
      columns.push_back({.name = reader_.getType().getFieldName(i),
                         .type = typeToHoldOrc(type),
                         .has_nulls = mayHaveNulls(type)});
    }
    return columns;
  }

 private:
  uint64_t columnCount() const { return reader_.getType().getSubtypeCount(); }

  bool mayHaveNulls(const orc::Type& column) const {
    try {
      const auto statistics =
          reader_.getColumnStatistics(static_cast<uint32_t>(column.getColumnId()));
      return statistics->getNumberOfValues() != reader_.getNumberOfRows();
    } catch (const std::exception&) {  // A file need not have statistics.
      return true;
    }
  }

  void expectStripeOf(uint64_t row) {
    while (next_stripe_ < reader_.getNumberOfStripes() && next_stripe_row_ <= row) {
      const std::unique_ptr<orc::StripeInformation> stripe = reader_.getStripe(next_stripe_++);
      next_stripe_row_ += stripe->getNumberOfRows();
      const uint64_t start = stripe->getOffset();
      const uint64_t length = stripe->getLength();
      if (length > input_.size() || start > input_.size() - length)
        input_.failAsUnreadable("a stripe lies past its end");
      std::vector<arrow::io::ReadRange> pieces;
      for (uint64_t at = 0; at < length; at += kPieceBytes) {
        pieces.push_back({static_cast<int64_t>(start + at),
                          static_cast<int64_t>(std::min(kPieceBytes, length - at))});
      }
      input_.expect(pieces);
    }
  }

  OpenedOrc opened_;
  ArrowInput& input_ = opened_.input;
  const orc::Reader& reader_ = *opened_.reader;
  uint64_t next_stripe_ = 0;
  uint64_t next_stripe_row_ = 0;
};

}  // namespace

std::vector<bool> readOrc(const InputFile& file, RowWriter& rows, const FlushRows& flush) {
  return OrcFile(file).read(rows, flush);
}

std::vector<SurveyedColumn> surveyOrc(const InputFile& file) { return OrcFile(file).survey(); }

}  // namespace gamay
