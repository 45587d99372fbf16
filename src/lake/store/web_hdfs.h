// HDFS, through the REST API of its name node, which sends each read on to a data node.
#pragma once

#include "lake/store/lake_store.h"
#include "net/http.h"

namespace gamay {

// For one call of LakeStore. Its arguments must outlive it, and it throws a Failure.
class WebHdfs {
 public:
  static bool serves(std::string_view scheme);

  // For the cluster that has `location`.
  WebHdfs(const LakeStore& store, const StoreSettings& settings, const std::string& location,
          const Patience& patience);

  // False if there is no such folder.
  bool list(const std::string& folder, bool is_recursive, std::vector<StoredFile>& files) const;
  void read(const StoredFile& file, uint64_t offset, std::span<char> target) const;
  std::string readWhole(const std::string& location) const;

 private:
  HttpResponse call(const std::string& location, HttpFields query) const;
  HttpResponse callOnce(const std::string& location, const HttpRequest& request) const;

  std::string url_;
  const std::string& user_;
  const Patience& patience_;
};

}  // namespace gamay
