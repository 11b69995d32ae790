#pragma once

#include "mpi/file/file.hpp"

namespace ductile::mpi {

void file_open(Comm& comm, std::string_view name, int amode, const Info* info, HandleOf<File>& handle);
void file_close(HandleOf<File>& handle);
void file_delete(std::string_view name, const Info* info);
void file_set_size(File& file, Count size);
void file_preallocate(File& file, Count size);
void file_get_size(const File& file, Count& size);
void file_get_group(const File& file, HandleOf<Group>& group);
void file_get_amode(const File& file, int& amode);
void file_set_info(File& file, const Info* info);
void file_get_info(const File& file, HandleOf<Info>& info);
void file_set_atomicity(File& file, bool is_atomic);
void file_get_atomicity(const File& file, bool& is_atomic);
void file_sync(File& file);

/// These also take MPI_FILE_NULL.
void file_set_errhandler(HandleOf<File> file, Errhandler& errhandler);
void file_get_errhandler(HandleOf<File> file, HandleOf<Errhandler>& errhandler);
void file_call_errhandler(HandleOf<File> file, ErrorClass code);

/// Closes every file without communicating, for a rollback.
void abandon_files();

}  // namespace ductile::mpi
