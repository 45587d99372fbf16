# An install holds every library but glibc's, and finds them by a relative path, so it can be moved.
set(private_libraries lib/gamay)

install(TARGETS gamay RUNTIME_DEPENDENCY_SET libraries RUNTIME DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET libraries
  DESTINATION ${private_libraries}
  DIRECTORIES ${GAMAY_ENV}/lib
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so")

# The compiler writes the environment's path into the binary, whatever CMake asks for.
install(CODE "
  set(root \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
  file(RPATH_SET FILE \"\${root}/bin/gamay\" NEW_RPATH \"\\\$ORIGIN/../${private_libraries}\")
  file(GLOB files \"\${root}/${private_libraries}/*\")
  foreach(file IN LISTS files)
    if(NOT IS_SYMLINK \"\${file}\")
      execute_process(COMMAND ${GAMAY_ENV}/bin/llvm-strip --strip-unneeded \"\${file}\" COMMAND_ERROR_IS_FATAL ANY)
    endif()
  endforeach()")

install(DIRECTORY configs deploy docs schemas DESTINATION share/gamay)
install(FILES LICENSE README.md DESTINATION share/gamay)
