// A Content-Type, and the body of an upload.
#include "net/multipart.h"

#include "common/check.h"
#include "fuzz/fuzz_target.h"

namespace gamay::fuzz {
namespace {

void parse(std::string_view input) {
  const auto [content_type, body] = splitParts<2>(input);
  parseQueryString(body);
  const HttpRequest request{.headers = {{"Content-Type", std::string(content_type)}},
                            .body = std::string(body)};
  for (const FormPart& part : valueOrFail(parseMultipart(request))) {
    HttpRequest again;
    setMultipartBody(again, part);
    const Result<std::vector<FormPart>> parts = parseMultipart(again);
    GAMAY_CHECK(parts.ok() && parts->size() == 1 && parts->front().content == part.content);
  }
}

std::vector<std::string> seeds() {
  return {joinParts({R"(multipart/form-data; charset=utf-8; boundary="b")",
                     "preamble\r\n--b\r\nContent-Disposition: form-data; name=\"file\"; "
                     "filename=\"a\\\"b.csv\"\r\nContent-Type: text/csv\r\n\r\n1,%20\r\n--b \r\n"
                     "content-disposition: form-data; name=x\r\n\r\n\r\n--b--\r\n"})};
}

}  // namespace

const FuzzTarget kMultipart{"multipart", parse, seeds};

}  // namespace gamay::fuzz
