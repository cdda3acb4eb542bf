# Alert rules for `gputrack metrics`. Name this file under `rule_files` in prometheus.yml.
groups:
  - name: gputrack
    rules:
      # There is no threshold: a series exists only for what gputrack has judged to be a leak.
      # A model that is still being loaded can look like one, so `for` should be longer than that takes.
      - alert: GpuProgramLeaksMemory
        expr: gputrack_growth_bytes_per_second > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.host }} leaks {{ $labels.kind }} memory"
          description: >-
            {{ $labels.api }} keeps {{ $value | humanize1024 }}B more each second
            {{- with $labels.location }}, at {{ . }}{{ end }}.
            `gputrack top` shows its stack and what holds it.

      - alert: GpuProgramLeaksObjects
        expr: gputrack_growth_objects_per_second > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.host }} leaks objects of type {{ $labels.kind }}"
          description: >-
            {{ $labels.api }} keeps {{ $value | humanize }} more each second
            {{- with $labels.location }}, at {{ . }}{{ end }}.

      - alert: GpuProgramWillFillMemory
        expr: gputrack_full_in_seconds < 4 * 3600
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.program }} on {{ $labels.host }} will fill {{ $labels.kind }} memory in
            {{ $value | humanizeDuration }}

      # The second half is for a process that fails before its first scrape.
      - alert: GpuProgramRanOutOfMemory
        expr: >-
          gputrack_oom_total > gputrack_oom_total offset 10m
          or (gputrack_oom_total > 0 unless gputrack_oom_total offset 10m)
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.host }} ran out of {{ $labels.kind }} memory"
          description: "`gputrack report` says why, and what was alive."

      # Without this, silence could be taken for health.
      - alert: GpuProgramNotMeasured
        expr: (gputrack_process_measured == 0 and gputrack_process_running == 1) or gputrack_unreadable_files > 0
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "gputrack on {{ $labels.instance }} can't see all that it should"
          description: "`gputrack top --once` gives the reason."
