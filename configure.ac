AC_INIT([Scaler], [0.1.0], [], [scaler])
AC_CONFIG_SRCDIR([lib/formats/recording/records.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST

AS_CASE([$host_cpu], [x86_64|aarch64], [ARCH=$host_cpu],
        [AC_MSG_ERROR([the shim has not been ported to $host_cpu])])
AC_SUBST([ARCH])
AM_CONDITIONAL([ARCH_AARCH64], [test "$ARCH" = aarch64])
AM_CONDITIONAL([ARCH_X86_64], [test "$ARCH" = x86_64])

AC_PROG_CC
AM_PROG_AS
# Automake's default, cru, makes a deterministic ar warn.
: "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK
PKG_PROG_PKG_CONFIG
AC_REQUIRE_AUX_FILE([tap-driver.sh])

AC_ARG_ENABLE([sanitizers],
              [AS_HELP_STRING([--enable-sanitizers], [build all but the shim with ASan and UBSan])],
              [], [enable_sanitizers=no])
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_SUBST([SANITIZER_FLAGS])

# Every missing dependency is collected, so that one message names them all.
missing=
AC_DEFUN([SCALER_MODULE], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])
AC_DEFUN([SCALER_HEADER], [AC_CHECK_HEADER([$1], [], [missing="$missing $2"])])
SCALER_MODULE([ELF], [libelf], [libelf-dev])
SCALER_MODULE([DW], [libdw], [libdw-dev])
SCALER_MODULE([TRACEEVENT], [libtraceevent], [libtraceevent-dev])
SCALER_MODULE([JANSSON], [jansson], [libjansson-dev])
SCALER_MODULE([ZSTD], [libzstd], [libzstd-dev])
SCALER_MODULE([ZLIB], [zlib], [zlib1g-dev])
SCALER_MODULE([DEFLATE], [libdeflate], [libdeflate-dev])
SCALER_MODULE([SMARTCOLS], [smartcols], [libsmartcols-dev])
SCALER_MODULE([SQLITE], [sqlite3], [libsqlite3-dev])
SCALER_MODULE([NCURSES], [ncursesw], [libncurses-dev])
SCALER_MODULE([CHECK], [check], [check])
SCALER_HEADER([perfmon/pfmlib.h], [libpfm4-dev])
SCALER_HEADER([libiberty/demangle.h], [libiberty-dev])
SCALER_HEADER([elfutils/debuginfod.h], [libdebuginfod-dev])
SCALER_HEADER([uthash.h], [uthash-dev])
AC_PATH_PROG([ESBUILD], [esbuild])
AS_IF([test -z "$ESBUILD"], [missing="$missing esbuild"])
AC_ARG_VAR([D3], [the d3.min.js, of version 5.16, to build into HTML reports])
: "${D3=/usr/share/nodejs/d3/dist/d3.min.js}"
AS_IF([test ! -r "$D3"], [missing="$missing node-d3"])
AS_IF([test -n "$missing"],
      [AC_MSG_ERROR([missing dependencies; on Debian: apt-get install$missing])])

# SCALER_ADAPTER(CONDITIONAL, OPTION, RUNTIME, TYPE, HEADER, REMEDY)
# An adapter needs only its runtime's headers. It is left out without them, unless it was asked for.
adapters=" MPI" lacking=
AC_DEFUN([SCALER_ADAPTER],
         [AC_ARG_WITH([$2], [AS_HELP_STRING([--with-$2], [require the adapter for $3; by default it
                                            is built if its headers are found])])
          have=no
          AS_IF([test "$with_$2" != no], [AC_CHECK_TYPE([$4], [have=yes], [], [[@%:@include <$5>]])])
          AS_CASE([$have,$with_$2],
                  [yes,*], [adapters="$adapters $3"],
                  [*,no], [lacking="$lacking $3 (--without-$2)"],
                  [*,], [lacking="$lacking $3 ($6)"
                         AC_MSG_WARN([no usable $5, so what $3 does will not be recorded ($6)])],
                  [AC_MSG_ERROR([--with-$2 needs a usable $5 ($6)])])
          AM_CONDITIONAL([HAVE_$1], [test "$have" = yes])])
SCALER_ADAPTER([OPENCL], [opencl], [OpenCL], [pfn_clInitLayer], [CL/cl_layer.h],
               [install opencl-c-headers])
AC_ARG_VAR([CUPTI_CFLAGS], [the flags that find cuda.h and cupti_activity.h, of CUDA 12 or later])
cuda=${CUDA_HOME:-/usr/local/cuda}
: "${CUPTI_CFLAGS=-isystem $cuda/include -isystem $cuda/extras/CUPTI/include}"
users_cppflags=$CPPFLAGS CPPFLAGS="$CPPFLAGS $CUPTI_CFLAGS"
SCALER_ADAPTER([CUPTI], [cuda], [CUDA], [CUpti_ActivityKernel9], [cupti_activity.h],
               [set CUDA_HOME])
AC_ARG_VAR([OMPT_CPPFLAGS], [the flags that find omp-tools.h, of OpenMP 5.1 or later])
# Debian keeps it among clang's own headers, which must not come before the compiler's.
for header in /usr/lib/llvm-*/lib/clang/*/include/omp-tools.h; do
  AS_IF([test -r "$header"], [: "${OMPT_CPPFLAGS=-idirafter ${header%/*}}"])
done
CPPFLAGS="$users_cppflags $OMPT_CPPFLAGS"
SCALER_ADAPTER([OMPT], [openmp], [OpenMP], [ompt_callback_error_t], [omp-tools.h],
               [install libomp-dev])
CPPFLAGS=$users_cppflags

AC_PROG_CPP
syscalls=$(echo '@%:@include <sys/syscall.h>' | $CPP $CPPFLAGS $CFLAGS -dM - |
           sed -n 's/^@%:@define SYS_\(@<:@a-z0-9_@:>@*\) .*/X(\1)/p' | sort | tr '\n' ' ')
AC_DEFINE_UNQUOTED([SYSCALLS(X)], [$syscalls], [Applies X to the name of each system call.])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([$PACKAGE_STRING

  host        $host
  prefix      $prefix
  compiler    $CC $CFLAGS
  sanitizers  $enable_sanitizers
  adapters   ${adapters:- none}
  lacking    ${lacking:- none}
])
