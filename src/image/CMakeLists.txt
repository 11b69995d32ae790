set(FOLDER_ORDER . cpu hooks capture restore storing restorer)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/restorer/[^/]+$")
add_library(ductile_image STATIC ${sources})
ductile_compile_by_folder(ductile_image)
target_link_libraries(ductile_image PUBLIC ductile_os)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(ductile_image SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
# Every byte of a checkpoint passes through these, also in a debug build.
set_source_files_properties(checksum.cpp PROPERTIES COMPILE_OPTIONS -O2)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_source_files_properties(checksum_with_avx2.cpp PROPERTIES COMPILE_OPTIONS "-O2;-mavx2")
endif()

# It unmaps everything but itself, so it can use no library. It lies at image::restorer_start.
add_executable(ductile_restorer restorer/restorer.cpp)
target_include_directories(ductile_restorer PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(ductile_restorer PROPERTIES
  OUTPUT_NAME ductile-restorer RUNTIME_OUTPUT_DIRECTORY ${DUCTILE_LIB_DIR} LINKER_LANGUAGE C)
target_compile_options(ductile_restorer PRIVATE ${DUCTILE_WITHOUT_LIBRARY})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # It changes the keys with which return addresses are signed.
  target_compile_options(ductile_restorer PRIVATE -mbranch-protection=none)
endif()
target_link_options(ductile_restorer PRIVATE
  -nostdlib -static -fno-sanitize=all LINKER:-Ttext-segment=0x444400000000)
install(TARGETS ductile_restorer DESTINATION lib)
