"""What the commands say of themselves: help, hints, settings, man pages and completion."""

import json
import os
import pathlib
import re
import shlex

from support import BUILD, DUCTILE, MPIEXEC, CommandTest, mpiexec, run

CHECKOUT = pathlib.Path(__file__).resolve().parents[2]
COMPLETION = BUILD / "share/bash-completion/completions"


class Settings(CommandTest):
    @classmethod
    def setUpClass(cls):
        settings = json.loads(run(DUCTILE, "settings", "--json").stdout)
        cls.launcher_flags = [flag for group in settings["mpiexec"]["groups"] for flag in group["flags"]]
        cls.command_flags = [flag for command in settings["commands"] for flag in command["flags"]]
        cls.commands = [command["name"] for command in settings["commands"]]
        cls.variables = [variable["name"] for variable in settings["variables"]]

    def assert_names(self, text, flags, spellings=all):
        named = {word.lstrip("-") for word in re.findall(r"(?<![\w-])--?[\w-]+", text)}
        missing = [
            flag for flag in flags if not spellings(name.lstrip("-") in named for name in flag["names"])
        ]
        self.assertEqual(missing, [])

    def test_the_list_has_every_spelling_and_the_present_values(self):
        text = run(DUCTILE, "settings", variables={"MPIEXEC_TIMEOUT": "90m"}).stdout
        self.assert_names(text, self.launcher_flags + self.command_flags)
        self.assertIn("now '90m'", text)

    def test_the_help_has_every_flag(self):
        self.assert_names(mpiexec("--help").stdout, self.launcher_flags, any)
        self.assert_names(run(DUCTILE, "--help").stdout, self.command_flags)
        self.assertIn("Usage: ductile resize JOB COUNT [--force]", run(DUCTILE, "resize", "--help").stdout)

    def test_the_manual_has_every_setting(self):
        manual = "".join(page.read_text() for page in (CHECKOUT / "docs/reference").rglob("*.md"))
        self.assert_names(manual, self.launcher_flags + self.command_flags, any)
        for name in [*self.variables, *(f"ductile {command}" for command in self.commands)]:
            self.assertTrue(f"`{name}" in manual, name)

    def test_the_wrappers_read_listed_variables(self):
        for wrapper in ("mpicc", "mpicxx", "mpifort"):
            abi, compiler = re.findall(r"\$(DUCTILE_\w+)", run(BUILD / "bin" / wrapper, "--help").stdout)
            self.assertLessEqual({abi, compiler}, set(self.variables))

    def test_the_man_pages_have_every_flag(self):
        for page, flags in (("mpirun", self.launcher_flags), ("ductile", self.command_flags)):
            result = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", BUILD / f"share/man/man1/{page}.1")
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            self.assert_names(result.stdout, flags)


class Manual(CommandTest):
    pages = sorted((CHECKOUT / "docs").rglob("*.md"))
    all_pages = [*pages, *CHECKOUT.glob("*.md"), *CHECKOUT.glob("bench/*.md"), CHECKOUT / "api/README.md"]
    all_pages += CHECKOUT.glob("tests/*/README.md")

    def test_links_lead_to_files_and_titles(self):
        for page in self.all_pages:
            for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
                with self.subTest(page=page, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                        anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                        self.assertIn(anchor, anchors)

    def test_the_index_has_every_page(self):
        index = CHECKOUT / "docs/README.md"
        listed = {index.parent / path for path in re.findall(r"\]\(([\w/-]+\.md)", index.read_text())}
        self.assertEqual(listed, set(self.pages) - {index})

    def test_the_sources_that_it_names_exist(self):
        """A path starts at the checkout or at src/. The name of a source file alone may be anywhere."""
        roots = (CHECKOUT, CHECKOUT / "src")
        tops = {"src", "tests", "tools", "api", *(layer.name for layer in roots[1].iterdir())}
        names = {file.name for top in ("src", "tests", "tools") for file in (CHECKOUT / top).rglob("*")}
        for page in (*self.pages, CHECKOUT / "README.md"):
            for path in re.findall(r"`([\w./-]+)`", page.read_text()):
                with self.subTest(page=page, path=path):
                    if "/" in path and (path.split("/")[0] in tops or path.endswith((".cpp", ".hpp"))):
                        self.assertTrue(any((root / path).exists() for root in roots))
                    elif path.endswith((".cpp", ".hpp")):
                        self.assertTrue(path in names)

    def test_the_pages_that_sources_name_exist(self):
        for top in ("src", "tests", "tools", "bench"):
            for source in (*(CHECKOUT / top).rglob("*.[ch]pp"), *(CHECKOUT / top).rglob("*.py")):
                for page in re.findall(r"\bdocs/[\w/-]+\.md", source.read_text()):
                    self.assertTrue((CHECKOUT / page).exists(), f"{source}: {page}")


class Hints(CommandTest):
    def test_a_mistyped_word_suggests_the_right_one(self):
        self.assert_fails(mpiexec("--chekpoint-every", "1m", "true"), 2, "did you mean --checkpoint-every?")
        self.assert_fails(
            run(DUCTILE, "restart", "saved", "--on-faliure=abort"), 2, "did you mean --on-failure?"
        )
        self.assert_fails(run(DUCTILE, "status", "job", "--wacth"), 2, "did you mean --watch?")
        self.assert_fails(run(DUCTILE, "stauts", "job"), 2, "did you mean status?")

    def test_a_strange_word_suggests_nothing(self):
        self.assert_fails(mpiexec("--colour", "true"), 2, "'--colour'; see mpiexec --help")
        self.assert_fails(run(DUCTILE, "jobs", "--colour"), 2, "use: ductile jobs [--json]")

    def test_values_of_subcommands(self):
        self.assert_fails(run(DUCTILE, "resize", "job", 2, "--timeout"), 2, "--timeout needs a value")
        self.assert_fails(run(DUCTILE, "resize", "job", 2, "--timeout=soon"), 2, "soon")
        self.assert_fails(run(DUCTILE, "jobs", "--json=no"), 2, "--json takes no value")


class Completion(CommandTest):
    def complete(self, *words):
        script = f"""
            source {shlex.quote(str(COMPLETION / words[0]))}
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            [[ $(complete -p $1) =~ -F\\ ([a-z_]+) ]] && ${{BASH_REMATCH[1]}}
            printf '%s\\n' "${{COMPREPLY[@]}}"
        """
        path = f"{MPIEXEC.parent}:{os.environ['PATH']}"
        result = run("bash", "-c", script, "bash", *words, variables={"PATH": path}, cwd=self.folder)
        self.assertEqual(result.stderr, "")
        return sorted(filter(None, result.stdout.splitlines()))

    def test_commands_flags_and_choices(self):
        self.assertEqual(self.complete("ductile", "res"), ["resize", "restart"])
        self.assertEqual(self.complete("ductile", "resize", "job", "--add"), ["--add-host", "--add-nodes"])
        self.assertEqual(self.complete("ductile", "restart", "saved", "--max-r"), ["--max-recoveries"])
        self.assertEqual(
            self.complete("mpiexec", "-genv", "A", "B", "--checkpoint-e"), ["--checkpoint-every"]
        )
        self.assertEqual(self.complete("mpirun", "-n", "2", "--on-failure", "s"), ["shrink"])
        self.assertIn("printenv", self.complete("mpiexec", "-n", "2", "printe"))

    def test_the_programs_arguments_are_left_alone(self):
        self.assertEqual(self.complete("mpiexec", "-n", "2", "./solver", "--check"), [])

    def test_a_jobs_name_stays_text(self):
        name = f"{os.getpid()} $(touch ran)"
        self.start("--job", name, "sleep", 60)
        (offer,) = self.eventually(lambda: self.complete("ductile", "status", str(os.getpid())))
        self.assertEqual(shlex.split(offer), [name])
        self.assertEqual(list(self.folder.iterdir()), [])
