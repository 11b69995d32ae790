# A script that writes OUTPUT, the source of transport/channel/build_mark.hpp, from the files that LIST names.

file(STRINGS ${LIST} sources ENCODING UTF-8)
set(digests "")
foreach(source IN LISTS sources)
  file(SHA256 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest ${digests})
string(SUBSTRING ${digest} 0 7 digest)
# The first digit keeps it from being 0, which stands for no mark.
file(WRITE ${OUTPUT} "#include \"transport/channel/build_mark.hpp\"

const char* ductile::transport::build_mark() {
  return \"ductile-build-b${digest}\";
}
")
