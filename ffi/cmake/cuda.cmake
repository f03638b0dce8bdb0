# Enables the CUDA language as JAXFIELD_CUDA asks, and picks the architectures. Where it cannot,
# it leaves the reason in `cuda_absence`, which the package shows to whoever has a GPU.
string(TOUPPER "${JAXFIELD_CUDA}" cuda_mode)
if(NOT cuda_mode MATCHES "^(AUTO|ON|PORTABLE|OFF)$")
  message(FATAL_ERROR "JAXFIELD_CUDA is '${JAXFIELD_CUDA}'; it must be AUTO, ON, PORTABLE or OFF.")
elseif(cuda_mode STREQUAL "OFF")
  set(cuda_absence "JAXFIELD_CUDA was OFF")
  return()
endif()

# The nvcc that the user names, else the one from NVIDIA's Python packages, else one on PATH.
ask_python(packaged_cuda "import sys; print(*(p + '/nvidia/cu13/bin' for p in sys.path), sep=';')")
if(NOT CMAKE_CUDA_COMPILER AND DEFINED ENV{CUDACXX})
  set(nvcc $ENV{CUDACXX})
elseif(CMAKE_CUDA_COMPILER)
  set(nvcc ${CMAKE_CUDA_COMPILER})
endif()
find_program(nvcc nvcc HINTS ${packaged_cuda} NO_CACHE)
set(host_compiler ${CMAKE_CXX_COMPILER})
if(DEFINED ENV{CUDAHOSTCXX})
  set(host_compiler $ENV{CUDAHOSTCXX})
endif()

# CMake stops at a CUDA compiler that does not work, so try it first.
set(cuda_absence "no nvcc was found")
if(nvcc)
  execute_process(COMMAND ${nvcc} -ccbin ${host_compiler} -std=c++20
                          -x cu ${CMAKE_CURRENT_LIST_DIR}/probe.cuh -o ${PROJECT_BINARY_DIR}/probe
                  RESULT_VARIABLE failure OUTPUT_VARIABLE log ERROR_VARIABLE log)
  string(REGEX MATCH "(error|fatal)[^\n]*" complaint "${log}")
  string(REGEX REPLACE "[^-+A-Za-z0-9 _./:,']" "" complaint "${complaint}")
  set(cuda_absence "")
  if(failure)
    set(cuda_absence "its nvcc did not work (${failure}): ${complaint}")
  endif()
endif()
if(cuda_absence AND cuda_mode STREQUAL "AUTO")
  message(STATUS "Building the CPU kernels only, as ${cuda_absence}")
  return()
elseif(cuda_absence)
  message(FATAL_ERROR "JAXFIELD_CUDA=${cuda_mode}, but ${cuda_absence}\n${log}"
                      "CUDACXX names another nvcc, and CUDAHOSTCXX another compiler for it.")
endif()

set(architectures_given $ENV{CUDAARCHS})
set(CMAKE_CUDA_COMPILER ${nvcc})
set(CMAKE_CUDA_HOST_COMPILER ${host_compiler})
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)  # so that the module imports without a driver
enable_language(CUDA)

# A driver cannot compile the PTX of a newer nvcc than its own, so each card needs machine code.
set(cards ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
list(FILTER cards INCLUDE REGEX "^(75|[89][0-9]|[1-9][0-9][0-9])-real$")  # CUDA 13 starts at sm_75
if(architectures_given)
  set(CMAKE_CUDA_ARCHITECTURES ${architectures_given})
elseif(cards AND NOT cuda_mode STREQUAL "PORTABLE")
  set(CMAKE_CUDA_ARCHITECTURES ${cards})
else()
  # Cards that share their PTX also share nvcc's front end, which takes most of its time.
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  set(cuda_targets "-gencode=arch=compute_80,code=[sm_80,sm_89]"
                   "-gencode=arch=compute_90,code=[sm_90,sm_100,sm_120,compute_90]")
endif()
message(STATUS "CUDA architectures: ${CMAKE_CUDA_ARCHITECTURES} ${cuda_targets}")
