import tempfile
import unittest
from pathlib import Path

from tools.check_layers import violations

LAYERS = ("base", "os", "messaging", "mpi", "abi", "launcher")
MPI_ORDER = """set(FOLDER_ORDER
  .  # shared by all (the lowest)
  comm window/engine window
  library.*)
"""


def check(path, text):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "CMakeLists.txt").write_text("".join(f"add_subdirectory({name})\n" for name in LAYERS))
        (root / "mpi").mkdir()
        (root / "mpi/CMakeLists.txt").write_text(MPI_ORDER)
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
        return "\n".join(violations(root))


class LayerTest(unittest.TestCase):
    def test_lower_layers_and_the_system_are_allowed(self):
        text = '#include "os/a.hpp"\n#include "mpi/b.hpp"\n#include <sys/mman.h>\n// #include "abi/c.hpp"\n'
        self.assertEqual(check("mpi/comm/comm.cpp", text), "")

    def test_a_higher_layer_is_refused_with_its_line(self):
        for include in ('#include "mpi/library.hpp"', "  # include <mpi/library.hpp>"):
            self.assertRegex(check("os/clock.hpp", "\n" + include), "os/clock.hpp:2: .*mpi is a higher layer")

    def test_a_relative_path_is_no_way_round(self):
        self.assertIn("path from src/", check("os/clock.cpp", '#include "../mpi/library.hpp"'))

    def test_the_launcher_uses_few_layers(self):
        self.assertEqual(check("launcher/job.cpp", '#include "os/clock.hpp"'), "")
        self.assertIn("may use only", check("launcher/job.cpp", '#include "messaging/wait.hpp"'))

    def test_only_abi_sees_the_public_header(self):
        self.assertEqual(check("abi/stand_in.c", "#include <mpi.h>"), "")
        self.assertIn("only abi", check("mpi/library.cpp", "#include <mpi.h>"))
        self.assertIn("only abi", check("launcher/job.cpp", '#include "ductile/mpich/mpi.h"'))

    def test_a_folder_must_be_listed(self):
        self.assertIn("is in no layer", check("store/segment.cpp", ""))


class FolderOrderTest(unittest.TestCase):
    def test_a_folder_uses_itself_and_those_before_it(self):
        headers = (
            "mpi/limits.hpp",
            "mpi/comm/comm.hpp",
            "mpi/window/engine/peer_link.hpp",
            "mpi/window/win.hpp",
        )
        self.assertEqual(check("mpi/window/win.cpp", "".join(f'#include "{name}"\n' for name in headers)), "")

    def test_a_later_folder_is_refused_with_its_line(self):
        found = check("mpi/comm/comm.cpp", '\n#include "mpi/window/win.hpp"')
        self.assertRegex(found, "comm.cpp:2: .*'window' comes after 'comm'")

    def test_a_nested_folder_has_its_own_place(self):
        found = check("mpi/window/engine/peer_link.cpp", '#include "mpi/window/win.hpp"')
        self.assertIn("'window' comes after 'window/engine'", found)

    def test_the_layers_own_files_have_a_place(self):
        self.assertIn("'comm' comes after '.'", check("mpi/limits.cpp", '#include "mpi/comm/comm.hpp"'))

    def test_a_pattern_gives_some_files_another_place(self):
        self.assertEqual(
            check("mpi/library.cpp", '#include "mpi/library.hpp"\n#include "mpi/window/win.hpp"'), ""
        )
        self.assertIn(
            "'library.*' comes after 'window'", check("mpi/window/win.cpp", '#include "mpi/library.hpp"')
        )
        self.assertIn("after 'comm'", check("mpi/comm/library.cpp", '#include "mpi/window/win.hpp"'))

    def test_the_order_does_not_bind_other_layers(self):
        self.assertEqual(check("abi/entry.cpp", '#include "mpi/library.hpp"'), "")

    def test_a_subfolder_must_be_listed(self):
        self.assertIn("'file' is missing from the FOLDER_ORDER", check("mpi/file/view.cpp", ""))
        self.assertIn("'comm/hints' is missing", check("mpi/comm/hints/hints.cpp", ""))

    def test_a_layer_with_subfolders_must_declare_an_order(self):
        self.assertIn(
            "'shm' is missing from the FOLDER_ORDER in os/CMakeLists.txt", check("os/shm/ring.hpp", "")
        )
