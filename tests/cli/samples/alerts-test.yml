# Cases for `promtool test rules`. Each series has a value a minute.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'gputrack_growth_bytes_per_second{pid="leaks"}', values: 4096+0x30}
      - {series: 'gputrack_growth_bytes_per_second{pid="stops"}', values: 4096+0x5 0+0x25}
      - {series: 'gputrack_growth_objects_per_second{pid="leaks"}', values: 2+0x30}
      - {series: 'gputrack_full_in_seconds{pid="soon"}', values: 3600-60x30}
      - {series: 'gputrack_full_in_seconds{pid="next-week"}', values: 600000-60x30}
      - {series: 'gputrack_oom_total{pid="fails"}', values: 0+0x15 1+0x15}
      - {series: 'gputrack_oom_total{pid="fails-at-once"}', values: _x15 1+0x15}
      - {series: 'gputrack_oom_total{pid="failed-long-ago"}', values: 3+0x30}
      - {series: 'gputrack_oom_total{pid="healthy"}', values: 0+0x30}
      - {series: 'gputrack_process_measured{pid="gap"}', values: 0+0x30}
      - {series: 'gputrack_process_running{pid="gap"}', values: 1+0x30}
      - {series: 'gputrack_process_measured{pid="ended"}', values: 0+0x30}
      - {series: 'gputrack_process_running{pid="ended"}', values: 0+0x30}
    promql_expr_test:
      - expr: count by (alertname, pid) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GpuProgramLeaksMemory", pid="leaks"}', value: 1}
          - {labels: '{alertname="GpuProgramLeaksObjects", pid="leaks"}', value: 1}
          - {labels: '{alertname="GpuProgramWillFillMemory", pid="soon"}', value: 1}
          - {labels: '{alertname="GpuProgramRanOutOfMemory", pid="fails"}', value: 1}
          - {labels: '{alertname="GpuProgramRanOutOfMemory", pid="fails-at-once"}', value: 1}
          - {labels: '{alertname="GpuProgramNotMeasured", pid="gap"}', value: 1}
