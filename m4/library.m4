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
