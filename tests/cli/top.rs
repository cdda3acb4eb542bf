//! `gputrack top`, in a pseudo-terminal and as text.

use crate::background::{SERVER, wait_for};
use crate::harness::Lab;
use crate::made_up::{report, with_gap};
use crate::terminal::Terminal;
use crate::tool::{assert_has, assert_lacks, line_marked};
use gputrack_ledger::options::{STANDBY, STANDBY_INTERVAL};
use gputrack_report::Holder;
use std::fs;

const UP: &str = "\x1b[A";
const END: &str = "\x1b[F";
const KEYS: &str = "q quit";

#[test]
fn at_80_by_24_it_shows_the_leak_and_opens_its_stack() {
    let lab = Lab::new();
    let run = lab.run(lab.build_server()).env("WORLD_SIZE", "2");
    let [mut healthy, mut leaking] = [("0", "drop"), ("1", "keep")]
        .map(|(rank, how)| lab.serve(run.clone().env("RANK", rank).arg(how)));
    let line = format!("request (server.c:{})", line_marked(SERVER, "cuda"));

    let mut top = Terminal::gputrack(&lab, "top out");
    top.shows(&[
        "gputrack top out: 2 running, 1 growing",
        "PROCESS PROGRAM STATE HOST DEVICE GROWS FULL IN",
        "> rank 1 server running",
        "iB/h",
        "┌ host +",
        "┌ device +",
        "██",
        "GROWING cudaMalloc +65,536 B of device memory per call",
        &line,
        KEYS,
    ]);
    top.press("\r").shows(&[
        "Kept by the application",
        "<- the API call",
        &line,
        "main (server.c:",
    ]);
    top.press("\r").shows(&["PROCESS"]).press(UP).shows(&["> rank 0", "nothing grows"]);
    top.until(|lines| !lines.concat().contains("GROWING"));
    top.press("q");
    top.is_given_back();
    assert!(healthy.finish().success() && leaking.finish().success());
    lab.gputrack("report --summary out").prints("1 leak in rank 1");
}

#[test]
fn it_fills_a_terminal_of_any_size_as_that_changes() {
    let lab = Lab::new();
    let _server = lab.serve(lab.run(lab.build_server()).arg("keep"));
    let mut top = Terminal::gputrack(&lab, "top out");
    top.shows(&["GROWING"]);
    for (columns, rows) in [(160, 50), (1, 1), (60, 20), (7, 3), (80, 24)] {
        top.resize(columns, rows).until(|lines| lines.len() == usize::from(rows));
        if columns >= 60 {
            top.until(|lines| {
                let is_frame = |line: &String| {
                    line.starts_with('└') && line.chars().count() == usize::from(columns)
                };
                lines.iter().any(is_frame) && lines.last().is_some_and(|line| line.ends_with(KEYS))
            });
            top.shows(&["GROWING cudaMalloc"]);
        }
    }
    top.resize(40, 8).press("\r").shows(&["GROWING"]).press(END).shows(&["_start"]);
    top.press("\x03");
    top.is_given_back();
}

#[test]
fn it_follows_processes_that_come_end_and_vanish() {
    let lab = Lab::new();
    let run = lab.run(lab.build_server()).arg("keep");
    fs::create_dir(lab.path("out")).unwrap();
    let mut top = Terminal::gputrack(&lab, "top out");
    top.shows(&["no process has made a GPU call"]).press("\r\tj");

    let [mut ending, mut killed, deleted] = [(); 3].map(|()| lab.serve(run.clone()));
    top.shows(&["3 running", "GROWING"]);
    assert!(ending.finish().success());
    killed.kill();
    top.shows(&["1 running", &format!("pid {} server ended", ending.pid()), "server killed"]);
    top.press("\r").shows(&["<- the API call"]);
    fs::remove_file(lab.ledger_of(&deleted)).unwrap();
    top.shows(&["top out: 2 ended"]);
    fs::remove_dir_all(lab.path("out")).unwrap();
    top.shows(&["1 unreadable", "out: "]);

    lab.run("kill").arg(top.process.pid().to_string()).native().succeeded();
    top.is_given_back();
}

#[test]
fn once_prints_the_rate_the_line_and_the_time_until_the_device_is_full() {
    let lab = Lab::new();
    lab.library("libnvidia-ml.so.1", "pools/nvml.c", "");
    let server = lab.serve(lab.run(lab.build_server()).arg("keep"));
    lab.write("device", format!("{} {}", server.pid(), 1 << 30));
    let ledger = lab.ledger_of(&server);
    for command in ["top out --once", "top out", &format!("top --once {}", ledger.display())] {
        let top = lab.command(command).env("LD_LIBRARY_PATH", lab.path(""));
        let text = wait_for(|| {
            let text = top.native().succeeded().stdout;
            if text.contains("device +1.0 GiB, full in ") { Ok(text) } else { Err(text) }
        });
        assert_has(&text, &format!("pid {} server running", server.pid()));
        assert_has(&text, &format!("request (server.c:{})", line_marked(SERVER, "cuda")));
        assert_lacks(&text, "\x1b");
    }
    lab.gputrack("top nowhere").exits(2).says("nowhere: No such file");
}

#[test]
fn it_names_holders_calls_no_gap_clean_and_keeps_a_programs_text_as_text() {
    let lab = Lab::new();
    let mut leaky = report(&[("alloc\x1b[2J", 10, 8.0), ("other", 10, 4.0)]);
    leaky.findings[0].holders.push(Holder {
        path: "cache[*]".into(),
        count: 9,
        ..Holder::default()
    });
    lab.save("out/gputrack.app.node.1.json", &leaky);
    let mut unseen = with_gap(report(&[("alloc", 10, 0.0)]));
    unseen.processes[0].pid = 2;
    lab.save("out/gputrack.app.node.2.json", &unseen);

    let once = lab.gputrack("top out --once");
    once.prints("Held by cache[*].").prints("pid 2 app ended not measured");
    assert_lacks(&once.stdout, "\x1b");
    let top = Terminal::gputrack(&lab, "top out");
    top.shows(&["alloc\\u{1b}[2J", "Held by cache[*].", "not measured"]);
    top.press("\tj").shows(&["> GROWING other"]).press("\r").shows(&["40 B of host memory in all"]);

    lab.gputrack("report out --format json -o merged").exits(0);
    lab.gputrack("top merged").exits(2).says("name the folder");
    Terminal::gputrack(&lab, "report out --format pprof").shows(&["name a file for it with -o"]);
}

#[test]
fn a_key_wakes_the_chosen_process_and_no_other() {
    let lab = Lab::new();
    let run = lab.run(lab.build_server()).arg("drop").env("WORLD_SIZE", "3");
    let in_standby = run.clone().env(STANDBY, "1").env(STANDBY_INTERVAL, "40");
    let _servers = [("0", &in_standby), ("1", &in_standby), ("2", &run)]
        .map(|(rank, run)| lab.serve(run.clone().env("RANK", rank)));
    let top = Terminal::gputrack(&lab, "top out");
    top.shows(&["> rank 0 server standby", "rank 1 server standby", "in 1 stretch", "w wake"]);
    top.press("jw").shows(&["rank 1 is asked to record in full", "in 2 stretches"]);
    top.press("jw").shows(&["> rank 2 server running", "rank 2 is not in standby."]);
    top.press("kk").shows(&["> rank 0 server standby", "in 1 stretch"]);
}
