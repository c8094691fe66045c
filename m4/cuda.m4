# CUDIST_CUDA
# Without nvcc the build is for the CPU only, unless CUDA was asked for. The runtime is linked
# statically, so the program also starts on hosts that have no driver.
AC_DEFUN([CUDIST_CUDA], [
  AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [require CUDA, from the toolkit in DIR; --without-cuda builds for the CPU only])])
  AC_ARG_WITH([cuda-arch], [AS_HELP_STRING([--with-cuda-arch=LIST],
    [GPU architectures, 70 or later, such as 90 or sm_80,sm_90 @<:@all-major@:>@])], [], [with_cuda_arch=all-major])
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [its flags])
  : "${NVCCFLAGS=-O3 -lineinfo}"
  AS_CASE([$with_cuda],
    [no], [NVCC=],
    [''|yes], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:${CUDA_HOME:-/usr/local/cuda}/bin])],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$with_cuda/bin])])
  AS_IF([test -n "$NVCC"], [_CUDIST_PROBE_CUDA],
    [test "$with_cuda" = no], [cuda_summary="no (--without-cuda): this build runs on the CPU only"],
    [test -z "$with_cuda"], [cuda_summary="no (nvcc was not found): this build runs on the CPU only"],
    [AC_MSG_ERROR([CUDA was asked for, but nvcc was not found; give --with-cuda=DIR])])
  AM_CONDITIONAL([CUDA], [test -n "$NVCC"])
  AC_SUBST([CUDA_ARCH])
  AC_SUBST([CUDA_CFLAGS])
  AC_SUBST([CUDA_LIBS])
])

# Sets CUDA_ARCH. The kernels need compute capability 7.0, and before CUDA 13 nvcc's own "all" and
# "all-major" reach below that, so they are spelled out here. The last architecture also goes in as
# PTX, which the driver compiles for newer GPUs.
AC_DEFUN([_CUDIST_CHOOSE_ARCH], [
  cuda_known=$("$NVCC" --list-gpu-code | sed -n 's/^sm_\([[0-9]]*\)$/\1/p' | sort -n | $AWK '$[]1 >= 70')
  AS_CASE([$with_cuda_arch],
    [all], [cuda_archs=$cuda_known],
    [all-major], [cuda_archs=$(echo "$cuda_known" | $AWK '!seen@<:@int($[]1 / 10)@:>@++')],
    [cuda_archs=$(echo "$with_cuda_arch" | tr , ' ' | tr -d sm_. | tr ' ' '\n' | sort -n)])
  CUDA_ARCH= cuda_ptx=
  for arch in $cuda_archs; do
    AS_CASE([$arch],
      [[[1-6][0-9]]], [AC_MSG_ERROR([--with-cuda-arch=$arch: cudist needs compute capability 7.0 or later])],
      [[[0-9]]*], [CUDA_ARCH="$CUDA_ARCH -gencode=arch=compute_$arch,code=sm_$arch"
                   cuda_ptx="-gencode=arch=compute_$arch,code=compute_$arch"],
      [CUDA_ARCH="$CUDA_ARCH -arch=$arch"])
  done
  CUDA_ARCH="$CUDA_ARCH $cuda_ptx"
])

AC_DEFUN([_CUDIST_PROBE_CUDA], [
  _CUDIST_CHOOSE_ARCH

  dnl nvcc may be a wrapper script, so ask it where its toolkit is.
  echo '__global__ void k(const __grid_constant__ int a, __int128 *p) { *p = a; }
        extern "C" void start(void) { k<<<1, 1>>>(1, nullptr); }' >cudatest.cu
  "$NVCC" --dryrun -o cudatest cudatest.cu >cudatest.log 2>&1
  CUDA_CFLAGS= CUDA_LIBS= cuda_libdir=
  for word in $(sed -n 's/^#. INCLUDES=//p; s/^#. LIBRARIES=//p' cudatest.log | tr -d '"'); do
    AS_CASE([$word],
      [*/stubs], [],
      [-I*], [CUDA_CFLAGS="$CUDA_CFLAGS -isystem $(echo "$word" | cut -c 3-)"],
      [-L*], [CUDA_LIBS="$CUDA_LIBS $word" cuda_libdir=$(echo "$word" | cut -c 3-)])
  done
  CUDA_LIBS="$CUDA_LIBS -lcudart_static -lstdc++ -ldl -lrt -lpthread"

  AC_MSG_CHECKING([that nvcc builds a kernel for $with_cuda_arch])
  cuda_works=no
  AS_IF(["$NVCC" -std=c++17 $NVCCFLAGS $CUDA_ARCH -c -o cudatest.o cudatest.cu >&AS_MESSAGE_LOG_FD 2>&1],
    [CUDIST_WITH_FLAGS([$CUDA_CFLAGS], [cudatest.o $CUDA_LIBS],
      [AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <cuda_runtime_api.h>
                                         void start(void);]], [[start();]])], [cuda_works=yes])])])
  rm -f cudatest.cu cudatest.log cudatest.o
  AC_MSG_RESULT([$cuda_works])
  AS_IF([test $cuda_works = no],
    [AC_MSG_ERROR([$NVCC does not work (see config.log); cudist needs CUDA 11.7 or later, or --without-cuda])])

  CUDIST_WITH_FLAGS([$CUDA_CFLAGS], [],
    [AC_CHECK_HEADER([nvtx3/nvToolsExt.h], [AC_DEFINE([HAVE_NVTX], [1], [Mark phases for profilers.])], [], [ ])])
  AC_DEFINE([WITH_CUDA], [1], [The CUDA back end is built.])
  AC_DEFINE_UNQUOTED([CUDA_LIBRARY_DIR], ["$cuda_libdir"], [Where the benchmark looks for cuBLAS last.])
  cuda_summary="$("$NVCC" --version | sed -n 's/.*release \([[0-9.]]*\).*/\1/p'), $NVCC, for $(echo $cuda_archs)"
])
