"""What runs, where and with which variables, and the exit status, for programs that do not use MPI."""

import os
import resource
import socket

from support import BUILD, DUCTILE, MPIEXEC, CommandTest, mpiexec, run

RANK = ["sh", "-c", "echo $PMI_RANK"]
PROCESSORS = ["-l", "sed", "-n", r"s/Cpus_allowed_list:\t//p", "/proc/self/status"]


class Programs(CommandTest):
    def test_every_name_of_the_launcher_sets_the_rank_variables(self):
        ranks = "$PMI_RANK $MPI_LOCALRANKID $OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_LOCAL_RANK"
        sizes = "$PMI_SIZE $MPI_LOCALNRANKS $OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_SIZE"
        for launcher in ([MPIEXEC], [BUILD / "bin/mpirun"], [DUCTILE, "run"]):
            result = run(*launcher, "-np", 2, "sh", "-c", f"echo {ranks} {sizes}")
            self.assert_lines(result, ["0 0 0 0 2 2 2 2", "1 1 1 1 2 2 2 2"])

    def test_every_command_has_help_and_a_version(self):
        for name in "mpiexec mpirun ductile mpicc mpicxx mpic++ mpifort mpif90 mpif77".split():
            for flag, text in (("--help", "Usage: "), ("--version", "(Ductile) ")):
                result = run(BUILD / "bin" / name, flag)
                self.assertEqual(result.returncode, 0, name)
                self.assertIn(text, result.stdout)

    def test_arguments_arrive_exactly(self):
        words = ["a b", "", "$HOME", "-n", "'\"é*"]
        self.assert_lines(mpiexec("printf", "<%s>\\n", *words), [f"<{word}>" for word in words])

    def test_several_programs_have_their_own_directories_and_variables(self):
        show = ["sh", "-c", 'echo $PMI_RANK $A $B $C "$(pwd -P)"']
        first = ["-genv", "A", "a", "-x", "B=b", "-wdir", self.folder, *show]
        result = mpiexec(*first, ":", "-n", 2, "-env", "A", "z", *show, variables={"C": "c"}, cwd="/")
        self.assert_lines(result, [f"0 a b c {self.folder}", "1 z b c /", "2 z b c /"])

    def test_the_variables_of_open_mpis_parameters_and_tune_files_arrive(self):
        show = ["/bin/sh", "-c", 'echo "$A,$B,$C"']
        listed = ["--mca", "mca_base_env_list"]
        result = mpiexec("-genvnone", "-x", "B=own", *listed, "A=1=2;B=2;C", *show, variables={"C": "c"})
        self.assert_lines(result, ["1=2,own,c"])
        result = mpiexec(*listed, "A=1;2+B=3", "--mca", "mca_base_env_list_delimiter", "+", *show)
        self.assert_lines(result, ["1;2,3,"])
        (self.folder / "first").write_bytes(b'# mine\r\n-x A="a b" --mca btl self -x B=2\r\n')
        (self.folder / "second").write_text("-mca mca_base_env_list C=3\n")
        self.assert_lines(mpiexec("--tune", "first,ft-mpi,second", *show, cwd=self.folder), ["a b,2,3"])

    def test_a_configuration_file_from_windows(self):
        path = self.folder / "job"
        path.write_bytes(b'\xef\xbb\xbf# two programs\r\n-n 2\techo "a  b"\r\n\r\n-n 1 \\\r\n echo c\r\n')
        self.assert_lines(mpiexec("-l", "-configfile", path), ["[0] a  b", "[1] a  b", "[2] c"])

    def test_a_program_is_found_in_the_working_directory(self):
        (self.folder / "job-script").write_text("echo found\n")
        self.assert_fails(mpiexec("./job-script", cwd=self.folder), 126, "not an executable")
        (self.folder / "job-script").chmod(0o755)
        self.assert_lines(mpiexec("job-script", cwd=self.folder), ["found"])
        self.assert_lines(mpiexec("-wdir", self.folder, "./job-script"), ["found"])

    def test_nothing_starts_if_one_program_cannot(self):
        result = mpiexec("touch", self.folder / "ran", ":", "no-such-program")
        self.assert_fails(result, 127, "no-such-program")
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assert_fails(mpiexec("-wdir", "/no/such/place", "true"), 1, "/no/such/place")

    def test_a_missing_interpreter(self):
        (self.folder / "job-script").write_text("#!/no/such/shell\n")
        (self.folder / "job-script").chmod(0o755)
        self.assert_fails(mpiexec("-n", 3, self.folder / "job-script"), 127, "interpreter")

    def test_exit_statuses(self):
        result = mpiexec("sh", "-c", "exit 3", ":", "sh", "-c", "sleep 0.1; echo finished")
        self.assertEqual((result.returncode, result.stdout), (3, "finished\n"))
        result = mpiexec("sleep", 1000, ":", "sh", "-c", "kill -9 $$")
        self.assert_fails(result, 137, f"rank 1 on {socket.gethostname()}", "SIGKILL")
        self.assert_fails(mpiexec("-n", "many", "true"), 2, "many")

    def test_a_job_beyond_the_limit_is_refused(self):
        self.assert_fails(mpiexec("-n", 131072, "true", ":", "true"), 2, "at most 131072 ranks")

    def test_more_ranks_than_the_soft_limit_on_descriptors_allows(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

        self.assert_lines(mpiexec("-n", 300, "sh", "-c", "ulimit -n", preexec_fn=limit), ["256"] * 300)

    def test_ranks_inherit_no_descriptor_or_blocked_signal(self):
        self.assert_lines(mpiexec("-n", 2, "sh", "-c", "ls /proc/$$/fd"), ["0", "1", "2"] * 2)
        self.assert_lines(mpiexec("grep", "SigBlk", "/proc/self/status"), ["SigBlk:\t" + "0" * 16])


class Placement(CommandTest):
    def test_this_hosts_slots_give_the_size(self):
        path = self.folder / "hosts"
        path.write_text(f"localhost:2\r\n{socket.gethostname()} slots=1\r\n")
        for flags in (["-f", path], ["-H", "localhost:2,127.0.0.1"], ["-ppn", 3], ["--map-by", "ppr:3:node"]):
            self.assert_lines(mpiexec(*flags, *RANK), "012")
        self.assert_lines(mpiexec("--hostfile", path, "-n", 4, *RANK), "0123")
        self.assert_lines(mpiexec(*RANK, variables={"SLURM_TASKS_PER_NODE": "2"}), "01")

    def test_binding_stays_within_the_inherited_mask(self):
        last = max(os.sched_getaffinity(0))
        for flags in ([], ["--bind-to", "core"], ["--bind-to", "socket"], ["--bind-to", "numa"]):
            result = mpiexec("-n", 2, *flags, *PROCESSORS, preexec_fn=lambda: os.sched_setaffinity(0, {last}))
            self.assert_lines(result, [f"[0] {last}", f"[1] {last}"])

    def test_ranks_are_bound_only_when_they_fit(self):
        two = sorted(os.sched_getaffinity(0))[:2]
        if len(two) < 2:
            self.skipTest("needs two processors")

        def launch(*flags):
            common = ["--use-hwthread-cpus", "--report-bindings", *PROCESSORS]
            return mpiexec(*flags, *common, preexec_fn=lambda: os.sched_setaffinity(0, two))

        bound = launch("-n", 2)
        self.assertEqual(sorted(int(line[4:]) for line in bound.stdout.splitlines()), two)
        self.assertIn(f"is bound to processor {two[1]}", bound.stderr)
        self.assertEqual(launch("-n", 3).stderr.count("not bound"), 3)
        self.assertEqual(launch("-n", 2, "--bind-to", "none").stderr.count("not bound"), 2)
