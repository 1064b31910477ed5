image: tools
output: s3://bucket/out/
output_format: csv
output_compression: zstd
csv_formulas: true
work_dir: s3://bucket/work
runtime: kubernetes
parallelism: 9
skip_bad_records: 2
cache_size: 1GB
input: [a.csv, b/*.csv]
input_format: csv
csv_separator: tab
csv_skip_lines: 2
memory: 64MiB
params: {a.B: 007, n: 1}
kubernetes:
  registry: registry.example.com/team
  insecure_registry: true
  namespace: batch
  context: test
  service_account: jobs
  node_selector: {Pool.Name: spot}
  tolerations:
    - {key: spot, operator: Equal, value: true, effect: NoSchedule}
  pull_secrets: [pull]
  labels: {team: data}
  annotations: {example.com/Note: 1.10}
  scratch: 2Gi
  s3_endpoint: http://s3.example.com:9000
stages:
  - name: count
    mapper: grep a, b
    combiner: [sum, 1]
    reducer: [sum, ""]
    ok_exit_codes: [1]
    key_fields: 2
    partition_fields: 1
    reducers: 3
    partition: range
    split_size: 7
    compress_shuffle: true
    params: {n: 2}
    env: {MY_VAR: yes, my_var: 2024-01-01}
    secrets: [TOKEN]
    files: [a/words]
    max_memory: 1GiB
    cpus: 0.5
    timeout: 1h30m
    stall_timeout: none
    max_attempts: 1
    speculate: false
    cache: true
    network: true
  - name: join
    function: fn
    memory: auto
    input:
      Zed: {stage: count}
      users: {path: u.csv, format: csv, csv_separator: ";", csv_skip_lines: 1}
      logs: [x, y]
      path: {path: p}
  - name: last
    reducers: 0
