#include "mpi/file/access.hpp"

#include "mpi/file/access_forms.hpp"

namespace ductile::mpi {

using io::access_now;
using io::AccessStart;
using io::begin_split;
using io::Direction;
using io::end_split;
using io::Participation;
using io::submit_access;

void file_read(File& file, void* buf, Count count, const Datatype& type, StatusSink status) {
  status.set(access_now({file, Direction::read, buf, count, type}, AccessStart::individual(),
                        Participation::independent));
}

void file_iread(File& file, void* buf, Count count, const Datatype& type, HandleOf<Request>& request) {
  request = submit_access({file, Direction::read, buf, count, type}, AccessStart::individual(),
                          Participation::independent);
}

void file_read_all(File& file, void* buf, Count count, const Datatype& type, StatusSink status) {
  status.set(access_now({file, Direction::read, buf, count, type}, AccessStart::individual(),
                        Participation::collective));
}

void file_iread_all(File& file, void* buf, Count count, const Datatype& type, HandleOf<Request>& request) {
  request = submit_access({file, Direction::read, buf, count, type}, AccessStart::individual(),
                          Participation::collective);
}

void file_read_all_begin(File& file, void* buf, Count count, const Datatype& type) {
  begin_split("read_all", {file, Direction::read, buf, count, type}, AccessStart::individual());
}

void file_read_all_end(File& file, void* /*buf*/, StatusSink status) {
  status.set(end_split("read_all", file));
}

void file_read_at(File& file, Count offset, void* buf, Count count, const Datatype& type, StatusSink status) {
  status.set(access_now({file, Direction::read, buf, count, type}, AccessStart::at(offset),
                        Participation::independent));
}

void file_iread_at(File& file, Count offset, void* buf, Count count, const Datatype& type,
                   HandleOf<Request>& request) {
  request = submit_access({file, Direction::read, buf, count, type}, AccessStart::at(offset),
                          Participation::independent);
}

void file_read_at_all(File& file, Count offset, void* buf, Count count, const Datatype& type,
                      StatusSink status) {
  status.set(access_now({file, Direction::read, buf, count, type}, AccessStart::at(offset),
                        Participation::collective));
}

void file_iread_at_all(File& file, Count offset, void* buf, Count count, const Datatype& type,
                       HandleOf<Request>& request) {
  request = submit_access({file, Direction::read, buf, count, type}, AccessStart::at(offset),
                          Participation::collective);
}

void file_read_at_all_begin(File& file, Count offset, void* buf, Count count, const Datatype& type) {
  begin_split("read_at_all", {file, Direction::read, buf, count, type}, AccessStart::at(offset));
}

void file_read_at_all_end(File& file, void* /*buf*/, StatusSink status) {
  status.set(end_split("read_at_all", file));
}

void file_read_shared(File& file, void* buf, Count count, const Datatype& type, StatusSink status) {
  status.set(access_now({file, Direction::read, buf, count, type}, AccessStart::shared(),
                        Participation::independent));
}

void file_iread_shared(File& file, void* buf, Count count, const Datatype& type, HandleOf<Request>& request) {
  request = submit_access({file, Direction::read, buf, count, type}, AccessStart::shared(),
                          Participation::independent);
}

void file_read_ordered(File& file, void* buf, Count count, const Datatype& type, StatusSink status) {
  status.set(access_now({file, Direction::read, buf, count, type}, AccessStart::ordered(),
                        Participation::collective));
}

void file_read_ordered_begin(File& file, void* buf, Count count, const Datatype& type) {
  begin_split("read_ordered", {file, Direction::read, buf, count, type}, AccessStart::ordered());
}

void file_read_ordered_end(File& file, void* /*buf*/, StatusSink status) {
  status.set(end_split("read_ordered", file));
}

void file_write(File& file, const void* buf, Count count, const Datatype& type, StatusSink status) {
  status.set(access_now({file, Direction::write, buf, count, type}, AccessStart::individual(),
                        Participation::independent));
}

void file_iwrite(File& file, const void* buf, Count count, const Datatype& type, HandleOf<Request>& request) {
  request = submit_access({file, Direction::write, buf, count, type}, AccessStart::individual(),
                          Participation::independent);
}

void file_write_all(File& file, const void* buf, Count count, const Datatype& type, StatusSink status) {
  status.set(access_now({file, Direction::write, buf, count, type}, AccessStart::individual(),
                        Participation::collective));
}

void file_iwrite_all(File& file, const void* buf, Count count, const Datatype& type,
                     HandleOf<Request>& request) {
  request = submit_access({file, Direction::write, buf, count, type}, AccessStart::individual(),
                          Participation::collective);
}

void file_write_all_begin(File& file, const void* buf, Count count, const Datatype& type) {
  begin_split("write_all", {file, Direction::write, buf, count, type}, AccessStart::individual());
}

void file_write_all_end(File& file, const void* /*buf*/, StatusSink status) {
  status.set(end_split("write_all", file));
}

void file_write_at(File& file, Count offset, const void* buf, Count count, const Datatype& type,
                   StatusSink status) {
  status.set(access_now({file, Direction::write, buf, count, type}, AccessStart::at(offset),
                        Participation::independent));
}

void file_iwrite_at(File& file, Count offset, const void* buf, Count count, const Datatype& type,
                    HandleOf<Request>& request) {
  request = submit_access({file, Direction::write, buf, count, type}, AccessStart::at(offset),
                          Participation::independent);
}

void file_write_at_all(File& file, Count offset, const void* buf, Count count, const Datatype& type,
                       StatusSink status) {
  status.set(access_now({file, Direction::write, buf, count, type}, AccessStart::at(offset),
                        Participation::collective));
}

void file_iwrite_at_all(File& file, Count offset, const void* buf, Count count, const Datatype& type,
                        HandleOf<Request>& request) {
  request = submit_access({file, Direction::write, buf, count, type}, AccessStart::at(offset),
                          Participation::collective);
}

void file_write_at_all_begin(File& file, Count offset, const void* buf, Count count, const Datatype& type) {
  begin_split("write_at_all", {file, Direction::write, buf, count, type}, AccessStart::at(offset));
}

void file_write_at_all_end(File& file, const void* /*buf*/, StatusSink status) {
  status.set(end_split("write_at_all", file));
}

void file_write_shared(File& file, const void* buf, Count count, const Datatype& type, StatusSink status) {
  status.set(access_now({file, Direction::write, buf, count, type}, AccessStart::shared(),
                        Participation::independent));
}

void file_iwrite_shared(File& file, const void* buf, Count count, const Datatype& type,
                        HandleOf<Request>& request) {
  request = submit_access({file, Direction::write, buf, count, type}, AccessStart::shared(),
                          Participation::independent);
}

void file_write_ordered(File& file, const void* buf, Count count, const Datatype& type, StatusSink status) {
  status.set(access_now({file, Direction::write, buf, count, type}, AccessStart::ordered(),
                        Participation::collective));
}

void file_write_ordered_begin(File& file, const void* buf, Count count, const Datatype& type) {
  begin_split("write_ordered", {file, Direction::write, buf, count, type}, AccessStart::ordered());
}

void file_write_ordered_end(File& file, const void* /*buf*/, StatusSink status) {
  status.set(end_split("write_ordered", file));
}

}  // namespace ductile::mpi
