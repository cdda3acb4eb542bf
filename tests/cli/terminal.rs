//! A command in a pseudo-terminal, and the screen that a user would see.

use crate::background::{Background, wait_for};
use crate::harness::Lab;
use crate::tool::GPUTRACK;
use rustix::pty::{OpenptFlags, grantpt, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, Mutex};

pub struct Terminal {
    pub process: Background,
    master: File,
    parser: Arc<Mutex<vt100::Parser>>,
}

impl Terminal {
    /// It starts at 80 by 24.
    pub fn gputrack(lab: &Lab, arguments: &str) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = File::from(openpt(flags).unwrap());
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        tcsetwinsize(&master, size(80, 24)).unwrap();
        let slave = File::from(ioctl_tiocgptpeer(&master, flags).unwrap());
        let mut command = Command::new(GPUTRACK);
        command.args(arguments.split(' ')).current_dir(lab.path("")).env("TERM", "xterm");
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        let take_terminal = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: it only makes two system calls, which is safe between fork and exec.
        unsafe { command.pre_exec(take_terminal) };
        let process = Background::start(&mut command);

        let parser = Arc::new(Mutex::new(vt100::Parser::default()));
        let (mut output, screen, mut bytes) =
            (master.try_clone().unwrap(), parser.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = output.read(&mut bytes) {
                screen.lock().unwrap().process(&bytes[..length]);
            }
        });
        Self { process, master, parser }
    }

    pub fn press(&self, keys: &str) -> &Self {
        (&self.master).write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&self, columns: u16, rows: u16) -> &Self {
        self.parser
            .lock()
            .unwrap()
            .screen_mut()
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        tcsetwinsize(&self.master, size(columns, rows)).unwrap();
        self
    }

    /// Waits until the screen's lines are as wanted. Runs of spaces in them are made one.
    #[track_caller]
    pub fn until(&self, holds: impl Fn(&[String]) -> bool) -> &Self {
        wait_for(|| {
            let screen = self.parser.lock().unwrap().screen().clone();
            let rows = Vec::from_iter(screen.rows(0, screen.size().1.get()));
            let lines = rows.iter().map(|row| Vec::from_iter(row.split_whitespace()).join(" "));
            if holds(&Vec::from_iter(lines)) { Ok(()) } else { Err(rows.join("\n")) }
        });
        self
    }

    #[track_caller]
    pub fn shows(&self, texts: &[&str]) -> &Self {
        self.until(|lines| texts.iter().all(|text| lines.iter().any(|line| line.contains(text))))
    }

    /// Waits for the command's end, after which the terminal must be as it was.
    #[track_caller]
    pub fn is_given_back(&mut self) {
        assert!(self.process.finish().success());
        assert!(
            tcgetattr(&self.master)
                .unwrap()
                .local_modes
                .contains(LocalModes::ICANON | LocalModes::ECHO)
        );
        wait_for(|| {
            let screen = self.parser.lock().unwrap().screen().clone();
            if screen.alternate_screen() || screen.hide_cursor() {
                Err(screen.contents())
            } else {
                Ok(())
            }
        });
    }
}

fn size(columns: u16, rows: u16) -> Winsize {
    Winsize { ws_col: columns, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 }
}
