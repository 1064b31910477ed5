# Names and helpers that the cluster's scripts share.
#
# The cluster is three pretend machines, each with its own network, mount and
# PID namespaces. The hub runs the control plane, a registry and S3. Each node
# runs a kubelet and containerd. No link leads to the real machine's network.

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export MRCTL_TEST_CLUSTER_DIR=${MRCTL_TEST_CLUSTER_DIR:-/tmp/mrctl-cluster}
home=$MRCTL_TEST_CLUSTER_DIR
state=$home/state

nodes=(node1 node2)
hub_ip=10.77.0.1
registry=$hub_ip:5000
node_ip() { echo "10.77.0.1${1#node}"; }
pod_range() { echo "10.244.${1#node}.0/24"; }

export PATH=$PATH:$home/conda/bin:$home/debian/usr/bin
export KUBECONFIG=$state/admin.kubeconfig
export MRCTL_TEST_KUBECTL=$home/conda/bin/kubectl MRCTL_TEST_S3=http://$hub_ip:8333
export MRCTL_TEST_REGISTRY=$registry MRCTL_TEST_BUCKET=mrctl-test MRCTL_TEST_SCRIPTS=$scripts
# No test may find the user's own AWS account.
unset "${!AWS_@}"
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test-secret AWS_REGION=us-east-1
export AWS_ENDPOINT_URL=$MRCTL_TEST_S3 AWS_EC2_METADATA_DISABLED=true
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null

# This is not `ip netns exec`, which mounts /sys anew and so hides the cgroups.
on() { nsenter --net="/run/netns/mrctl-$1" env -u http_proxy -u https_proxy -u HTTP_PROXY -u HTTPS_PROXY "${@:2}"; }
kube() { on hub "$MRCTL_TEST_KUBECTL" --request-timeout=5s --cache-dir="$state/kubectl" "$@"; }
api_ready() { on hub curl -fm 2 --cacert "$state/tls.crt" "https://$hub_ip:6443/readyz"; }

fail() {
	echo "test cluster: $*" >&2
	exit 1
}

await() {
	local deadline=$((SECONDS + 120))
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || fail "gave up waiting for: $* (logs are in $state)"
		sleep 0.1
	done
}

node_ready() {
	kube get node "$1" -o json |
		jq -en 'input | .spec.taints == null and any(.status.conditions[]; .type == "Ready" and .status == "True")'
}

# The process that started a machine's PID 1, if it still runs.
machine_pid() {
	local pid
	pid=$(cat "$state/$1/pid" 2>/dev/null) && grep -qa "/machine.$1" "/proc/$pid/cmdline" 2>/dev/null && echo "$pid"
}

is_up() { [[ -e $state/up ]] && machine_pid hub >/dev/null; }

# Says why this machine cannot run the cluster, if it cannot.
obstacle() {
	if [[ $(uname -sm) != "Linux x86_64" ]]; then
		echo "its packages exist only for Linux on x86_64, and this is $(uname -sm)"
	elif ((EUID != 0)); then
		echo "it needs root"
	elif [[ ! -d /sys/fs/cgroup/memory ]]; then
		echo "it needs cgroup v1"
	fi
}
