# Runs a tool once for each file. Up to ten files that crash or hang it are set aside.
image: busybox
mapper: gzip <"$MRCTL_FILE" >"$MRCTL_OUTPUT_DIR/$(basename "$MRCTL_FILE").gz"
input: data/text
input_format: paths
output: out/gzip
reducers: 0
skip_bad_records: 10
stall_timeout: 1m
