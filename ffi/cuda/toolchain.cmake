# Enables the CUDA language as JAXFIELD_CUDA asks, and picks the architectures.
string(TOUPPER "${JAXFIELD_CUDA}" cuda_mode)
if(NOT cuda_mode MATCHES "^(AUTO|ON|OFF)$")
  message(FATAL_ERROR "JAXFIELD_CUDA is '${JAXFIELD_CUDA}'; it must be AUTO, ON or OFF.")
elseif(cuda_mode STREQUAL "OFF")
  return()
endif()

include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  if(cuda_mode STREQUAL "ON")
    message(FATAL_ERROR "JAXFIELD_CUDA=ON, but no working nvcc was found. "
                        "Put it on PATH or name it in CUDACXX.")
  endif()
  message(STATUS "No nvcc: building the CPU kernels only")
  return()
endif()

set(architectures_given ${CMAKE_CUDA_ARCHITECTURES} $ENV{CUDAARCHS})
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)  # so that the module imports without a driver
enable_language(CUDA)

if(NOT architectures_given)
  # Machine code for the cards that are present, and PTX that any card from sm_75 up can compile.
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual)
  if(CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    list(APPEND CMAKE_CUDA_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
  endif()
endif()
message(STATUS "CUDA architectures: ${CMAKE_CUDA_ARCHITECTURES}")
