#pragma once

namespace ductile::transport {

/// As "ductile-build-b1c2d3e4": a digest of the sources that decide what ranks say to each other. Any change
/// there may make two libraries misread each other, even that of a collective's threshold, so no number that
/// someone has to remember to raise would do.
const char* build_mark();

}  // namespace ductile::transport
