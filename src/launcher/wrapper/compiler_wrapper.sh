#!/usr/bin/env bash
# Runs the compiler with the flags that a program needs to use Ductile. The build fills in the next lines.
language='@wrapper_language@'
compiler_variable='@wrapper_variable@'
default_compiler='@wrapper_compiler@'
version='@PROJECT_VERSION@'
sanitizers='@DUCTILE_SANITIZE@'

set -eu
name=${0##*/}
# The tree is found from this file's place, so it can be moved.
self=$(readlink -f -- "${BASH_SOURCE[0]}")
prefix=${self%/*/*}

usage() {
  cat <<EOF
Usage: $name [COMPILER ARGUMENT]...
Compiles and links $language programs that use MPI. Arguments other than these go to the compiler.

  --abi=standard, mpich or openmpi     build for that ABI; else \$DUCTILE_ABI, else standard
  -cc=, -cxx=, -fc=COMMAND             use this compiler; else \$$compiler_variable, else $default_compiler
  -show, -showme                       print the command and do not run it
  -compile-info, -link-info            the same, for compiling only or for linking
  -showme:compile, -show-compile-info  print the flags for compiling
  -showme:link, -show-link-info        print the flags for linking
  -showme:command, -showme:incdirs, -showme:libdirs, -showme:libs, -showme:version
  -v, --version                        print Ductile's version, then the compiler's
  --help                               print this
EOF
}

# Prints words as a shell would read them. CMake wants the quotes after a flag's name, as in -I"a b".
show() {
  local word flag line=
  for word in "$@"; do
    if [[ ! $word =~ ^[[:alnum:]_+=:,./%@-]+$ ]]; then
      flag=
      if [[ $word =~ ^(-I|-L|-Wl,) ]]; then
        flag=${BASH_REMATCH[1]}
      fi
      word=$flag\"$(printf '%s' "${word#"$flag"}" | sed 's/["$`\\]/\\&/g')\"
    fi
    line+=${line:+ }$word
  done
  printf '%s\n' "$line"
}

command=${!compiler_variable:-}
for peer in OMPI MPICH I_MPI; do
  peers_variable=${compiler_variable/DUCTILE/$peer}
  command=${command:-${!peers_variable:-}}
done
command=${command:-$default_compiler}
abi=${DUCTILE_ABI:-standard}
query=
links=yes
arguments=()
while (($# > 0)); do
  argument=$1
  shift
  # The wrapper's own flags take one dash or two.
  case ${argument/#--/-} in
    -abi=*) abi=${argument#*=} ;;
    -abi) set -- "--abi=${1:-}" "${@:2}" ;;
    -cc=* | -cxx=* | -CC=* | -fc=* | -f77=* | -f90=*) command=${argument#*=} ;;
    -show | -showme | -link[-_]info) query=show ;;
    -compile[-_]info) query=show links= ;;
    -showme:* | -show-compile-info | -show-link-info) query=${argument/#--/-} ;;
    # Clang has a few flags of its own that begin like this.
    -show-includes | -showIncludes) arguments+=("$argument") ;;
    -show* | -cray-print-opts*) query=$argument ;;
    -help) query=help ;;
    -c | -S | -E | -M | -MM | -fsyntax-only) links='' arguments+=("$argument") ;;
    *) arguments+=("$argument") ;;
  esac
done

case $abi in
  standard) folder='' libraries=(mpi_abi) fortran_library=mpifort_abi ;;
  mpich) folder=/ductile/mpich libraries=(ductile_mpich) fortran_library=ductile_mpich_fortran ;;
  openmpi) folder=/ductile/openmpi libraries=(ductile_openmpi) fortran_library=ductile_openmpi_fortran ;;
  *)
    echo "$name: unknown ABI '$abi'; --abi and DUCTILE_ABI take standard, mpich or openmpi" >&2
    exit 2
    ;;
esac
if [[ $language == Fortran ]]; then
  libraries=("$fortran_library" "${libraries[@]}")
fi
compile_flags=("-I$prefix/include$folder")
link_flags=("-L$prefix/lib$folder")
if [[ $prefix == *,* ]]; then
  link_flags+=(-Xlinker -rpath -Xlinker "$prefix/lib")
else
  link_flags+=("-Wl,-rpath" "-Wl,$prefix/lib")
fi
# A RUNPATH, unlike an RPATH, would lose to another MPI's module in LD_LIBRARY_PATH.
link_flags+=("-Wl,--disable-new-dtags")
# Programs count on the peers' wrappers for threads, which before glibc 2.34 are a library of their own.
link_flags+=(-pthread "${libraries[@]/#/-l}")
if [[ -n $sanitizers ]]; then
  compile_flags+=("-fsanitize=$sanitizers")
  link_flags+=("-fsanitize=$sanitizers")
fi

# A compiler may come with words of its own, as in "ccache gcc".
if [[ -x $command ]]; then
  compiler=("$command")
else
  read -ra compiler <<<"$command"
fi
full_command=("${compiler[@]}" "${compile_flags[@]}" "${arguments[@]}")
if [[ -n $links ]]; then
  full_command+=("${link_flags[@]}")
fi

case $query in
  '') ;;
  help) usage ;;
  show) show "${full_command[@]}" ;;
  -showme:compile | -show-compile-info) show "${compile_flags[@]}" ;;
  -showme:link | -show-link-info) show "${link_flags[@]}" ;;
  -showme:command) show "${compiler[@]}" ;;
  -showme:incdirs) show "$prefix/include$folder" ;;
  -showme:libdirs) show "$prefix/lib$folder" ;;
  -showme:libs) show "${libraries[@]}" ;;
  -showme:version) echo "$name: Ductile $version (Language: $language)" ;;
  *)
    echo "$name: unknown query '$query'; see $name --help" >&2
    exit 2
    ;;
esac
if [[ -n $query ]]; then
  exit 0
fi

if [[ ${#compiler[@]} -eq 0 ]] || ! command -v -- "${compiler[0]}" >/dev/null; then
  echo "$name: no such compiler: '$command'; name another with $compiler_variable" >&2
  exit 127
fi
# With no input, the link flags would make the compiler try to link.
case "${#arguments[@]} ${arguments[*]}" in
  '0 ') exec "${compiler[@]}" ;;
  '1 -v' | '1 --version')
    echo "$name (Ductile) $version"
    exec "${compiler[@]}" "${arguments[@]}"
    ;;
esac
# As in any MPI library, MPI_REAL and its kin keep their sizes whatever the program's default kinds are.
if [[ $language == Fortran && " ${arguments[*]} " =~ \ (-fdefault-real-8|-freal-4-real-8|-r8)\  ]]; then
  for argument in "${arguments[@]}"; do
    if [[ $argument =~ \.[fF][0-9]*$ ]] && grep -qiswE 'MPI_(2?REAL|COMPLEX)' -- "$argument"; then
      echo "$name: warning: '$argument' uses MPI_REAL or MPI_COMPLEX, which do not describe a default REAL" \
        "or COMPLEX under this command's flags; give those as MPI_REAL8 or MPI_COMPLEX16" >&2
    fi
  done
fi
exec "${full_command[@]}"
