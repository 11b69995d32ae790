#pragma once

// Files and datatypes for the cases of the I/O chapter.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "harness.hpp"

namespace conformance {

using Hints = std::vector<std::pair<const char*, const char*>>;

/// A path that all ranks share, in a new folder that goes with it.
class ScratchPath {
 public:
  explicit ScratchPath(const World& world) : world_(world) {
    std::array<char, 512> folder{};
    const char* parent = std::getenv("TMPDIR");
    std::snprintf(folder.data(), folder.size(), "%s/ductile-test-XXXXXX",
                  parent != nullptr ? parent : "/tmp");
    CHECK(world.rank != 0 || ::mkdtemp(folder.data()) != nullptr);
    OK(MPI_Bcast(folder.data(), folder.size(), MPI_CHAR, 0, world.comm));
    folder_ = folder.data();
    path_ = folder_ + "/some data";
  }

  ScratchPath(const ScratchPath&) = delete;

  ~ScratchPath() {
    OK(MPI_Barrier(world_.comm));
    if (world_.rank == 0) {
      ::unlink(c_str());
      CHECK(::rmdir(folder_.c_str()) == 0);
    }
  }

  const char* c_str() const { return path_.c_str(); }
  const std::string& folder() const { return folder_; }

  /// What the file holds once all ranks are here, read without MPI.
  template <class T = int>
  std::vector<T> contents() const {
    OK(MPI_Barrier(world_.comm));
    std::FILE* stream = std::fopen(c_str(), "rb");
    // On NFS, the lock drops what this host has cached.
    struct flock whole {
      .l_type = F_RDLCK
    };
    CHECK(stream != nullptr && ::fcntl(::fileno(stream), F_OFD_SETLKW, &whole) == 0);
    CHECK(std::fseek(stream, 0, SEEK_END) == 0);
    std::vector<T> values(std::ftell(stream) / sizeof(T));
    std::rewind(stream);
    CHECK(values.empty() || std::fread(values.data(), sizeof(T), values.size(), stream) == values.size());
    std::fclose(stream);
    OK(MPI_Barrier(world_.comm));
    return values;
  }

 private:
  World world_;
  std::string folder_;
  std::string path_;
};

/// A file that is open for as long as this lives.
class OpenFile {
 public:
  OpenFile(const World& world, const ScratchPath& path, const Hints& hints = {},
           int amode = MPI_MODE_CREATE | MPI_MODE_RDWR) {
    MPI_Info info = MPI_INFO_NULL;
    OK(MPI_Info_create(&info));
    for (const auto& [key, value] : hints) {
      OK(MPI_Info_set(info, key, value));
    }
    OK(MPI_File_open(world.comm, path.c_str(), amode, info, &handle_));
    OK(MPI_Info_free(&info));
  }

  OpenFile(const OpenFile&) = delete;
  ~OpenFile() { OK(MPI_File_close(&handle_)); }

  operator MPI_File() const { return handle_; }

 private:
  MPI_File handle_ = MPI_FILE_NULL;
};

/// Sets the view, and frees the filetype.
inline void set_view(MPI_File file, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
                     const char* datarep = "native") {
  OK(MPI_Type_commit(&filetype));
  OK(MPI_File_set_view(file, displacement, etype, filetype, datarep, MPI_INFO_NULL));
  OK(MPI_Type_free(&filetype));
}

/// `length` elements from `first` on, in every `period`.
inline MPI_Datatype part_of_each(int period, int first, int length, MPI_Datatype element = MPI_INT) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_subarray(1, &period, &length, &first, MPI_ORDER_C, element, &type));
  OK(MPI_Type_commit(&type));
  return type;
}

inline int count_in(const MPI_Status& status, MPI_Datatype type = MPI_INT) {
  int count = 0;
  OK(MPI_Get_count(&status, type, &count));
  return count;
}

inline MPI_Offset offset_from(int (*query)(MPI_File, MPI_Offset*), MPI_File file) {
  MPI_Offset offset = -1;
  OK(query(file, &offset));
  return offset;
}

}  // namespace conformance
