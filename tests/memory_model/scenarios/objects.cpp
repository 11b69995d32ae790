// The lifetimes of objects, and their handles.

#include "checker/scenario.hpp"
#include "datatype/release.hpp"
#include "mpi/object/object_table.hpp"
#include "mpi/request/request_table.hpp"

namespace ductile::memory_model {
namespace {

struct SharedObject {
  struct Counted : RefCounted {
    int value = 1;
  };

  static void use(Ref<Counted>& own) {
    const Ref<Counted> copy = std::move(own);
    expect(Ref(copy)->value == 1, "the object has changed");
  }
  void use_first() { use(first); }
  void use_second() { use(second); }

  Ref<Counted> first = make_ref<Counted>();
  Ref<Counted> second = first;
};

const bool shared_object = add_scenario<SharedObject>(
    "object.references", {&SharedObject::use_first, &SharedObject::use_second}, {{"ref.hpp", "fetch_sub"}});

/// A tree is taken apart just after another thread has given up its share of a node.
struct SharedTree {
  struct Node;
  struct Part {
    std::shared_ptr<Node> inner;
  };
  struct Node {
    std::vector<Part> parts;
  };

  SharedTree() {
    share->parts.push_back({std::make_shared<Node>()});
    root.push_back({share});
  }

  void read() { expect(std::exchange(share, nullptr)->parts.front().inner != nullptr, "the node is empty"); }
  void release() { datatype::release_without_recursion(root); }

  std::shared_ptr<Node> share = std::make_shared<Node>();
  std::vector<Part> root;
};

const bool shared_tree = add_scenario<SharedTree>("object.tree", {&SharedTree::read, &SharedTree::release},
                                                  {{"release.hpp", "atomic_thread_fence"}});

/// One thread makes the table grow, while another looks up an old handle and the next one.
struct Handles {
  static mpi::Handle publish() { return mpi::the_objects->publish(*new mpi::Object(mpi::Kind::info)); }

  Handles() {
    constexpr int objects_before_growth = 32;
    mpi::the_objects.create();
    for (int count = 0; count < objects_before_growth; ++count) {
      latest = publish();
    }
  }

  void add() { publish(); }

  void find() {
    expect(mpi::the_objects->find(latest) != nullptr, "a handle is lost");
    const mpi::Object* next = mpi::the_objects->find(mpi::Handle{number(latest) + 1});
    expect(next == nullptr || next->kind() == mpi::Kind::info, "an object is unfinished");
  }

  mpi::Handle latest{};
};

const bool handles = add_scenario<Handles>("object.handles", {&Handles::add, &Handles::find},
                                           {{"object_table.cpp", "current_ = &larger"},
                                            {"object_table.cpp", ".handle = object.handle_"},
                                            {"object_table.hpp", "current_.load"},
                                            {"object_table.hpp", "entry.handle.load"}});

struct Requests {
  static constexpr mpi::Handle first{0xc0000000};

  void add() { table.add_block(); }
  void find() {
    const mpi::RequestSlot* slot = table.find(first);
    expect(slot == nullptr || slot->request == nullptr, "a slot is unfinished");
  }

  mpi::RequestTable table;
};

const bool requests =
    add_scenario<Requests>("object.requests", {&Requests::add, &Requests::find},
                           {{"request_table.hpp", "].store"}, {"request_table.hpp", "].load"}});

}  // namespace
}  // namespace ductile::memory_model
