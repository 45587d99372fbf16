gamay_library(net
  PUBLIC gamay_common
  PRIVATE absl::strings OpenSSL::SSL Threads::Threads)

set_source_files_properties(channel.cpp socket.cpp
  PROPERTIES COMPILE_DEFINITIONS BOOST_ASIO_NO_DEPRECATED)
