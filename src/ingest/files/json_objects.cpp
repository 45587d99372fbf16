#include "ingest/files/json_objects.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/value_text.h"
#include "ingest/files/text_stream.h"

namespace gamay {
namespace {

// The length of the object that starts `text`, or 0 if it does not end there.
size_t objectBytes(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) {
        if (text[i] == '\n') return i;
        if (text[i] == '\\') ++i;
      }
    } else if (text[i] == '{') {
      ++depth;
    } else if (text[i] == '}' && --depth == 0) {
      return i + 1;
    }
  }
  return 0;
}

class ObjectCutter {
 public:
  ObjectCutter(ByteWindow text, const std::function<Status(std::string_view)>& take)
      : text_(std::move(text)), take_(take) {}

  void read() {
    if (consume('[')) {
      readList();
    } else {
      while (!atEnd()) readObject();
    }
  }

 private:
  void skip(size_t bytes) {
    line_ += std::ranges::count(text_.bytes().substr(0, bytes), '\n');
    text_.consume(bytes);
  }

  bool atEnd() {
    do {
      skip(text_.bytes().size() - absl::StripLeadingAsciiWhitespace(text_.bytes()).size());
    } while (text_.bytes().empty() && text_.extend());
    return text_.bytes().empty();
  }

  bool consume(char token) {
    if (atEnd() || text_.bytes().front() != token) return false;
    skip(1);
    return true;
  }

  [[noreturn]] void failExpecting(std::string_view expected) const {
    const std::string_view rest = text_.bytes();
    fail(ErrorCode::kInvalidArgument, "line {}: expected {}, but found {}", line_, expected,
         rest.empty() ? "the end of the file" : quoteForMessage(rest.substr(0, rest.find('\n'))));
  }

  void readList() {
    // A comma may follow the last object, as a program's loop leaves it.
    while (!consume(']')) {
      readObject();
      if (!consume(',') && (atEnd() || text_.bytes().front() != ']')) failExpecting("',' or ']'");
    }
    if (!atEnd()) failExpecting("nothing after the list of rows");
  }

  void readObject() {
    if (atEnd() || text_.bytes().front() != '{') failExpecting("a JSON object, {...}");
    size_t bytes = objectBytes(text_.bytes());
    for (; bytes == 0; bytes = objectBytes(text_.bytes())) {
      if (text_.bytes().size() >= kRecordBytesMax) failForLongRecord(line_);
      if (!text_.extend(kRecordBytesMax)) {
        fail(ErrorCode::kInvalidArgument,
             "line {}: the object that starts here is never closed; add its '}}'", line_);
      }
    }
    if (const Status status = take_(text_.bytes().substr(0, bytes)); !status.ok()) {
      failIfError(status.withContext(fmt::format("line {}", line_)));
    }
    skip(bytes);
  }

  ByteWindow text_;
  const std::function<Status(std::string_view)>& take_;
  uint64_t line_ = 1;
};

}  // namespace

void forEachJsonObject(const InputFile& file, const ReaderOptions& options,
                       const std::function<Status(std::string_view object)>& take) {
  ObjectCutter(openText(file, options.encoding), take).read();
}

}  // namespace gamay
