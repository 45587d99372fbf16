// A file that a request to a node names by its URI.
#pragma once

#include <memory>
#include <string_view>

#include "storage/file_store.h"

namespace gamay {

// `uri` is what resolveLocation() takes, or an http:// URL, which is downloaded. `store` must have
// the same permissions. Errors leave out a URL's path and query, which may hold a token.
Result<std::unique_ptr<InputFile>> openRequestedFile(std::string_view uri, FileStore& store,
                                                     const ReadPermissions& permissions);

}  // namespace gamay
