//! `gputrack metrics`, with the real Prometheus and its promtool.

use crate::background::{Background, SERVER, wait_for};
use crate::harness::{Lab, Run, available, wheels};
use crate::made_up::{report, with_gap};
use crate::stored::unpack;
use crate::tool::{HEADER, POCL, assert_has, assert_lacks, line_marked};
use gputrack_ledger::options::{STANDBY, STANDBY_INTERVAL};
use gputrack_stubs::CUDA_LOSING_ONCE;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

const ALERTS: &str = include_str!("../../monitoring/alerts.yml");

fn prometheus(program: &str) -> Option<PathBuf> {
    Some(wheels("prometheus/usr/bin").join(program)).filter(|path| available(path))
}

/// The values of a metric's series that have all of these labels.
pub fn values(text: &str, name: &str, labels: &[&str]) -> Vec<f64> {
    let series = text.lines().filter_map(|line| line.strip_prefix("gputrack_")?.strip_prefix(name));
    let series = series.filter(|rest| rest.starts_with(['{', ' ']));
    let wanted = series.filter(|rest| labels.iter().all(|label| rest.contains(label)));
    wanted.map(|rest| rest.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

#[track_caller]
fn assert_promtool_accepts(lab: &Lab, text: &str) {
    let Some(promtool) = prometheus("promtool") else { return };
    lab.write("metrics.txt", text);
    let check = lab.run("sh").arg("-c").arg("$0 check metrics <metrics.txt");
    check.arg(promtool).native().succeeded();
}

/// A server on a port that the kernel has chosen, which it names in its log after `before`.
struct Listener {
    process: Background,
    address: String,
}

impl Listener {
    fn start(lab: &Lab, run: Run, log: &str, before: &str) -> Self {
        let mut command = run.command(&lab.path("unused"), &[]);
        let process = Background::start(command.stderr(File::create(lab.path(log)).unwrap()));
        let address = wait_for(|| {
            let text = lab.read(log);
            let rest = text.split_once(before).and_then(|it| it.1.split_once(['/', '\n']));
            rest.map(|it| it.0.to_owned()).ok_or(text)
        });
        assert!(address.starts_with("127.0.0.1:"), "{address}");
        Self { process, address }
    }

    fn of_metrics(lab: &Lab) -> Self {
        Self::start(lab, lab.command("metrics out --listen 0"), "metrics.log", "serving http://")
    }

    /// The head and the body.
    fn get(&self, path: &str) -> (String, String) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.to_owned(), body.to_owned())
    }

    #[track_caller]
    fn scrape_until(&self, holds: impl Fn(&str) -> bool) -> String {
        wait_for(|| {
            let (head, text) = self.get("/metrics");
            assert_has(&head, "200 OK");
            if holds(&text) { Ok(text) } else { Err(text) }
        })
    }
}

#[test]
fn prometheus_alerts_on_a_leaking_pocl_server_and_not_on_its_twin() {
    let Some(prometheus) = prometheus("prometheus").filter(|_| available(POCL)) else { return };
    let lab = Lab::new();
    let program = lab.program(SERVER, "-DOPENCL -lOpenCL");
    let run = lab.run(program).env("OCL_ICD_VENDORS", POCL).env("POCL_CACHE_DIR", lab.path("pocl"));
    let [mut leaking, mut healthy] = ["keep", "drop"].map(|how| lab.serve(run.clone().arg(how)));
    let metrics = Listener::of_metrics(&lab);

    // The shipped rules wait for minutes. With no wait, any alert of the twin's would fire too.
    let rules = ALERTS.lines().filter(|line| !line.trim().starts_with("for:"));
    lab.write("alerts.yml", Vec::from_iter(rules).join("\n"));
    let config = serde_json::json!({
        "global": {"scrape_interval": "2s", "evaluation_interval": "1s"},
        "rule_files": ["alerts.yml"],
        "scrape_configs": [{"job_name": "gpu", "static_configs": [{"targets": [metrics.address]}]}],
    });
    lab.write("prometheus.yml", config.to_string());
    let run = lab.run(prometheus).args("--config.file prometheus.yml --storage.tsdb.path data");
    let run = run.args("--web.listen-address 127.0.0.1:0");
    let prometheus = Listener::start(&lab, run, "prometheus.log", "\"Listening on\" address=");
    let ask = |path: &str| serde_json::from_str(&prometheus.get(path).1).unwrap_or(Value::Null);

    let alerts = wait_for(|| {
        let answer = ask("/api/v1/alerts");
        let alerts = answer["data"]["alerts"].as_array().cloned().unwrap_or_default();
        let has_leak = alerts.iter().any(|it| it["labels"]["alertname"] == "GpuProgramLeaksMemory");
        if has_leak { Ok(alerts) } else { Err(answer.to_string()) }
    });
    for alert in &alerts {
        assert_eq!(alert["labels"]["pid"], leaking.pid().to_string(), "{alert:#}");
        assert_eq!(alert["state"], "firing");
    }
    let place = format!("more each second, at server.c:{}.", line_marked(SERVER, "opencl"));
    assert_has(&Value::from(alerts).to_string(), &place);
    let scraped = ask("/api/v1/query?query=sum(gputrack_process_running)");
    assert_eq!(scraped["data"]["result"][0]["value"][1], "2", "{scraped:#}");

    assert_promtool_accepts(&lab, &metrics.get("/metrics").1);
    assert!(leaking.finish().success() && healthy.finish().success());
}

#[test]
fn the_shipped_rules_pass_promtool_and_fire_when_they_should() {
    let Some(promtool) = prometheus("promtool") else { return };
    let lab = Lab::new();
    lab.write("alerts.yml", ALERTS);
    lab.write("test.yml", include_str!("samples/alerts-test.yml"));
    lab.run(&promtool).args("check rules --lint-fatal alerts.yml").native().succeeded();
    lab.run(&promtool).args("test rules test.yml").native().succeeded();
}

#[test]
fn it_goes_on_serving_as_processes_end_are_killed_and_vanish() {
    let lab = Lab::new();
    let run = lab.run(lab.build_server()).arg("keep");
    fs::create_dir(lab.path("out")).unwrap();
    let mut metrics = Listener::of_metrics(&lab);
    let running = |text: &str| values(text, "process_running", &[]);
    assert_eq!(running(&metrics.scrape_until(|_| true)).len(), 0);
    assert_has(&metrics.get("/").0, "404");

    let [mut ending, mut killed, mut deleted] = [(); 3].map(|()| lab.serve(run.clone()));
    let growing = |text: &str| values(text, "growth_bytes_per_second", &["kind=\"device\""]);
    metrics.scrape_until(|text| growing(text).iter().filter(|&&rate| rate > 0.0).count() == 3);
    assert!(ending.finish().success());
    killed.kill();
    fs::remove_file(lab.ledger_of(&deleted)).unwrap();
    let text = metrics.scrape_until(|text| running(text) == [0.0; 2]);
    assert_eq!((growing(&text), values(&text, "memory_bytes", &[])), (vec![], vec![]));
    assert_eq!(values(&text, "oom_total", &[]), [0.0; 2]);
    assert_eq!(values(&text, "unreadable_files", &[]), [0.0]);
    assert!(deleted.finish().success());

    fs::remove_dir_all(lab.path("out")).unwrap();
    metrics.scrape_until(|text| values(text, "unreadable_files", &[]) == [1.0]);
    lab.run("kill").arg(metrics.process.pid().to_string()).native().succeeded();
    assert!(metrics.process.finish().success());
}

#[test]
fn in_standby_memory_is_followed_and_a_leak_keeps_its_rate() {
    let lab = Lab::new();
    let run = lab.run(lab.build_server()).env(STANDBY, "1").env(STANDBY_INTERVAL, "40");
    let servers = ["keep", "drop"].map(|how| lab.serve(run.clone().arg(how)));
    let [leaking, healthy] = servers.each_ref().map(|it| format!("pid=\"{}\"", it.pid()));
    let metrics = Listener::of_metrics(&lab);
    let on_device =
        |text: &str, name| values(text, name, &[&leaking, "\"device\""]).iter().sum::<f64>();
    // What it keeps in standby is in its memory, and in no finding.
    let text = metrics.scrape_until(|text| {
        values(text, "process_standby", &[]) == [1.0; 2]
            && on_device(text, "growth_bytes_per_second") > 0.0
            && on_device(text, "memory_bytes") > on_device(text, "grown_bytes") + f64::from(4 << 20)
    });
    assert_eq!(values(&text, "grown_bytes", &[&healthy]).len(), 0);
    assert_eq!(values(&text, "process_measured", &[]), [1.0; 2]);
}

#[test]
fn the_figures_are_the_reports_and_no_label_has_an_argument_or_a_region() {
    let lab = Lab::new();
    lab.program("regions/phases.c", &format!("{HEADER} -L{CUDA_LOSING_ONCE} -lcudart"));
    lab.gputrack("run -o out ./phases leaking_hunter2").says("leaking_hunter2");
    let (text, report) = (lab.gputrack("metrics out").succeeded().stdout, lab.load("out"));
    assert_promtool_accepts(&lab, &text);
    assert_lacks(&text, "hunter2");

    let leak =
        ["api=\"cudaMalloc\"", "kind=\"device\"", "location=\"phases.c:", "program=\"phases\""];
    let finding = &report.findings[0];
    assert_eq!(values(&text, "grown_bytes", &leak), [finding.total() as f64]);
    assert_eq!(values(&text, "growth_bytes_per_second", &leak), [finding.timing.per_hour / 3600.0]);
    let on_device = values(&text, "memory_bytes", &["kind=\"device\""]);
    assert_eq!(on_device.iter().sum::<f64>(), f64::from(100 << 20));
}

#[test]
fn a_pools_growth_counts_once_at_its_python_line() {
    let lab = Lab::new();
    let ledger = unpack(&lab, "tensors-version-2.ledger");
    let (text, report) = (lab.gputrack(&format!("metrics {ledger}")).stdout, lab.load(&ledger));
    assert_promtool_accepts(&lab, &text);
    let usage = report.pools[0].usage;
    assert_eq!(values(&text, "pool_used_bytes", &[]), [usage.in_use.unwrap() as f64]);
    assert_eq!(values(&text, "pool_reserved_bytes", &[]), [usage.reserved as f64]);
    let grown = values(&text, "grown_bytes", &["kind=\"device\""]);
    assert_eq!(grown, values(&text, "grown_bytes", &["api=\"torch.Tensor\"", ".py:"]));
    assert_eq!(grown.iter().sum::<f64>(), report.findings[0].total() as f64);
}

#[test]
fn a_process_that_died_of_a_failed_allocation_has_it_counted() {
    let lab = crate::out_of_memory::with_runtime();
    lab.gputrack("run -o out ./runtime growth").says("out of memory");
    let text = Listener::of_metrics(&lab).scrape_until(|_| true);
    assert_eq!(values(&text, "oom_total", &["kind=\"device\""]), [1.0]);
}

#[test]
fn a_card_has_its_uuid_only_where_that_is_certain() {
    let lab = Lab::new();
    lab.library("libnvidia-ml.so.1", "pools/nvml.c", "-DBUSY_NEIGHBOURS");
    let run = lab.run(lab.build_server()).arg("keep");
    let cases = [
        ("CUDA_VISIBLE_DEVICES", "0", "GPU-aaaa-1"),
        ("CUDA_VISIBLE_DEVICES", "1,0", "GPU-bbbb-2"),
        ("NVIDIA_VISIBLE_DEVICES", "GPU-bbbb-2", "GPU-bbbb-2"),
        ("NVIDIA_VISIBLE_DEVICES", "GPU-not-seen-here", "GPU-not-seen-here"),
        ("NVIDIA_VISIBLE_DEVICES", "GPU-bbbb-2,GPU-not-seen-here", ""),
        // NVML lists this last one, on the second card. So it is in a job that has only that card.
        ("CUDA_VISIBLE_DEVICES", "0", "GPU-bbbb-2"),
    ];
    let servers = cases.map(|(name, value, _)| lab.serve(run.clone().env(name, value)));
    let [.., listed] = &servers;
    lab.write("device", format!("{} {}", listed.pid(), 1 << 30));
    let metrics = lab.command("metrics out").env("LD_LIBRARY_PATH", lab.path(""));
    let of = |server: &Background| format!("pid=\"{}\"", server.pid());
    let text = wait_for(|| {
        let text = metrics.native().succeeded().stdout;
        let has_forecast =
            values(&text, "full_in_seconds", &[&of(listed), "\"device\""]).len() == 1;
        if has_forecast { Ok(text) } else { Err(text) }
    });
    for (server, (.., uuid)) in servers.iter().zip(cases) {
        let labels = [&of(server), &*format!("gpu_uuid=\"{uuid}\""), "kind=\"device\""];
        assert_eq!(values(&text, "grown_bytes", &labels).len(), 1, "{labels:?} in\n{text}");
    }
    let on_device =
        |name| values(&text, name, &[&of(listed), "kind=\"device\""]).iter().sum::<f64>();
    assert_eq!(on_device("memory_bytes"), f64::from(1 << 30));
    let filled = on_device("full_in_seconds") * on_device("growth_bytes_per_second");
    assert!((filled / (6u64 << 30) as f64 - 1.0).abs() < 0.01, "{text}");
}

#[test]
fn series_are_bounded_and_apart_whatever_the_folder_holds() {
    let lab = Lab::new();
    let names = Vec::from_iter((0..50).map(|number| format!("api\"\\\n{number}")));
    let mut leaky = with_gap(report(&Vec::from_iter(names.iter().map(|it| (&**it, 10, 8.0)))));
    leaky.processes[0].command = vec!["worker: --token=/a/hunter2".into()];
    leaky.processes[0].host = "pod".into();
    for name in ["gputrack.app.pod.1.json", "gputrack.app.pod.1.2.json", "copy.json"] {
        lab.save(&format!("out/{name}"), &leaky);
    }
    lab.write("out/settings.json", "{}");
    lab.write("out/gputrack.app.pod.3.json", "{");
    let text = lab.gputrack("metrics out").exits(0).says("pod.3.json").stdout.clone();
    assert_promtool_accepts(&lab, &text);
    assert_lacks(&text, "hunter2");
    for pid in ["pid=\"1\"", "pid=\"1.2\""] {
        let grown = values(&text, "grown_bytes", &[pid]);
        assert_eq!((grown.len(), grown.iter().sum()), (17, 50.0 * 80.0));
    }
    assert_eq!(values(&text, "process_measured", &[]), [0.0; 2]);
    assert_eq!(values(&text, "unreadable_files", &[]), [1.0]);

    for pid in 0..200 {
        leaky.processes[0].pid = pid;
        lab.save(&format!("many/gputrack.app.pod.{pid}.json"), &leaky);
    }
    assert_eq!(values(&lab.gputrack("metrics many").stdout, "process_running", &[]).len(), 100);
}

#[test]
fn a_bad_path_or_address_gets_a_clear_error() {
    let lab = Lab::new();
    lab.gputrack("metrics nowhere").exits(2).says("nowhere: No such file");
    lab.write("empty", "");
    lab.gputrack("metrics empty").exits(2).says("empty: the file is empty");
    lab.gputrack("metrics . --listen 70000").exits(2).says("a port such as 9464");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    lab.gputrack(&format!("metrics . --listen {address}")).exits(2).says("cannot listen on");
}
