package realnode

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// The node has a network of its own, so these never clash with another node's.
const (
	bridge      = "pods0"
	nodeAddress = "10.88.0.1"
	podSubnet   = "10.88.0.0/16"
	socket      = "/run/containerd/containerd.sock"
)

// Name is the name of the Node.
const Name = "node-1"

// The user namespace may not make cgroups, load AppArmor profiles or lower an OOM score.
const containerdSettings = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "pause:1"
disable_cgroup = true
disable_hugetlb_controller = true
disable_apparmor = true
restrict_oom_score_adj = true
containerd = {snapshotter = "native"}
cni = {bin_dir = %q, conf_dir = %q}
registry = {config_path = %q}
`

// Without the empty table of mirrors, containerd ignores the file and tries the host in the image's name.
const registrySettings = "server = %q\n[host]\n"

const networkSettings = `{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": %q, "isGateway": true, "ipam": {"type": "host-local", "subnet": %q}}
]}`

const kubeletSettings = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://%s
volumePluginDir: %q

# Only the tests and their pods can reach it.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}

# It must leave the host's cgroups, sysctls and firewall alone, and not mind its swap or a full disk.
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
makeIPTablesUtilChains: false
failSwapOn: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}

# Pods get none of the host's name servers, and the kubelet warns on each pod unless the cluster has one.
resolvConf: ""
clusterDNS: [127.0.0.1]

# Many tests share the node, and must not hold each other up.
maxPods: 500
serializeImagePulls: false
registryPullQPS: 0
eventRecordQPS: 1000
eventBurst: 1000
kubeAPIQPS: 1000
kubeAPIBurst: 1000
`

// Arguments are the command lines of containerd and the kubelet.
type Arguments struct{ Containerd, Kubelet []string }

// Configure writes the node's settings into dir. Every image is pulled from the registry, whatever host its name has.
func (p Programs) Configure(dir, kubeconfig string, registry *Registry) (Arguments, error) {
	in := func(name string) string { return filepath.Join(dir, name) }
	for name, text := range map[string]string{
		"containerd.toml":                fmt.Sprintf(containerdSettings, p.plugins(), in("networks"), in("registries")),
		"networks/pods.conflist":         fmt.Sprintf(networkSettings, bridge, podSubnet),
		"registries/_default/hosts.toml": fmt.Sprintf(registrySettings, registry.server.URL),
		"kubelet.yaml":                   fmt.Sprintf(kubeletSettings, socket, in("volume-plugins")),
	} {
		if err := os.MkdirAll(filepath.Dir(in(name)), 0o755); err != nil {
			return Arguments{}, err
		}
		if err := os.WriteFile(in(name), []byte(text), 0o644); err != nil {
			return Arguments{}, err
		}
	}
	return Arguments{
		Containerd: []string{"--config=" + in("containerd.toml")},
		Kubelet:    []string{"--config=" + in("kubelet.yaml"), "--kubeconfig=" + kubeconfig, "--hostname-override=" + Name, "--node-ip=" + nodeAddress},
	}, nil
}

// RuntimeListens fails until containerd takes connections. A kubelet that starts before then exits.
func RuntimeListens(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return err
	}
	return conn.Close()
}
