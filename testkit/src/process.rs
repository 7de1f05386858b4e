use std::{
    ffi::OsStr,
    net::TcpListener,
    process::{Child, Command, ExitStatus},
};

use rustix::process::{Pid, Signal, kill_process};

/// A child that is stopped when dropped.
pub struct Process {
    child: Child,
    stop_signal: Signal,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let program = command.get_program().to_owned();
        let child = command.spawn().unwrap_or_else(|cause| panic!("cannot run {}: {cause}", program.display()));
        Self { child, stop_signal: Signal::TERM }
    }

    /// For PostgreSQL, which on SIGTERM would wait for its clients.
    pub(crate) fn stopped_by_interrupt(mut self) -> Self {
        self.stop_signal = Signal::INT;
        self
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn stop(&mut self) -> ExitStatus {
        self.end_with(self.stop_signal)
    }

    /// Its sockets stay open, and nothing answers on them.
    pub fn freeze(&self) {
        kill_process(Pid::from_child(&self.child), Signal::STOP).unwrap();
    }

    pub fn thaw(&self) {
        kill_process(Pid::from_child(&self.child), Signal::CONT).unwrap();
    }

    /// Resident kilobytes.
    pub fn memory(&self) -> u64 {
        self.status("VmRSS:")
    }

    /// Past it, allocating fails. It counts what is reserved, which is far more than what is used.
    pub fn cap_memory(&self, bytes: u64) {
        assert!(
            Command::new("prlimit")
                .args([format!("--pid={}", self.id()), format!("--data={bytes}")])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn peak_memory(&self) -> u64 {
        self.status("VmHWM:")
    }

    fn status(&self, field: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    }

    pub fn kill(&mut self) {
        self.end_with(Signal::KILL);
    }

    fn end_with(&mut self, signal: Signal) -> ExitStatus {
        if !self.has_ended() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
            self.thaw();
        }
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A command, pinned to one core if asked.
pub fn command(program: impl AsRef<OsStr>, core: Option<u8>) -> Command {
    let Some(core) = core else { return Command::new(program) };
    let mut command = Command::new("taskset");
    command.args(["--cpu-list", &core.to_string()]).arg(program);
    command
}

/// A free port below the range that the system hands out, so that it stays free across a restart.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| rand::random_range(15_000..32_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
