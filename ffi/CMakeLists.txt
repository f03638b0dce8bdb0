cmake_minimum_required(VERSION 4.4)
project(jaxfield LANGUAGES CXX)

set(JAXFIELD_CUDA AUTO CACHE STRING "Build the CUDA module: AUTO, ON, PORTABLE or OFF")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
include_directories(${PROJECT_SOURCE_DIR})
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wno-psabi>")

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
function(ask_python variable code)
  if(NOT DEFINED ${variable})
    execute_process(COMMAND ${Python_EXECUTABLE} -c "${code}" OUTPUT_VARIABLE answer
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    set(${variable} ${answer} PARENT_SCOPE)
  endif()
endfunction()
ask_python(nanobind_DIR "import nanobind; print(nanobind.cmake_dir())")
ask_python(JAXLIB_DIR "import jaxlib; print(jaxlib.__path__[0])")
ask_python(JAXLIB_VERSION "import jaxlib.version as v; print(v.__version__)")
find_package(nanobind CONFIG REQUIRED)

include(${PROJECT_SOURCE_DIR}/cmake/cuda.cmake)

# A stored program runs only on the kernels that it was made for, which this number tells apart.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.h *.cc *.cuh *.cu ../jaxfield/*.json
     ../jaxfield/declaration.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source ${sources})
  file(SHA256 ${source} digest)
  string(SHA256 revision "${revision}${digest}")
endforeach()
string(SUBSTRING ${revision} 0 15 revision)
file(CONFIGURE OUTPUT generated/build.h CONTENT [[
#define JF_REVISION 0x@revision@ll
#define JF_JAXLIB "@JAXLIB_VERSION@"
#define JF_CUDA_ABSENCE "@cuda_absence@"
]])

# The fields and the Poseidon2 sets are described once, in the Python package.
execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/write_headers.py
                        ${PROJECT_BINARY_DIR}/generated COMMAND_ERROR_IS_FATAL ANY)
include_directories(${PROJECT_BINARY_DIR})

# The handlers, XLA glue and bindings are compiled once and linked into every module.
file(GLOB handler_sources CONFIGURE_DEPENDS kernels/*/handler.cc)
add_library(handlers OBJECT runtime/call.cc runtime/xla.cc ${handler_sources})
target_include_directories(handlers SYSTEM PRIVATE ${JAXLIB_DIR}/include)

function(add_kernel_module name)
  nanobind_add_module(${name} NB_STATIC STABLE_ABI NB_DOMAIN jaxfield runtime/module.cc)
  add_library(${name}_kernels OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE handlers ${name}_kernels)
  target_compile_definitions(${name} PRIVATE JF_MODULE=${name})
  install(TARGETS ${name} LIBRARY DESTINATION jaxfield/runtime)
endfunction()

# One module per instruction set: inside one library, the linker would be free to pick the
# AVX-512 copy of an inline function for every caller.
file(GLOB cpu_sources CONFIGURE_DEPENDS kernels/*/cpu.cc)
add_kernel_module(_cpu_baseline ${cpu_sources})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Only processors from before 2013 run this one, so it is not worth minutes of every build.
  target_compile_options(_cpu_baseline_kernels PRIVATE -O1)
endif()
option(JAXFIELD_AVX "Build the AVX modules. Without them, set JAXFIELD_SIMD=baseline" ON)
if(JAXFIELD_AVX AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernel_module(_cpu_avx2 ${cpu_sources})
  target_compile_options(_cpu_avx2_kernels PRIVATE -mavx2 -mbmi2)
  add_kernel_module(_cpu_avx512 ${cpu_sources})
  target_compile_options(_cpu_avx512_kernels PRIVATE -mavx512f -mavx512dq -mavx512bw -mavx512vl -mbmi2)
endif()

if(CMAKE_CUDA_COMPILER_LOADED)
  file(GLOB cuda_sources CONFIGURE_DEPENDS kernels/*/cuda.cu)
  add_kernel_module(_cuda runtime/launch.cu ${cuda_sources})
  target_compile_definitions(_cuda PRIVATE JF_CUDA)
  target_compile_options(_cuda_kernels PRIVATE --expt-relaxed-constexpr ${cuda_targets})

  # Generated kernels are compiled at run time over these headers, which lie beside the module.
  install(DIRECTORY field runtime kernels ${PROJECT_BINARY_DIR}/generated
          DESTINATION jaxfield/runtime/include FILES_MATCHING PATTERN *.h PATTERN *.cuh)
endif()
