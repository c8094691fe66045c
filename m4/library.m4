# CUDIST_WITH_FLAGS(CFLAGS, LIBS, PROBES)
# Runs the probes with these flags added, and then restores the user's.
AC_DEFUN([CUDIST_WITH_FLAGS], [
  cudist_saved_cppflags=$CPPFLAGS cudist_saved_libs=$LIBS
  CPPFLAGS="$1 $CPPFLAGS" LIBS="$2 $LIBS"
  $3
  CPPFLAGS=$cudist_saved_cppflags LIBS=$cudist_saved_libs
])

# CUDIST_REQUIRE(VAR, NAME, HEADER, FUNCTION, ADVICE)
# Stops unless a program that uses FUNCTION builds with VAR_CFLAGS and VAR_LIBS.
AC_DEFUN([CUDIST_REQUIRE], [
  AC_MSG_CHECKING([that $2 works])
  CUDIST_WITH_FLAGS([$$1_CFLAGS], [$$1_LIBS],
    [AC_LINK_IFELSE(
      [AC_LANG_PROGRAM([[#include <$3>]], [[void *volatile used = (void *)$4; return !used;]])],
      [AC_MSG_RESULT([yes])],
      [AC_MSG_RESULT([no])
       AC_MSG_ERROR([cannot build with $2; $5])])])
])

# CUDIST_LIBRARY(VAR, PKG-CONFIG NAME, PLAIN LIBS, HEADER, FUNCTION, DEBIAN PACKAGE)
AC_DEFUN([CUDIST_LIBRARY], [
  PKG_CHECK_MODULES([$1], [$2], [], [$1_CFLAGS= $1_LIBS="$3"])
  CUDIST_REQUIRE([$1], [$2], [$4], [$5], [install $6, or add it to PKG_CONFIG_PATH])
])

# CUDIST_CODEC(VAR, PKG-CONFIG NAME, NAME, DEBIAN PACKAGE)
# A library that cudist can do without, since an HDF5 plugin then serves.
AC_DEFUN([CUDIST_CODEC], [
  PKG_CHECK_MODULES([$1], [$2],
    [AC_DEFINE([HAVE_$1], [1], [Define to decode $3 without a plugin.])
     CODEC_CFLAGS="$CODEC_CFLAGS $$1_CFLAGS" CODEC_LIBS="$CODEC_LIBS $$1_LIBS"
     codec_summary="$codec_summary, $3"],
    [codec_absences="$codec_absences; no $3 (install $4)"])
  AC_SUBST([CODEC_CFLAGS])
  AC_SUBST([CODEC_LIBS])
])
