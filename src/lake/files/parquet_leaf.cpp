#include "lake/files/parquet_leaf.h"

#include <arrow/memory_pool.h>
#include <parquet/schema.h>
#include <simdjson.h>

#include "common/value_text.h"
#include "expr/divisor.h"
#include "lake/files/stored_numbers.h"

namespace gamay {
namespace {

using ParquetType = parquet::Type;

constexpr int64_t kStepRows = 4096;

std::string_view textOf(const parquet::ByteArray& bytes) {
  return {reinterpret_cast<const char*>(bytes.ptr), bytes.len};
}

// Fills a slot for each row up to the end of the last run.
class LeafDecoder {
 public:
  LeafDecoder(parquet::ColumnReader& reader, std::span<const RowRun> runs, Vector& out)
      : reader_(reader), runs_(runs), out_(out) {}

  // `convert` takes the values that are not null, and gives each its slot.
  template <typename Stored, typename Slot>
  void readValues(Slot filler, const auto& convert) {
    auto& typed = static_cast<parquet::TypedColumnReader<Stored>&>(reader_);
    Buffer<typename Stored::c_type> values;
    values.resize(kStepRows);
    const auto read = [&](int64_t count, Slot* slots, int64_t& value_count) {
      const int64_t rows =
          typed.ReadBatch(count, levels_.data(), nullptr, values.data(), &value_count);
      convert(std::span(values.data(), value_count), slots);
      return rows;
    };
    fill(out_.resetFlat<Slot>(rowCount()), filler, read);
    markNulls();
  }

  template <typename Stored, typename Slot>
  void readEach(Slot filler, const auto& convert) {
    readValues<Stored>(
        filler, [&](auto values, Slot* slots) { std::ranges::transform(values, slots, convert); });
  }

  // The entries go to `owner`, and are distinct, as a dictionary's must be.
  void readIds(std::string_view filler, Vector& owner) {
    auto& typed = static_cast<parquet::ByteArrayReader&>(reader_);
    owner = Vector(out_.type());
    const auto read = [&](int64_t count, uint32_t* ids, int64_t& value_count) {
      const parquet::ByteArray* entries = nullptr;
      int32_t entry_count = 0;
      const int64_t rows = typed.ReadBatchWithDictionary(count, levels_.data(), nullptr,
                                                         reinterpret_cast<int32_t*>(ids),
                                                         &value_count, &entries, &entry_count);
      while (std::cmp_less(owner.size(), entry_count)) owner.push(textOf(entries[owner.size()]));
      uint32_t greatest = 0;
      for (const uint32_t id : std::span(ids, value_count)) greatest = std::max(greatest, id);
      ByteReader::require(value_count == 0 || greatest < owner.size(),
                          "an id outside its dictionary");
      return rows;
    };
    constexpr uint32_t kFiller = UINT32_MAX;
    Buffer<uint32_t> ids;
    fill(ids.resize(rowCount()), kFiller, read);

    const std::span entries(owner.values<std::string_view>(), owner.size());
    const auto filler_id =
        static_cast<uint32_t>(std::ranges::find(entries, filler) - entries.begin());
    if (filler_id == owner.size()) owner.push(filler);
    const Dictionary dictionary{.identity = Dictionary::newIdentity(),
                                .size = static_cast<uint32_t>(owner.size()),
                                .values = owner.values<std::string_view>()};
    std::ranges::replace_copy(ids, out_.resetIds(rowCount(), dictionary), kFiller, filler_id);
    markNulls();
  }

 private:
  size_t rowCount() const { return runs_.back().end; }
  void markNulls() {
    if (!nulls_.empty()) std::ranges::copy(nulls_, out_.mutableNulls());
  }

  template <typename Slot>
  void fill(Slot* slots, Slot filler, const auto& read) {
    int64_t row = 0;
    for (const RowRun& run : runs_) {
      std::fill(slots + row, slots + run.begin, filler);
      for (row = run.begin; row < run.end;) {
        int64_t value_count = 0;
        const int64_t count = read(std::min(kStepRows, run.end - row), slots + row, value_count);
        ByteReader::require(count > 0, "a column with too few rows");
        if (value_count < count)
          spread(slots + row, filler, value_count,
                 {nulls_.resize(rowCount(), 0) + row, static_cast<size_t>(count)});
        row += count;
      }
    }
  }

  // Moves the values to their rows, from the last one back.
  template <typename Slot>
  void spread(Slot* slots, Slot filler, int64_t value_count, std::span<uint8_t> nulls) const {
    const int16_t defined = reader_.descr()->max_definition_level();
    ByteReader::require(
        std::count(levels_.begin(), levels_.begin() + nulls.size(), defined) == value_count,
        "a page with too few values");
    for (size_t row = nulls.size(); row-- > 0;) {
      nulls[row] = levels_[row] == defined ? 0 : 1;
      slots[row] = nulls[row] != 0 ? filler : slots[--value_count];
    }
  }

  parquet::ColumnReader& reader_;
  const std::span<const RowRun> runs_;
  Vector& out_;
  std::array<int16_t, kStepRows> levels_{};
  Buffer<uint8_t> nulls_;
};

// Checking many as one is fast. Each is then sound unless it starts inside a character.
void requireUtf8(std::string_view all, std::span<const std::string_view> texts,
                 const Field& field) {
  const auto starts_inside = [](std::string_view text) {
    return !text.empty() && (text.front() & 0xC0) == 0x80;
  };
  if (field.type == TypeId::kBytes ||
      (simdjson::validate_utf8(all) && std::ranges::none_of(texts, starts_inside)))
    return;
  fail(ErrorCode::kCorrupt, "column {} holds a text that is not UTF-8",
       quoteForMessage(field.name));
}

void readTexts(LeafDecoder& decoder, const Field& field, Vector& out, Vector& owner) {
  const auto copy = [&](std::span<const parquet::ByteArray> values, std::string_view* slots) {
    size_t bytes = 0;
    for (const parquet::ByteArray& value : values) bytes += value.len;
    char* const start = out.arena().allocate(bytes + 1);
    char* next = start;
    for (size_t i = 0; i < values.size(); ++i) {
      slots[i] = {next, values[i].len};
      next += textOf(values[i]).copy(next, values[i].len);
    }
    requireUtf8({start, bytes}, {slots, values.size()}, field);
  };
  owner = Vector(field.type);
  owner.pushValue(field.default_value);
  decoder.readValues<parquet::ByteArrayType>(owner.at<std::string_view>(0), copy);
}

template <typename Stored>
void readReals(LeafDecoder& decoder, const Field& field, Vector& out) {
  const auto filler = field.default_value.as<double>();
  decoder.readEach<Stored>(filler, [](double real) { return real + 0.0; });
  auto* reals = out.mutableValues<double>();
  for (size_t row = 0; row < out.size(); ++row) {
    if (!std::isnan(reals[row])) continue;
    reals[row] = filler;
    out.mutableNulls()[row] = 1;
  }
}

}  // namespace

std::optional<ParquetLeaf> ParquetLeaf::of(const parquet::ColumnDescriptor& column, Type stored,
                                           Type wanted) {
  const bool is_same = stored == wanted || (stored == TypeId::kInt && wanted == TypeId::kLong) ||
                       (stored == TypeId::kFloat && wanted == TypeId::kDouble) ||
                       (stored == TypeId::kBytes && wanted == TypeId::kString);
  const parquet::LogicalType& logical = *column.logical_type();
  if (!is_same || column.max_repetition_level() > 0 || logical.is_time() ||
      (logical.is_int() && !static_cast<const parquet::IntLogicalType&>(logical).is_signed())) {
    return std::nullopt;
  }
  ParquetLeaf leaf(column, wanted);
  const ParquetType::type physical = column.physical_type();
  if (wanted == TypeId::kTimestamp) {
    if (!logical.is_timestamp()) return std::nullopt;
    const auto unit = static_cast<const parquet::TimestampLogicalType&>(logical).time_unit();
    if (unit == parquet::LogicalType::TimeUnit::MICROS) leaf.units_per_value_ = 1000;
    if (unit == parquet::LogicalType::TimeUnit::NANOS) leaf.units_per_value_ = 1'000'000;
  }
  bool suits = wanted != TypeId::kBigDecimal;
  if (physical == ParquetType::FIXED_LEN_BYTE_ARRAY) suits = wanted.id == TypeId::kDecimal;
  if (physical == ParquetType::BYTE_ARRAY)
    suits = wanted == TypeId::kString || wanted == TypeId::kBytes;
  return suits ? std::optional(leaf) : std::nullopt;
}

Value ParquetLeaf::boundOf(std::string_view bytes) const {
  if (type_.physical() == Physical::kText) return Value::of(type_, bytes);
  if (type_.physical() == Physical::kReal)
    return storedReal(type_, littleEndianNumber<double, float>(bytes));
  std::optional<int64_t> integer = littleEndianNumber<int64_t, int32_t>(bytes);
  if (type_ == TypeId::kBoolean) integer = littleEndianNumber<int64_t, uint8_t>(bytes);
  if (column_->physical_type() == ParquetType::FIXED_LEN_BYTE_ARRAY) {
    const bool is_whole = std::ssize(bytes) == column_->type_length();
    integer = is_whole ? std::optional(bigEndianInteger(bytes)) : std::nullopt;
  }
  return integer ? Value::of(type_, floorDivide(*integer, units_per_value_)) : Value::null(type_);
}

Vector ParquetLeaf::read(std::unique_ptr<parquet::PageReader> pages, bool is_all_ids,
                         std::span<const RowRun> runs, const Field& field, Vector& owner) const {
  const auto reader =
      parquet::ColumnReader::Make(column_, std::move(pages), arrow::system_memory_pool());
  Vector out(type_);
  LeafDecoder decoder(*reader, runs, out);
  const int64_t filler =
      type_.physical() == Physical::kInteger ? field.default_value.as<int64_t>() : 0;
  switch (column_->physical_type()) {
    case ParquetType::BOOLEAN:
      decoder.readEach<parquet::BooleanType>(filler, std::identity());
      break;
    case ParquetType::INT32:
      decoder.readEach<parquet::Int32Type>(filler, std::identity());
      break;
    case ParquetType::INT64:
      // Constant divisors make multiplications.
      if (units_per_value_ == 1) {
        decoder.readEach<parquet::Int64Type>(filler, std::identity());
      } else if (units_per_value_ == 1000) {
        decoder.readEach<parquet::Int64Type>(filler,
                                             [](int64_t time) { return floorDivide(time, 1000); });
      } else {
        decoder.readEach<parquet::Int64Type>(
            filler, [](int64_t time) { return floorDivide(time, 1'000'000); });
      }
      break;
    case ParquetType::FLOAT:
      readReals<parquet::FloatType>(decoder, field, out);
      break;
    case ParquetType::DOUBLE:
      readReals<parquet::DoubleType>(decoder, field, out);
      break;
    case ParquetType::FIXED_LEN_BYTE_ARRAY:
      decoder.readEach<parquet::FLBAType>(
          filler, [size = size_t(column_->type_length())](parquet::FLBA bytes) {
            return bigEndianInteger({reinterpret_cast<const char*>(bytes.ptr), size});
          });
      break;
    default:
      if (!is_all_ids) {
        readTexts(decoder, field, out, owner);
        break;
      }
      decoder.readIds(field.default_value.as<std::string_view>(), owner);
      for (const std::string_view& entry :
           std::span(owner.values<std::string_view>(), owner.size()))
        requireUtf8(entry, {}, field);
  }
  return out;
}

}  // namespace gamay
