ductile_layer(datatype USES base)
set(FOLDER_ORDER . kernels)

# A fused multiply-add rounds once where the portable kernels round twice, and all must give the same bits.
target_compile_options(ductile_datatype PRIVATE -ffp-contract=off)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_source_files_properties(kernels/avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(kernels/avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mavx512dq")
else()
  # Without -fno-trapping-math, GCC leaves a loop with a conditional sum as it is.
  set_source_files_properties(kernels/sve.cpp PROPERTIES COMPILE_OPTIONS "-march=armv8-a+sve;-O3;-fno-trapping-math")
endif()
