#pragma once

namespace ductile::transport {

/// A digest of the sources that decide what ranks say to each other, such as "ductile-build-b1c2d3e4". Any
/// change there may make two libraries misread each other, even that of a collective's threshold, and a
/// version number that someone must remember to raise would miss some.
const char* build_mark();

}  // namespace ductile::transport
